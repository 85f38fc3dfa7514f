#include "api/auth/scoped_ticket.h"

#include <jwt.h>
#include <math.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/glob.h"

#define DEFAULT_MAX_BYTES (64 * KIB)
#define DEFAULT_RATE 20
#define LATEST_SECONDS 1e15

// libjwt passes what jansson allocates to free(), so jansson must use malloc around every call.

struct slice scoped_ticket_sign(const struct token *token, const char *key_id, struct slice claims,
                                struct arena *arena) {
    json_use_malloc(true);
    jwt_t *jwt = NULL;
    bool filled = jwt_new(&jwt) == 0 && (!key_id || jwt_add_header(jwt, "kid", key_id) == 0) &&
                  jwt_add_grants_json(jwt, arena_copy(arena, claims).data) == 0 &&
                  jwt_set_alg(jwt, JWT_ALG_HS256, (const uint8_t *)token->secret.data,
                              (int)token->secret.len) == 0;
    char *encoded = filled ? jwt_encode_str(jwt) : NULL;
    struct slice text = encoded ? arena_copy(arena, slice_of(encoded)) : (struct slice){0};
    free(encoded);
    jwt_free(jwt);
    json_use_malloc(false);
    return text;
}

// With no key, libjwt parses and does not verify.
bool scoped_ticket_key_id(struct slice text, struct arena *arena, const char **key_id) {
    if (text.len > TICKET_MAX_LEN || !slice_has(text, '.') || slice_has(text, '\0'))
        return false;
    json_use_malloc(true);
    jwt_t *jwt = NULL;
    bool parsed = jwt_decode(&jwt, arena_copy(arena, text).data, NULL, 0) == 0;
    const char *algorithm = parsed ? jwt_get_header(jwt, "alg") : NULL;
    const char *id = parsed ? jwt_get_header(jwt, "kid") : NULL;
    char *critical = parsed ? jwt_get_headers_json(jwt, "crit") : NULL;
    bool usable = algorithm && strcmp(algorithm, "HS256") == 0 && !critical;
    *key_id = id ? arena_copy(arena, slice_of(id)).data : NULL;
    free(critical);
    jwt_free(jwt);
    json_use_malloc(false);
    return usable;
}

static bool read_globs(const json_t *array, struct arena *arena, struct globs *globs) {
    struct slice *items = ARENA_ARRAY(arena, struct slice, json_array_size(array));
    *globs = (struct globs){items, json_array_size(array)};
    bool valid = !array || json_is_null(array) || json_is_array(array);
    for (size_t i = 0; i < globs->count; i++) {
        items[i] = arena_copy(arena, json_string_slice(json_array_get(array, i)));
        valid &= json_is_string(json_array_get(array, i)) && glob_is_bounded(items[i]);
    }
    return valid;
}

static int64_t milliseconds_of(const json_t *seconds) {
    return (int64_t)(fmin(fmax(json_number_value(seconds), 0), LATEST_SECONDS) * 1000);
}

// Returns NULL, or what is wrong.
static const char *read_claims(const json_t *claims, int64_t now, struct arena *arena,
                               struct ticket *ticket) {
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf"),
                 *subject = json_object_get(claims, "sub"), *rate = json_object_get(claims, "rate"),
                 *max_bytes = json_object_get(claims, "max_bytes");
    if (!json_is_number(expiry))
        return "has no \"exp\", in seconds since 1970";
    ticket->expires = milliseconds_of(expiry);
    if (ticket->expires <= now)
        return "has expired";
    if (start && (!json_is_number(start) || milliseconds_of(start) > now))
        return "is not valid yet, by its \"nbf\"";
    if (!read_globs(json_object_get(claims, "read"), arena, &ticket->read) ||
        !read_globs(json_object_get(claims, "append"), arena, &ticket->append) ||
        !read_globs(json_object_get(claims, "write"), arena, &ticket->write))
        return "must have arrays of globs in \"read\", \"append\" and \"write\"";
    if (json_is_integer(subject))
        ticket->subject = arena_integer(arena, json_integer_value(subject));
    else if (json_is_string(subject))
        ticket->subject = arena_copy(arena, json_string_slice(subject));
    else if (subject)
        return "must have a string in \"sub\"";
    if ((rate && !(json_number_value(rate) >= TICKET_MIN_RATE)) ||
        (max_bytes && json_integer_value(max_bytes) <= 0))
        return "must have a \"rate\" of at least 0.001, and a whole \"max_bytes\" above 0";
    ticket->rate = rate ? json_number_value(rate) : DEFAULT_RATE;
    ticket->max_bytes = max_bytes ? (size_t)json_integer_value(max_bytes) : DEFAULT_MAX_BYTES;
    return NULL;
}

static const struct access *access_of(struct ticket *ticket, struct slice text,
                                      struct arena *arena) {
    // A signature has several spellings in base64, so only the part that is signed names a ticket.
    struct slice rest = text;
    slice_split(&rest, '.');
    slice_split(&rest, '.');
    ticket->id = digest_stable(slice_head(text, text.len - rest.len), ticket->token->identity);
    bool writes = ticket->append.count || ticket->write.count;
    struct access *access = ARENA_NEW(arena, struct access);
    access->role = writes && ticket->token->role != ROLE_READ ? ROLE_WRITE : ROLE_READ;
    access->scoped = true;
    access->ticket = ticket;
    // So a user who retries with a new ticket still has the same idempotency keys.
    access->identity =
        ticket->subject.data ? digest_stable(ticket->subject, ticket->token->identity) : ticket->id;
    return access;
}

const struct access *scoped_ticket_verify(struct slice text, const struct token *token, int64_t now,
                                          struct arena *arena, const char **fault) {
    struct ticket *ticket = ARENA_NEW(arena, struct ticket);
    ticket->token = &token->access;
    json_use_malloc(true);
    jwt_t *jwt = NULL;
    bool genuine = jwt_decode(&jwt, arena_copy(arena, text).data,
                              (const uint8_t *)token->secret.data, (int)token->secret.len) == 0 &&
                   jwt_get_alg(jwt) == JWT_ALG_HS256;
    char *payload = genuine ? jwt_get_grants_json(jwt, NULL) : NULL;
    json_t *claims = payload ? json_loads(payload, 0, NULL) : NULL;
    if (genuine)
        *fault = read_claims(claims, now, arena, ticket);
    json_decref(claims);
    free(payload);
    jwt_free(jwt);
    json_use_malloc(false);
    return genuine && !*fault ? access_of(ticket, text, arena) : NULL;
}
