// POST /tickets: a scoped ticket, or with no parameters, a stand-in for the token on event
// requests.
#include "api/auth/scoped_ticket.h"
#include "api/routes/common.h"
#include "api/state/worker.h"
#include "base/glob.h"
#include "base/random.h"
#include "base/utf8.h"

#define DEFAULT_TTL_MS (3600 * 1000)

static const struct param param_read = {"read", PARAM_TEXTS};
static const struct param param_append = {"append", PARAM_TEXTS};
static const struct param param_write = {"write", PARAM_TEXTS};
static const struct param param_subject = {"subject", PARAM_TEXT};
static const struct param param_max_bytes = {"max_bytes", PARAM_INTEGER, 1, INT64_MAX};
static const struct param param_rate = {"rate", PARAM_NUMBER};

static void write_claim_text(struct request *request, struct json_writer *claims,
                             struct slice text) {
    if (!utf8_valid(text) || slice_has(text, '\0'))
        request_fail(request, PROBLEM_BAD_REQUEST, "A ticket holds only UTF-8 text, with no NUL.");
    json_write_text(claims, text);
}

// Returns how many.
static size_t write_globs(struct request *request, struct json_writer *claims,
                          const struct param *param) {
    const struct slice *globs;
    size_t count = request_list(request, param, &globs);
    if (!count)
        return 0;
    json_write_text_name(claims, slice_of(param->name));
    json_write_array_start(claims);
    for (size_t i = 0; i < count; i++) {
        if (!glob_is_bounded(globs[i]))
            problem_from_error(request, ERROR_TOO_LARGE, SLICE(ERROR_GLOB_TOO_LARGE));
        write_claim_text(request, claims, globs[i]);
    }
    json_write_array_end(claims);
    return count;
}

static void write_rights(struct request *request, struct json_writer *claims) {
    size_t reads = write_globs(request, claims, &param_read);
    size_t writes = write_globs(request, claims, &param_append);
    writes += write_globs(request, claims, &param_write);
    if (!reads && !writes)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "Give the ticket a glob in 'read', 'append' or 'write'.");
    if (writes && request->unit->access->role == ROLE_READ)
        request_fail(request, PROBLEM_FORBIDDEN,
                     "A token with the read role cannot give a ticket 'append' or 'write'.");
}

static void write_claims(struct request *request, struct json_writer *claims, int64_t expires) {
    json_write_object_start(claims);
    JSON_WRITE_NAME(claims, "exp");
    if (expires % 1000)
        json_write_double(claims, (double)expires / 1000);
    else
        json_write_integer(claims, expires / 1000);
    // Otherwise two tickets could be equal, and would share one rate.
    uint64_t nonce;
    random_from_system(&nonce, sizeof nonce);
    json_add_text(claims, "jti", arena_printf(request->arena, "%llx", (unsigned long long)nonce));
    write_rights(request, claims);
    if (request_argument(request, &param_subject)) {
        JSON_WRITE_NAME(claims, "sub");
        write_claim_text(request, claims, request_text(request, &param_subject));
    }
    if (request_argument(request, &param_max_bytes))
        json_add_integer(claims, "max_bytes", request_integer(request, &param_max_bytes, 0));
    if (request_number(request, &param_rate, 1) < TICKET_MIN_RATE)
        request_fail(request, PROBLEM_BAD_REQUEST, "'rate' must be at least %g.", TICKET_MIN_RATE);
    if (request_argument(request, &param_rate))
        json_add_double(claims, "rate", request_number(request, &param_rate, 0));
    json_write_object_end(claims);
}

static struct slice issue_scoped(struct request *request, int64_t ttl_ms) {
    struct auth *auth = request->worker->server->auth;
    if (!request->unit->access) {
        request_fail(request, PROBLEM_CONFLICT,
                     "This server has no token, so anyone may do anything and a ticket would limit "
                     "nothing. Set STRUCTD_TOKEN.");
        return SLICE("");
    }
    // Many libraries expect whole seconds, so only a short life is kept to the millisecond.
    int64_t expires = auth_now(auth) + MIN(ttl_ms, INT64_MAX / 2);
    struct buffer claims = {0};
    write_claims(request, &(struct json_writer){&claims},
                 ttl_ms < TICKET_LIFETIME_MS ? expires : expires / 1000 * 1000);
    struct slice ticket = {0};
    if (!request->problem && claims.len <= TICKET_MAX_LEN)
        ticket =
            auth_sign_ticket(auth, request->unit->access, buffer_slice(&claims), request->arena);
    buffer_free(&claims);
    if (ticket.data && ticket.len <= TICKET_MAX_LEN)
        return ticket;
    request_fail(request, PROBLEM_TOO_LARGE,
                 "A ticket has at most %zu bytes. Use fewer globs, with wildcards.",
                 TICKET_MAX_LEN);
    return SLICE("");
}

static bool is_scoped(const struct request *request) {
    for (const struct param *const *param = request->route->takes; *param; param++)
        if (request_argument(request, *param))
            return true;
    return false;
}

static void shape_ticket(struct request *request, struct reply_reader *reply) {
    struct auth *auth = request->worker->server->auth;
    bool scoped = is_scoped(request);
    int64_t ttl_ms =
        scoped ? request_integer(request, &param_ttl, DEFAULT_TTL_MS) : TICKET_LIFETIME_MS;
    json_add_text(&request->json, "ticket",
                  scoped ? issue_scoped(request, ttl_ms)
                         : auth_issue_ticket(auth, request->unit->access, request->arena));
    json_add_integer(&request->json, "ttl", ttl_ms / 1000);
}

static const struct route ticket_routes[] = {
    {POST, "/tickets", TYPE_NONE, 0, NULL, shape_ticket,
     .takes = PARAMS(&param_read, &param_append, &param_write, &param_subject, &param_ttl,
                     &param_max_bytes, &param_rate)},
};

REGISTER_ROUTES(ticket_routes);
