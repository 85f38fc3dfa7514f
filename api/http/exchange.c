#include "api/http/exchange.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "api/http/admission.h"
#include "api/http/backlog.h"
#include "api/http/client.h"
#include "api/http/gzip.h"
#include "api/http/report.h"
#include "api/rest/ticket_limits.h"
#include "api/rest/url.h"
#include "base/memory.h"

#define LONG_HOLD_NS (100 * NS_PER_MS)
#define MAX_SPARE 256
// libmicrohttpd's buffer for each streamed response. Chunked encoding does not use it.
#define STREAM_BLOCK 256
#define SHORT_SOCKET_QUEUE (128 * KIB)

bool exchange_hold(struct exchange *exchange) {
    struct quota *buffered = exchange->request.worker->server->buffered;
    size_t bytes =
        exchange->input.len + exchange->output.len + exchange->run.job.unit.reply.items.len;
    quota_hold(buffered, &exchange->share, bytes);
    return !exchange->share || bytes <= quota_room(buffered, exchange->share);
}

bool exchange_has_client(struct exchange *exchange) {
    return socket_has_peer(client_socket(exchange->client));
}

// The next call of exchange_handle will suspend the connection.
static void job_waits(struct job *job) {
    struct exchange *exchange = CONTAINER_OF(job, struct exchange, run.job);
    if (exchange->request.worker->stopping || exchange->ticket_expired)
        exchange_begin_shutdown(exchange);
    else
        daemon_schedule_run(exchange->daemon);
}

static bool job_is_wanted(struct job *job) {
    return exchange_has_client(CONTAINER_OF(job, struct exchange, run.job));
}

static void run_finished(struct run *run) {
    struct exchange *exchange = CONTAINER_OF(run, struct exchange, run);
    if (run->job.unit.outcome == UNIT_CANCELLED)
        exchange_abandon(exchange);
    else
        exchange_answer(exchange);
}

static void socket_ready(struct watch *watch, uint32_t events);

static struct exchange *take_spare(struct http *http) {
    struct exchange *exchange = LIST_FIRST(&http->spare);
    if (!exchange)
        return memory_alloc_zeroed(sizeof *exchange);
    LIST_REMOVE(exchange, siblings);
    http->spare_count--;
    struct reply reply = exchange->run.job.unit.reply;
    memset(exchange, 0, offsetof(struct exchange, arena));
    exchange->run.job.unit.reply = reply;
    return exchange;
}

void *exchange_open(void *daemon, const char *target, struct MHD_Connection *connection) {
    struct http *http = ((struct daemon *)daemon)->http;
    struct exchange *exchange = take_spare(http);
    LIST_INSERT_HEAD(&http->active, exchange, siblings);
    exchange->daemon = daemon;
    exchange->connection = connection;
    exchange->client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    exchange->client->exchange = exchange;
    client_restart_timeout(exchange->client);
    exchange->run.watch = &exchange->watch;
    exchange->run.finished = run_finished;
    exchange->run.job.is_wanted = job_is_wanted;
    exchange->run.job.waits = job_waits;

    struct request *request = &exchange->request;
    request->worker = http->worker;
    request->unit = &exchange->run.job.unit;
    request->arena = request->unit->arena = &exchange->arena;
    request->json.out = exchange->outbox.buffer = &exchange->output;
    const char *local = url_skip_origin(target ? target : "");
    request->query = arena_copy(request->arena, slice_of(local));
    request->path = slice_split(&request->query, '?');
    // libmicrohttpd would parse the query next, in this same buffer. Its result is not used, and
    // 0.9.75 never answers a query with more arguments than fit in its pool.
    if (request->query.len)
        ((char *)local)[request->path.len + 1] = '\0';
    return exchange;
}

static void set_held(struct exchange *exchange, bool held) {
    if (held && !exchange->held)
        exchange->held_at = clock_coarse_ns();
    exchange->daemon->held += held - exchange->held;
    exchange->held = held;
}

