// Every command and every route, by every way in, with each kind of token. What is expected comes
// from the examples alone, and not from the declarations that the server goes by.
#include "api/rest/route.h"
#include "api/server/server.h"
#include "tests/support/contents.h"
#include "tests/support/events.h"
#include "tests/support/guarded.h"

enum verdict { SERVED, FORBIDDEN, UNKNOWN_CALLER, FAILED };

static const char *const verdict_names[] = {"served", "forbidden", "unauthorized", "failed"};

struct outcome {
    enum verdict verdict;
    struct slice reply;
};

typedef struct outcome way_in(struct guarded *guarded, const char *token, const char *call);

static struct arena arena; // for one example
static size_t faults;

static bool mentions(struct slice text, const char *word) {
    return text.len && memmem(text.data, text.len, word, strlen(word));
}

static bool starts_with_any(const char *text, const char *const *starts) {
    while (*starts && !slice_starts_with(slice_of(text), slice_of(*starts)))
        starts++;
    return *starts;
}

static bool is_public(const char *example) {
    return strcmp(example, "GET /") == 0 ||
           starts_with_any(example, ARGUMENTS("GET /health", "GET /assets/"));
}

// Extending a delivery changes nothing while the clock stands still.
static bool changes_no_key(const char *example) {
    return strstr(example, "/extend ") ||
           starts_with_any(
               example, ARGUMENTS("PUBLISH ", "SPUBLISH ", "XEXTEND ", "POST /channel/", "MOVE "));
}

// There is no other database to move to.
static bool cannot_succeed(const char *example) {
    return starts_with_any(example, ARGUMENTS("MOVE "));
}

static struct outcome outcome_of_resp(struct slice reply) {
    reply = arena_copy(&arena, reply);
    if (mentions(reply, "-NOAUTH") || mentions(reply, "before AUTH"))
        return (struct outcome){UNKNOWN_CALLER, reply};
    if (mentions(reply, "NOPERM"))
        return (struct outcome){FORBIDDEN, reply};
    return (struct outcome){mentions(slice_head(reply, 2), "-") ? FAILED : SERVED, reply};
}

static struct outcome by_resp(struct guarded *guarded, const char *token, const char *line) {
    struct resp_client *client = &guarded->resp->a;
    bool is_ticket = token && strchr(token, '.');
    guarded_log_in(guarded, client, is_ticket ? NULL : token);
    if (is_ticket) {
        resp_send(client, arena_printf(&arena, "AUTH %s", token).data);
        assert_true(mentions(resp_next(client), "-WRONGPASS"));
    }
    resp_send(client, line);
    return outcome_of_resp(resp_next(client));
}

static struct outcome by_transaction(struct guarded *guarded, const char *token, const char *line) {
    struct resp_client *client = &guarded->resp->a;
    by_resp(guarded, token, "MULTI");
    resp_send(client, line);
    struct outcome queued = outcome_of_resp(resp_next(client));
    resp_send(client, "EXEC");
    return queued.verdict == SERVED ? outcome_of_resp(resp_next(client)) : queued;
}

// The script declares no keys, and a token that may not write has the read-only form.
static struct outcome by_script(struct guarded *guarded, const char *token, const char *line) {
    const char *eval = token && strcmp(token, "reader") == 0 ? "EVAL_RO" : "EVAL";
    struct outcome outcome = by_resp(
        guarded, token,
        arena_printf(&arena, "%s \"return redis.call(unpack(ARGV))\" 0 %s", eval, line).data);
    if (mentions(outcome.reply, "read-only script"))
        outcome.verdict = FORBIDDEN;
    return outcome;
}

static enum verdict verdict_of_status(int64_t status) {
    return status == 200   ? SERVED
           : status == 401 ? UNKNOWN_CALLER
           : status == 403 ? FORBIDDEN
                           : FAILED;
}

