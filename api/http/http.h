// One worker's HTTP connections, on libmicrohttpd daemons that the worker's own loop drives.
#pragma once

#include "api/state/worker.h"

struct exchange;

// `serve_live` gets the requests for events whose routes are live.
struct http *http_new(struct worker *worker, void (*serve_live)(struct exchange *exchange));
// Drops the connections that are left.
void http_free(struct http *http);

connection_adopter http_adopt;
connection_refuser http_refusal;

// Ends event streams and long polls. Other requests are left to finish.
void http_begin_shutdown(struct http *http);
// Closes the connections of requests whose tokens have been revoked.
void http_drop_revoked(struct http *http);
// Runs once a second and counts its calls, so that a stalled worker times no client out.
void http_drop_slow(struct http *http);
bool http_is_idle(const struct http *http);
