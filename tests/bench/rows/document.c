// JSON documents. Neither peer has them, so memory is set beside their text, and speed beside our
// own strings and hashes, or beside a document of a hundredth of the size.
#include <unistd.h>

#include "tests/bench/row.h"

#define SETTLING_US 1500000

static void compare_with_text(const struct row *row) {
    struct server server = {STRUCTD};
    server_start(&server, NULL);
    double empty = (double)server_resident_bytes(&server);
    load_fill(&server, row->fills[0].count, row->fills[0].pattern);
    usleep(SETTLING_US);
    double bytes = (double)server_resident_bytes(&server) - empty;
    int64_t keys = reply_peek(resp_client_run(&server.admin, SLICE_LIST(SLICE("DBSIZE")))).integer;
    struct reply_reader text =
        resp_client_run(&server.admin, SLICE_LIST(SLICE("JSON.GET"), SLICE("d:000001")));
    report(row,
           &(struct result){"text", "B", bytes / (double)keys, (double)reply_peek(text).bytes.len});
    server_close(&server);
}

// clang-format off
// 318 bytes.
#define PRODUCT                                                                                    \
    "{\"id\":1<r100000:5>,\"sku\":\"SKU-<r100000000:8>\",\"name\":\"Stainless steel kettle, 1.7 "  \
    "litres <r100000:5>\",\"price\":4<r10>.95,\"currency\":\"EUR\",\"stock\":1<r100:2>,"      \
    "\"active\":true,\"tags\":[\"kitchen\",\"steel\",\"sale\"],\"size\":{\"width\":21.5,"          \
    "\"height\":24,\"depth\":16},\"supplier\":{\"id\":4711,\"name\":\"Acme\",\"country\":\"DE\"}," \
    "\"rating\":4.6,\"created\":\"2026-03-14T09:26:53Z\"}"
// Ten documents, which grow by a piece of each request.
#define TEN(count, empty, growth) {{count, "JSON.SET d:<i%10:6> $ " empty " NX\n" growth}}
#define MEMORY(name, most, ...) {name, compare_with_text, 1 / (most), __VA_ARGS__}

#define SMALL {{10000, "JSON.SET d:<i> $ '" PRODUCT "'"}, {10000, "SET s:<i> '" PRODUCT "'"},      \
               {10000, "HSET h:<i> name kettle stock 100 country DE"}}
#define ON_SMALL(name, work, otherwise) \
    {name, compare_speed, 0, SMALL, {work}, STRUCTD, {otherwise}, .seconds = 0.5, .reuses = true}
#define CATALOG {{300, "JSON.SET d $ {\"items\":[]} NX\nJSON.ARRAPPEND d $.items '" PRODUCT "'"}}
#define ON_LARGE(name, ...) {name, compare_growth, 0.5, CATALOG, {__VA_ARGS__}, .seconds = 0.5, .reuses = true}
#define REPLACE(pointer) "[{\"op\":\"replace\",\"path\":\"" pointer "\",\"value\":<r1000>}]"

static const struct row document[] = {
    MEMORY("memory: products of 318 bytes", 1.3, {{200000, "JSON.SET d:<i:6> $ '" PRODUCT "'"}}),
    MEMORY("memory: arrays of 10,000 products", 2.0,
           TEN(10000, "[]", "JSON.ARRAPPEND d:<i%10:6> $<*10> '" PRODUCT "'<*>")),
    MEMORY("memory: arrays of a million digits", 2.0,
           TEN(10000, "[]", "JSON.ARRAPPEND d:<i%10:6> $<*1000> <r10><*>")),
    MEMORY("memory: objects of 100,000 counters", 2.0,
           TEN(10000, "{}", "JSON.MERGE d:<i%10:6> $ {<*100>\"user:<n:7>\":<r1000>,<*>\"last\":0}")),
    ON_SMALL("read a product; GET of its text", "JSON.GETAT d:<r10000> ''", "GET s:<r10000>"),
    ON_SMALL("read by pointer; HGET", "JSON.GETAT d:<r10000> /supplier/country",
             "HGET h:<r10000> country"),
    ON_SMALL("patch a product; HSET", "JSON.PATCH d:<r10000> " REPLACE("/stock"),
             "HSET h:<r10000> stock <r1000>"),
    {"read 10 MB whole, by product", compare_growth, 0.5, CATALOG,
     {"JSON.GETAT d ''", .operations = 300}, .connections = 1, .depth = 1, .seconds = 0.5},
    ON_LARGE("read by pointer in 10 MB", "JSON.GETAT d /items/<r300>/supplier/country"),
    ON_LARGE("patch in 10 MB", "JSON.PATCH d " REPLACE("/items/<r300>/stock")),
};
// clang-format on
REGISTER_ROWS(document);