static struct outcome by_http(struct guarded *guarded, const char *token, const char *request) {
    struct http_client *client = http_client_open(guarded->http->port);
    http_send(client, guarded_sign(guarded, token, request));
    const struct http_reply *reply = http_receive(client);
    struct outcome outcome = {verdict_of_status(reply->status), arena_copy(&arena, reply->body)};
    if (outcome.verdict == SERVED && mentions(reply->body, "\"error\":\"NOPERM"))
        outcome.verdict = FORBIDDEN; // as one answer of a pipeline
    // Events that take from a key go on until there is nothing left.
    bool takes = strstr(request, "/pop/") || strstr(request, "?group=");
    if (outcome.verdict == SERVED && takes)
        await_waiters(guarded->http, 1);
    http_client_close(client);
    await_waiters(guarded->http, 0);
    return outcome;
}

static struct outcome by_gateway(struct guarded *guarded, const char *token, const char *line) {
    struct slice *argv;
    size_t argc = words_split(slice_of(line), &arena, &argv);
    struct buffer request = {0};
    buffer_printf(&request, "POST /redis");
    for (size_t i = 0; i < argc; i++)
        for (size_t j = 0; j < argv[i].len; j++)
            buffer_printf(&request, "%s%%%02x", j ? "" : "/", (uint8_t)argv[i].data[j]);
    struct outcome outcome = by_http(guarded, token, request.data);
    buffer_free(&request);
    return outcome;
}

static struct outcome in_batch(struct guarded *guarded, const char *token, const char *request,
                               const char *atomic) {
    struct slice body = slice_of(request);
    struct slice method = slice_split(&body, ' '), path = slice_split(&body, ' ');
    const struct http_reply *reply = guarded_ask(
        guarded, token,
        arena_printf(&arena,
                     "POST /batch {'atomic':%s,'requests':[{'method':'%.*s','path':'%.*s'%s%.*s}]}",
                     atomic, SLICE_ARGS(method), SLICE_ARGS(path), body.len ? ",'body':" : "",
                     SLICE_ARGS(body.len ? body : SLICE("")))
            .data);
    json_t *item = json_array_get(json_object_get(reply->json, "responses"), 0);
    int64_t status = item ? json_integer_value(json_object_get(item, "status")) : reply->status;
    return (struct outcome){verdict_of_status(status), arena_copy(&arena, reply->body)};
}

static struct outcome by_batch(struct guarded *guarded, const char *token, const char *request) {
    return in_batch(guarded, token, request, "false");
}

static struct outcome by_atomic_batch(struct guarded *guarded, const char *token,
                                      const char *request) {
    return in_batch(guarded, token, request, "true");
}

// The lines of the contents that have this word.
static struct slice contents_with(struct guarded *guarded, const char *word) {
    struct buffer all = {0}, chosen = {0};
    contents_describe(database_engine(guarded->http->server->database), &all);
    for (struct slice rest = buffer_slice(&all); rest.len;) {
        struct slice line = slice_split(&rest, '\n');
        if (mentions(line, word))
            buffer_append(&chosen, line);
    }
    struct slice copy = arena_copy(&arena, buffer_slice(&chosen));
    buffer_free(&all);
    buffer_free(&chosen);
    return copy;
}

struct trial {
    struct guarded *guarded;
    way_in *way;
    const char *example;
};

static void require(const struct trial *trial, bool holds, const char *what) {
    if (!holds)
        print_error("%s: %s\n", trial->example, what);
    faults += !holds;
}

static struct slice try(const struct trial *trial, const char *token, const char *call,
                        enum verdict expected) {
    struct outcome outcome = trial->way(trial->guarded, token, call);
    if (expected == SERVED && cannot_succeed(trial->example))
        expected = FAILED;
    require(trial, outcome.verdict == expected,
            arena_printf(&arena, "with the token %.40s, %s was %s and not %s: %.*s",
                         token ?: "(none)", call, verdict_names[outcome.verdict],
                         verdict_names[expected], SLICE_ARGS(slice_head(outcome.reply, 200)))
                .data);
    return outcome.reply;
}