// libmicrohttpd stops watching a suspended socket, so watch it here for a disconnect.
static void suspend(struct exchange *exchange) {
    set_held(exchange, false);
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection);
    if (!exchange->body_complete) // the rest of the body may be waiting to be read
        return;
    exchange->hangup.fd = client_socket(exchange->client);
    exchange->hangup.ready = socket_ready;
    loop_watch(exchange->request.worker->loop, &exchange->hangup, EPOLLRDHUP);
}

// Makes libmicrohttpd call exchange_handle or read_stream again.
static void resume(struct exchange *exchange) {
    if (exchange->outbox.chunk_len && exchange->phase != EXCHANGE_ABANDONED)
        return; // socket_ready will, once the chunk is complete
    if (exchange->suspended)
        MHD_resume_connection(exchange->connection);
    if (exchange->suspended || exchange->held)
        daemon_schedule_run(exchange->daemon);
    exchange->suspended = false;
}

void exchange_run(struct exchange *exchange) {
    if (run_start(&exchange->run, &exchange->request))
        exchange_answer(exchange);
}

// EventSource gives up for good on any status but 200.
static void answer_with_retry(struct exchange *exchange) {
    struct request *request = &exchange->request;
    exchange->output.len = 0;
    request->json.needs_comma = false;
    json_write_opening(&request->json, SLICE("event: problem\ndata: {"));
    problem_write_members(&request->json, request->problem, request->detail);
    buffer_append(&exchange->output, SLICE("}\n\n" EVENTS_RETRY_LATER));
    request->content_type = "text/event-stream; charset=utf-8";
    exchange->stream_ended = true;
    exchange_start_stream(exchange);
}

void exchange_answer(struct exchange *exchange) {
    if (UNLIKELY(exchange->wants_events) && problem_is_temporary(exchange->request.problem)) {
        answer_with_retry(exchange);
        return;
    }
    request_finish(&exchange->request);
    buffer_append_byte(&exchange->output, '\n');
    exchange->phase = EXCHANGE_ANSWERED;
    resume(exchange);
}

void exchange_want_body(struct exchange *exchange, bool wanted) {
    exchange->body_paused = !wanted;
    if (wanted)
        resume(exchange);
}

void exchange_start_stream(struct exchange *exchange) {
    exchange->phase = EXCHANGE_STREAMING;
    resume(exchange);
}

void exchange_flush(struct exchange *exchange) {
    exchange_hold(exchange);
    resume(exchange);
}

// While the connection is suspended libmicrohttpd has nothing left to send, so the next chunk may
// go straight to the socket. Resuming and suspending it again would take five more system calls.
static void write_chunk(struct exchange *exchange) {
    outbox_write_chunk(&exchange->outbox, exchange->hangup.fd);
    if (exchange->outbox.chunk_len)
        client_restart_timeout(exchange->client);
    loop_watch(exchange->request.worker->loop, &exchange->hangup,
               EPOLLRDHUP | (exchange->outbox.chunk_len ? EPOLLOUT : 0));
}

static void socket_ready(struct watch *watch, uint32_t events) {
    struct exchange *exchange = CONTAINER_OF(watch, struct exchange, hangup);
    if (events != EPOLLOUT) {
        exchange_abandon(exchange);
        return;
    }
    write_chunk(exchange);
    resume(exchange);
}

bool exchange_flush_now(struct exchange *exchange) {
    if (exchange_unsent(exchange) && exchange->suspended && exchange->can_write_chunks &&
        exchange->hangup.events == EPOLLRDHUP)
        write_chunk(exchange);
    if (!exchange_unsent(exchange))
        return true;
    exchange_flush(exchange);
    return false;
}

void exchange_keep_socket_short(struct exchange *exchange) {
    setsockopt(client_socket(exchange->client), IPPROTO_TCP, TCP_NOTSENT_LOWAT,
               &(int){SHORT_SOCKET_QUEUE}, sizeof(int));
}

void exchange_end_stream(struct exchange *exchange) {
    exchange->stream_ended = true;
    resume(exchange);
}

