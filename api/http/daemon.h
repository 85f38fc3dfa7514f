// What the files of api/http share.
#pragma once

#include <microhttpd.h>

#include "api/http/response.h"
#include "api/state/worker.h"

struct daemon {
    struct http *http;
    struct MHD_Daemon *mhd;
    struct watch watch;
    struct task run;
    size_t held;     // requests left unanswered, for which MHD_run will call the handler again
    int idle_runs;   // consecutive, with no event and no progress
    size_t arrivals; // requests read in this MHD_run
    TAILQ_HEAD(, exchange) backlog;
    struct daemon *next;
};

struct http {
    struct worker *worker;
    void (*serve_live)(struct exchange *exchange);
    struct daemon *daemons;
    struct timer tick;
    LIST_HEAD(, exchange) active, spare;
    size_t spare_count;
    LIST_HEAD(, client) timed;
    struct request_stats *stats;
    struct buffer access_lines;
    struct timer access_flush;
    struct response_pool responses;
};

// Has the event loop call MHD_run for this daemon soon.
static inline void daemon_schedule_run(struct daemon *daemon) {
    daemon->idle_runs = 0;
    loop_post(daemon->http->worker->loop, &daemon->run);
}

// libmicrohttpd's callbacks. Their first argument is the daemon.
void *exchange_open(void *daemon, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_handle(void *daemon, struct MHD_Connection *connection, const char *url,
                                const char *method, const char *version, const char *upload,
                                size_t *upload_len, void **context);
void exchange_close(void *daemon, struct MHD_Connection *connection, void **context,
                    enum MHD_RequestTerminationCode why);

void exchange_start_work(struct exchange *exchange, int64_t began_ns);
// Sends the problem of a request that is still being read, and closes the connection.
void exchange_cut_off(struct exchange *exchange);
void exchange_begin_shutdown(struct exchange *exchange);
void exchange_free(struct exchange *exchange);