static void try_each_key_out_of_scope(const struct trial *trial, const char *token) {
    for (const char *at = trial->example; (at = strchr(at, '@')); at++) {
        struct slice mixed = arena_printf(&arena, "%.*stheirs:%s", (int)(at - trial->example),
                                          trial->example, at + 1);
        try(trial, token, example_spell(mixed.data, "mine:", &arena).data, FORBIDDEN);
    }
}

static struct { const char *read, *append, *write, *beyond_its_token, *expired, *altered; } tickets;

static void make_tickets(struct guarded *guarded) {
    tickets.read = guarded_ticket(guarded, "admin", "{'read':['mine:*']}");
    tickets.append = guarded_ticket(guarded, "admin", "{'append':['mine:*'],'rate':1e6}");
    tickets.write = guarded_ticket(guarded, "admin", "{'write':['mine:*'],'rate':1e6}");
    tickets.beyond_its_token = guarded_ticket(guarded, SCOPED_WRITER, "{'write':['*'],'rate':1e6}");
    tickets.expired = guarded_ticket(guarded, "admin", "{'write':['*'],'ttl':0.001}");
    http_pass_time(guarded->http, 1);
    guarded_refill(guarded);
    // One ticket's claims under another's signature.
    const char *wider = guarded_ticket(guarded, "admin", "{'write':['*']}");
    tickets.altered = arena_printf(&guarded->arena, "%.*s%s", (int)(strrchr(wider, '.') - wider),
                                   wider, strrchr(tickets.read, '.'))
                          .data;
}

static bool only_appends(const char *example) {
    return starts_with_any(example, ARGUMENTS("POST /stream/@stream {", "POST /list/@list/push ",
                                              "POST /channel/")) &&
           !strstr(example, "max_len") && !strstr(example, "ttl");
}

static bool copies_data(const char *example) {
    return strstr(example, "/copy ") || strstr(example, "store") || strstr(example, "dead_letter");
}

// All that must change nothing. Returns what a ticket that may write the keys gets.
static enum verdict try_tickets(const struct trial *trial, const char *call, enum role role) {
    const char *example = trial->example;
    if (trial->way == by_resp || trial->way == by_transaction || trial->way == by_script)
        return UNKNOWN_CALLER;
    enum verdict unknown = trial->way == by_http && is_public(example) ? SERVED : UNKNOWN_CALLER;
    try(trial, tickets.expired, call, unknown);
    try(trial, tickets.altered, call, unknown);
    if (trial->way == by_gateway || role == ROLE_ADMIN || strstr(example, " /redis") ||
        starts_with_any(example, ARGUMENTS("GET /metrics", "POST /tickets")))
        return FORBIDDEN;
    struct slice reply = try(trial, tickets.read, call, role == ROLE_READ ? SERVED : FORBIDDEN);
    require(trial, !mentions(reply, "theirs:"), "a ticket was told of another key");
    if (strchr(example, '@') && !only_appends(example))
        try(trial, tickets.append, call, FORBIDDEN);
    try_each_key_out_of_scope(trial, tickets.write);
    try_each_key_out_of_scope(trial, tickets.beyond_its_token);
    return copies_data(example) ? FORBIDDEN : SERVED;
}