static void detach_owner(struct exchange *exchange) {
    const struct exchange_owner *owner = exchange->owner;
    backlog_remove(exchange);
    exchange->phase = EXCHANGE_ABANDONED;
    exchange->owner = NULL;
    run_cancel(&exchange->run);
    loop_stop_timer(exchange->request.worker->loop, &exchange->ticket_expiry);
    loop_watch(exchange->request.worker->loop, &exchange->hangup, 0);
    if (owner && owner->closed)
        owner->closed(exchange);
}

void exchange_abandon(struct exchange *exchange) {
    detach_owner(exchange);
    // Otherwise a connection whose client never reads would stay open until it timed out.
    shutdown(client_socket(exchange->client), SHUT_RDWR);
    resume(exchange);
}

void exchange_cut_off(struct exchange *exchange) {
    client_send_problem(exchange->client);
    exchange_abandon(exchange);
}

void exchange_begin_shutdown(struct exchange *exchange) {
    if (exchange->owner && exchange->owner->shut_down) {
        exchange->owner->shut_down(exchange);
    } else if (exchange->run.job.state == JOB_WAITING) {
        run_cancel(&exchange->run);
        if (exchange->ticket_expired)
            request_fail(&exchange->request, PROBLEM_UNAUTHORIZED, TICKET_EXPIRED);
        request_fail(&exchange->request, PROBLEM_UNAVAILABLE,
                     "The server is stopping. Nothing was taken; ask again.");
        exchange_answer(exchange);
    }
}

// Timers do not follow the wall clock, so this looks at it again.
static void await_ticket_expiry(struct timer *timer) {
    struct exchange *exchange = CONTAINER_OF(timer, struct exchange, ticket_expiry);
    const struct request *request = &exchange->request;
    int64_t left_ms = auth_ticket_time_left(request->worker->server->auth, request_ticket(request));
    exchange->ticket_expired = left_ms <= 0;
    timer->fire = await_ticket_expiry;
    if (exchange->ticket_expired)
        exchange_begin_shutdown(exchange);
    else
        loop_start_timer(request->worker->loop, timer, left_ms);
}

void exchange_close(void *daemon, struct MHD_Connection *connection, void **context,
                    enum MHD_RequestTerminationCode why) {
    struct exchange *exchange = *context;
    if (!exchange)
        return;
    *context = NULL;
    report_exchange(exchange);
    quota_hold(exchange->request.worker->server->buffered, &exchange->share, 0);
    exchange->client->exchange = NULL;
    client_restart_timeout(exchange->client);
    detach_owner(exchange);
    set_held(exchange, false);
    request_release(&exchange->request);
    gzip_free(exchange->gzip);
    outbox_release(&exchange->outbox);
    LIST_REMOVE(exchange, siblings);

    struct http *http = exchange->daemon->http;
    if (exchange->pooled)
        response_pool_return(&http->responses, exchange->pooled);
    if (http->spare_count == MAX_SPARE) {
        exchange_free(exchange);
        return;
    }
    reply_reset(&exchange->run.job.unit.reply);
    arena_reset(&exchange->arena);
    buffer_reset(&exchange->input);
    buffer_reset(&exchange->output);
    LIST_INSERT_HEAD(&http->spare, exchange, siblings);
    http->spare_count++;
}

void exchange_free(struct exchange *exchange) {
    reply_free(&exchange->run.job.unit.reply);
    arena_free(&exchange->arena);
    buffer_free(&exchange->input);
    buffer_free(&exchange->output);
    memory_free(exchange);
}

static ssize_t read_stream(void *context, uint64_t position, char *block, size_t room) {
    struct exchange *exchange = context;
    exchange->daemon->idle_runs = 0;
    if (!exchange_unsent(exchange) && !exchange->stream_ended && exchange->owner &&
        exchange->owner->drained)
        exchange->owner->drained(exchange);
    if (exchange->phase == EXCHANGE_ABANDONED)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t len = outbox_take(&exchange->outbox, block, room);
    exchange_hold(exchange);
    if (!len && exchange->stream_ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!len)
        suspend(exchange);
    return (ssize_t)len;
}

