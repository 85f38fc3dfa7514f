#include "api/rest/ticket_limits.h"

#include <math.h>

#include "api/state/worker.h"

bool ticket_allows_route(struct request *request) {
    struct slice path = slice_of(request->route->path);
    return !(slice_starts_with(path, SLICE("/redis")) || slice_is(path, "/tickets")) ||
           request_fail(request, PROBLEM_FORBIDDEN, "This route needs a token, not a ticket.");
}

// What it writes under its first key. Setting a bit writes all the bytes up to that bit.
static size_t size_of_step(const struct step *step) {
    int64_t offset;
    if (strcmp(step->command->name, "setbit") == 0 && number_parse_integer(step->argv[2], &offset))
        return (size_t)MAX(offset, 0) / 8 + 1;
    return step->argc > 2 ? slices_len(step->argv + 2, step->argc - 2) : 0;
}

// A body, or a line of a bulk load, was checked before it was parsed, and a command adds words of
// its own. So this is for values that came in the path or the query, or not at all.
static bool fits(struct request *request, size_t max_bytes) {
    size_t size = 0;
    for (const struct step *step = request->first_step; step; step = step->next)
        if (step->command->flags & COMMAND_WRITES)
            size += size_of_step(step);
    bool is_only_body = request->body.len && !request->query.len && request->capture_count <= 1;
    return is_only_body || size <= max_bytes ||
           request_fail(request, PROBLEM_TOO_LARGE,
                        "This ticket may write %zu bytes at a time: its 'max_bytes'.", max_bytes);
}

bool ticket_allows_write(struct request *request) {
    const struct ticket *ticket = request_ticket(request);
    struct auth *auth = request->worker->server->auth;
    if (request->is_rate_counted)
        return true;
    if (auth_ticket_time_left(auth, ticket) <= 0)
        return request_fail(request, PROBLEM_UNAUTHORIZED, TICKET_EXPIRED);
    if (!fits(request, ticket->max_bytes))
        return false;
    request->is_rate_counted = auth_count_write(auth, ticket);
    if (request->is_rate_counted)
        return true;
    request_add_header(request->batch ? request->batch : request, "Retry-After",
                       arena_integer(request->arena, (int64_t)ceil(1 / ticket->rate)).data);
    return request_fail(request, PROBLEM_RATE_LIMITED,
                        "This ticket may write %g times a second: its 'rate'. Nothing was changed.",
                        ticket->rate);
}
