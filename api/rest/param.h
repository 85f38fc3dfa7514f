// Parameters: declared once, read from the query or from the body, and checked before a route
// binds. A route names one by the address of its declaration.
#pragma once

#include "base/arena.h"
#include "base/json_reader.h"

struct request;

enum param_kind {
    PARAM_BYTES,   // a user's name or value: a string, {"$base64"}, or other JSON as its text
    PARAM_LIST,    // of those: an array, or a name that the query repeats
    PARAM_TEXT,    // a string that is never in base64: a cursor, an ID, an expression
    PARAM_TEXTS,   // a list of those
    PARAM_INTEGER, // from `min` to `max`, if either is set
    PARAM_NUMBER,  // finite
    PARAM_SCORE,   // a number, "inf" or "-inf"
    PARAM_SECONDS, // in `integer` as milliseconds, rounded up; at least `min` of them
    PARAM_BOOLEAN,
    PARAM_CHOICE, // in `integer` as its index among `choices`
    PARAM_TREE,   // any JSON, for the route to take apart; in a query, its text
};

struct param {
    const char *name;
    enum param_kind kind;
    int64_t min, max;
    const char *const *choices;
};

static inline bool param_is_list(const struct param *param) {
    return param->kind == PARAM_LIST || param->kind == PARAM_TEXTS;
}

#define PARAMS(...) ((const struct param *const[]){__VA_ARGS__, NULL})
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

// What a request gave for a parameter.
struct argument {
    const struct param *param;
    struct argument *next;
    struct slice text; // the bytes, or a number or a choice as a command takes it
    int64_t integer;
    double number;
    bool whole; // a number that `integer` holds exactly
    struct slice *items;
    size_t count;
    const json_t *tree;
};

// Those that mean the same wherever they are taken.
extern const struct param param_value, param_values, param_members, param_member, param_fields,
    param_match, param_to, param_with, param_store, param_by, param_limit, param_cursor, param_wait,
    param_ttl, param_initial_ttl, param_keep_ttl, param_encoding, param_ticket;

// Reads the query and the body into the request's arguments, or fails it.
bool params_read(struct request *request);

// For the parts of a tree: checks `json`, which may be NULL, as `param`, or fails the request.
bool param_from_json(struct request *request, const struct param *param, const json_t *json,
                     struct argument *argument);
// The same for one value in a query. One item of a list is left in `text`.
bool param_from_text(struct request *request, const struct param *param, struct slice text,
                     struct argument *argument);
// Returns false. `name` is the parameter, or a place in it such as fields.city.
bool param_refuse_null(struct request *request, struct slice name);
// Lasts as long as the request.
struct slice param_compact_text(struct request *request, const json_t *json);
// A user's name that was a member's name in an object: in base64 if the request is.
bool param_decode_name(struct request *request, const struct param *param, struct slice *name);

// Whether its route has a parameter of this name.
bool request_takes(const struct request *request, struct slice name);

// NULL if it was not given.
const struct argument *request_argument(const struct request *request, const struct param *param);

// These give the fallback, or zero, or a slice whose `data` is NULL, for one that was not given.
struct slice request_text(const struct request *request, const struct param *param);
int64_t request_integer(const struct request *request, const struct param *param, int64_t fallback);
double request_number(const struct request *request, const struct param *param, double fallback);
bool request_flag(const struct request *request, const struct param *param);
const json_t *request_tree(const struct request *request, const struct param *param);
size_t request_list(const struct request *request, const struct param *param,
                    const struct slice **items);