static struct MHD_Response *make_response(struct exchange *exchange, struct slice body) {
    bool streams = exchange->phase == EXCHANGE_STREAMING;
    // 0.9.75 sends a stray chunk after the headers of a chunked response to HEAD.
    struct MHD_Response *response =
        streams && !exchange->request.is_head
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream,
                                                exchange, NULL)
            : MHD_create_response_from_buffer(streams ? 0 : body.len, (void *)body.data,
                                              MHD_RESPMEM_PERSISTENT);
    if (response)
        response_add_headers(response, &exchange->request);
    return response;
}

static enum MHD_Result respond(struct exchange *exchange) {
    const struct request *request = &exchange->request;
    set_held(exchange, false);
    report_exchange(exchange);
    exchange_hold(exchange);
    client_restart_timeout(exchange->client);
    unsigned status = request->status ? (unsigned)request->status : MHD_HTTP_OK;
    struct slice body = request->raw.data ? request->raw : buffer_slice(&exchange->output);
    if (exchange->phase != EXCHANGE_STREAMING)
        exchange->pooled = response_pool_take(&exchange->daemon->http->responses, request, body);
    if (exchange->pooled)
        return MHD_queue_response(exchange->connection, status, exchange->pooled->response);
    struct MHD_Response *response = make_response(exchange, body);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void notify_body_arrived(struct exchange *exchange) {
    int64_t began = clock_monotonic_ns();
    exchange->owner->body_arrived(exchange);
    stopwatch_add(&exchange->watch, began);
}

static void drop_upload(struct exchange *exchange, size_t len) {
    if (exchange->phase == EXCHANGE_READING)
        buffer_free(&exchange->input);
    exchange_hold(exchange);
    exchange->dropped += len;
    if (exchange->dropped > ADMISSION_MAX_DRAINED)
        exchange_cut_off(exchange);
}

static bool fail_gzip(struct request *request, const char *fault) {
    return request_fail(request, PROBLEM_BAD_REQUEST,
                        "The body %s, though Content-Encoding says gzip.%s", fault,
                        request->streams_body ? " The lines before the fault have run." : "");
}

// A client may send the header with every request, also those whose method has no body.
static void check_gzip_end(struct exchange *exchange) {
    struct request *request = &exchange->request;
    if (gzip_is_cut_short(exchange->gzip))
        fail_gzip(request, "ends too soon");
    else if (gzip_is_empty(exchange->gzip) && request->route && request->method != GET &&
             request->method != DELETE)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "The body is empty, though Content-Encoding says gzip.");
}

// Adds to `input`, or fails the request.
static bool append_upload(struct exchange *exchange, struct slice upload) {
    if (LIKELY(!exchange->gzip)) {
        if (!admission_allows_body(exchange, exchange->input.len + upload.len))
            return false;
        buffer_append(&exchange->input, upload);
        return true;
    }
    struct request *request = &exchange->request;
    size_t sound = exchange->input.len;
    for (enum gzip_status status = GZIP_HAS_MORE; status == GZIP_HAS_MORE && !request->problem;) {
        status = gzip_inflate(exchange->gzip, &upload, &exchange->input);
        if (status == GZIP_DAMAGED)
            fail_gzip(request, "is not valid gzip");
        else if (!request->streams_body)
            admission_allows_body(exchange, exchange->input.len);
        else if (!exchange_hold(exchange)) // one piece can inflate a thousandfold
            request_fail(
                request, PROBLEM_UNAVAILABLE,
                "The inflated lines do not fit in --max-buffered. The earlier ones have run.");
    }
    if (request->problem)
        exchange->input.len = sound;
    return !request->problem;
}

// Doubling could take twice a large body's size. Its stated length is believed once enough has
// come.
static void reserve_rest_of_body(struct exchange *exchange) {
    const struct request *request = &exchange->request;
    struct slice length = request->headers[HEADER_CONTENT_LENGTH];
    struct buffer *input = &exchange->input;
    if (input->len <= QUOTA_UNCOUNTED || !length.data || request->streams_body)
        return;
    size_t whole = strtoull(length.data, NULL, 10);
    if (input->len >= whole / 8 && input->len < whole)
        buffer_reserve_exactly(input, whole - input->len);
}

