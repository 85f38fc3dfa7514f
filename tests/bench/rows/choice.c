// The same 10,000 users as hashes, as strings of JSON and as documents: docs/choosing-a-type.md.
#include "tests/bench/row.h"

// clang-format off
#define AS_JSON(n) "{\"name\":\"User " n "\",\"email\":\"user" n "@example.com\",\"age\":31," \
                   "\"country\":\"DE\",\"plan\":\"free\",\"visits\":17}"
#define USERS {{10000, "HSET hash:<i> name 'User <i>' email user<i>@example.com age 31 country DE " \
                       "plan free visits 17"}, \
               {10000, "SET string:<i> '" AS_JSON("<i>") "'"}, \
               {10000, "JSON.SET json:<i> $ '" AS_JSON("<i>") "'"}}
#define AGAINST(name, as_hash, otherwise) \
    {name, compare_speed, 0, USERS, {as_hash, ""}, STRUCTD, {otherwise, ""}, .seconds = 1}
#define READ "GET /hash/hash:<r10000>"
#define CHANGE "PUT /hash/hash:<r10000>/plan {\"value\":\"pro\"}"
// clang-format on

static double bytes_of(struct server *server, const char *key) {
    struct reply_reader reply =
        resp_client_run(&server->admin, SLICE_LIST(SLICE("MEMORY"), SLICE("USAGE"), slice_of(key)));
    return (double)reply_read_integer(&reply);
}

static void compare_bytes(const struct row *row) {
    struct server server;
    row_start_server(row, STRUCTD, &server);
    report(row, &(struct result){"structd", "B", bytes_of(&server, "hash:5000"),
                                 bytes_of(&server, row->peer_work.pattern), "MEMORY USAGE"});
    server_close(&server);
}

// clang-format off
static const struct row choice[] = {
    {"a user's bytes: hash, string", compare_bytes, 0, USERS, .peer_work = {"string:5000"}},
    {"a user's bytes: hash, document", compare_bytes, 0, USERS, .peer_work = {"json:5000"}},
    AGAINST("read a user: hash, string", READ, "GET /string/string:<r10000>"),
    AGAINST("read a user: hash, document", READ, "GET /json/json:<r10000>"),
    AGAINST("change a field: hash, the string's PUT", CHANGE,
            "PUT /string/string:<r10000> {\"value\":" AS_JSON("<r10000>") "}"),
    AGAINST("change a field: hash, document", CHANGE, "PUT /json/json:<r10000>?pointer=/plan \"pro\""),
};
// clang-format on
REGISTER_ROWS(choice);