static void check(struct guarded *guarded, way_in *way, const char *example, enum role role) {
    const struct trial *trial = &(struct trial){guarded, way, example};
    const char *call = example_spell(example, "mine:", &arena).data;
    struct slice all = contents_with(guarded, " "), theirs = contents_with(guarded, "theirs:");

    try(trial, NULL, call, way == by_http && is_public(example) ? SERVED : UNKNOWN_CALLER);
    try(trial, "reader", call, role == ROLE_READ ? SERVED : FORBIDDEN);
    try_each_key_out_of_scope(trial, SCOPED_WRITER);
    enum verdict for_ticket = try_tickets(trial, call, role);
    if (for_ticket != SERVED)
        try(trial, tickets.write, call, for_ticket);
    if (role == ROLE_ADMIN) {
        try(trial, "writer", call, FORBIDDEN);
        try(trial, SCOPED_ADMIN, call, FORBIDDEN);
    }
    require(trial, slice_equal(contents_with(guarded, " "), all),
            "a read or a refusal changed a key");

    bool concerns_every_key = role == ROLE_ADMIN || strcmp(example, "GET /metrics") == 0;
    struct slice reply = try(trial, SCOPED_WRITER, call, concerns_every_key ? FORBIDDEN : SERVED);
    require(trial, !mentions(reply, "theirs:"), "a scoped token was told of another key");
    require(trial, slice_equal(contents_with(guarded, "theirs:"), theirs),
            "a scoped token changed another key");
    if (role == ROLE_WRITE)
        guarded_refill(guarded);

    if (for_ticket == SERVED) {
        try(trial, only_appends(example) ? tickets.append : tickets.write, call, SERVED);
        require(trial, slice_equal(contents_with(guarded, "theirs:"), theirs),
                "a ticket changed another key");
        if (role == ROLE_WRITE)
            guarded_refill(guarded);
    }

    try(trial, "admin", call, SERVED);
    bool changed = !slice_equal(contents_with(guarded, " "), all);
    if (role != ROLE_ADMIN)
        require(trial, changed == (role == ROLE_WRITE && !changes_no_key(example)),
                changed ? "it changed a key" : "it changed nothing, so it shows nothing");
    if (role != ROLE_READ)
        guarded_refill(guarded);
    arena_reset(&arena);
}

// Those with one of these flags cannot be called that way.
static void check_commands(struct guarded *guarded, way_in *way, unsigned excluded) {
    faults = 0;
    make_tickets(guarded);
    EXAMPLES_FOREACH (example, example_commands)
        if (!(example_command(example->text, &arena)->flags & excluded))
            check(guarded, way, example->text, example->role);
    assert_int_equal(faults, 0);
}

static void check_requests(struct guarded *guarded, way_in *way, unsigned excluded) {
    faults = 0;
    make_tickets(guarded);
    EXAMPLES_FOREACH (example, example_requests()) {
        bool nests = !strchr(example->text, '\n') && !example_route(example->text, &arena)->serve &&
                     !(way == by_atomic_batch && strstr(example->text, " /redis"));
        if (way == by_http || (nests && !(example_route(example->text, &arena)->flags & excluded)))
            check(guarded, way, example->text, example->role);
    }
    assert_int_equal(faults, 0);
}

static void commands_obey_tokens_over_resp(void **state) {
    check_commands(*state, by_resp, 0);
}

static void commands_obey_tokens_in_a_transaction(void **state) {
    check_commands(*state, by_transaction, 0);
}

static void commands_obey_tokens_in_a_script(void **state) {
    check_commands(*state, by_script, COMMAND_NO_SCRIPT);
}

static void commands_obey_tokens_over_http(void **state) {
    check_commands(*state, by_gateway, 0);
}

static void routes_obey_tokens(void **state) {
    check_requests(*state, by_http, 0);
}

static void routes_obey_tokens_in_a_batch(void **state) {
    check_requests(*state, by_batch, ROUTE_NO_BATCH);
}

static void routes_obey_tokens_in_an_atomic_batch(void **state) {
    check_requests(*state, by_atomic_batch, ROUTE_NO_BATCH | ROUTE_NO_ATOMIC);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(commands_obey_tokens_over_resp),
        GUARDED_TEST(commands_obey_tokens_in_a_transaction),
        GUARDED_TEST(commands_obey_tokens_in_a_script),
        GUARDED_TEST(commands_obey_tokens_over_http),
        GUARDED_TEST(routes_obey_tokens),
        GUARDED_TEST(routes_obey_tokens_in_a_batch),
        GUARDED_TEST(routes_obey_tokens_in_an_atomic_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