static void take_upload(struct exchange *exchange, struct slice upload) {
    struct request *request = &exchange->request;
    reserve_rest_of_body(exchange);
    if (request->problem || !append_upload(exchange, upload)) {
        drop_upload(exchange, upload.len);
        return;
    }
    exchange_hold(exchange);
    if (exchange->phase != EXCHANGE_WORKING)
        return;
    notify_body_arrived(exchange);
    // The route may have answered already. The rest of the body is then read, and dropped.
    if (exchange->phase == EXCHANGE_WORKING && exchange->body_paused && !exchange->suspended)
        suspend(exchange);
}

void exchange_start_work(struct exchange *exchange, int64_t began_ns) {
    struct request *request = &exchange->request;
    const struct route *route = request->route;
    exchange->phase = EXCHANGE_WORKING;
    request->body = buffer_slice(&exchange->input);
    if (UNLIKELY(request_ticket(request)))
        await_ticket_expiry(&exchange->ticket_expiry);
    if (exchange->ticket_expired)
        request_fail(request, PROBLEM_UNAUTHORIZED, TICKET_EXPIRED);
    if (request->worker->stopping)
        request_fail(request, PROBLEM_UNAVAILABLE, "The server is stopping. Nothing was changed.");
    if (exchange->wants_events && !route->serve_events)
        exchange->daemon->http->serve_live(exchange);
    else if (request->problem || !route || !params_read(request)) // a preflight has no route
        exchange_answer(exchange);
    else if (exchange->wants_events)
        route->serve_events(exchange);
    else if (route->serve)
        route->serve(exchange);
    else
        exchange_run(exchange);
    stopwatch_add(&exchange->watch, began_ns);
}

// libmicrohttpd calls this after the headers, for each piece of the body, and then on every run
// until it is given a response or the connection is suspended.
enum MHD_Result exchange_handle(void *daemon, struct MHD_Connection *connection, const char *url,
                                const char *method, const char *version, const char *upload,
                                size_t *upload_len, void **context) {
    struct exchange *exchange = *context;
    if (exchange->phase != EXCHANGE_WORKING || !exchange->body_complete)
        exchange->daemon->idle_runs = 0;
    // Waiting for the disk is not the client's idleness. libmicrohttpd checks that after this call.
    if (exchange->held && clock_coarse_ns() - exchange->held_at > LONG_HOLD_NS)
        client_restart_idle_time(exchange->client);
    if (exchange->phase == EXCHANGE_OPENED) {
        exchange->phase = EXCHANGE_READING;
        exchange->can_write_chunks =
            !exchange->request.worker->server->tls && strcmp(version, "HTTP/1.1") == 0;
        // A response queued before the body is read closes the connection, so only refusals do it.
        if (admission_check(exchange, slice_of(method))) {
            if (exchange->request.streams_body)
                exchange_start_work(exchange, clock_monotonic_ns());
            return MHD_YES;
        }
        exchange_answer(exchange);
    } else if (*upload_len && exchange->phase != EXCHANGE_ABANDONED) {
        take_upload(exchange, (struct slice){upload, *upload_len});
        *upload_len = 0;
        return MHD_YES;
    } else if (!exchange->body_complete) {
        exchange->body_complete = true;
        if (exchange->gzip)
            check_gzip_end(exchange);
        if (exchange->phase == EXCHANGE_READING &&
            (exchange->input.len > QUOTA_UNCOUNTED || !backlog_add(exchange)))
            exchange_start_work(exchange, clock_monotonic_ns());
        else if (exchange->phase == EXCHANGE_WORKING)
            notify_body_arrived(exchange);
    } else if (exchange->phase == EXCHANGE_QUEUED) {
        client_restart_idle_time(exchange->client);
    }

    if (exchange->phase == EXCHANGE_ABANDONED)
        return MHD_NO;
    if (exchange->phase > EXCHANGE_WORKING)
        return respond(exchange);
    // Holding (returning with no response) is free to undo. Resuming a suspended connection walks
    // all the others, so suspend only for long waits.
    if (exchange->takes_long || exchange->run.job.state == JOB_WAITING)
        suspend(exchange);
    else
        set_held(exchange, true);
    return MHD_YES;
}
