// The server's figures, in Prometheus's text format.
#pragma once

#include "api/state/server.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_write(const struct server *server, struct buffer *out);
