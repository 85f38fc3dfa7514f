#include "api/auth/token.h"

#include <nettle/sha2.h>

#include "base/file.h"
#include "base/json_reader.h"

#define MAX_VALUES 1000000

static const char *const role_names[] = {
    [ROLE_READ] = "read", [ROLE_WRITE] = "write", [ROLE_ADMIN] = "admin"};

// These return NULL, or what is wrong.

static const char *set_secret(struct token *token, struct slice secret, struct arena *arena) {
    // A file or a pipe often leaves a line end behind, and a header could never carry one.
    secret = slice_trim(secret);
    if (!secret.len)
        return "the token must be a string that is not empty";
    for (size_t i = 0; i < secret.len; i++)
        if ((uint8_t)secret.data[i] < ' ')
            return "the token has a control character, which a header cannot carry";
    token->secret = arena_copy(arena, secret);
    struct sha256_ctx digest;
    sha256_init(&digest);
    sha256_update(&digest, secret.len, (const uint8_t *)secret.data);
    sha256_digest(&digest, sizeof token->access.identity, (uint8_t *)&token->access.identity);
    return NULL;
}

static const char *set_role(struct access *access, const json_t *role) {
    for (access->role = ROLE_READ; access->role <= ROLE_ADMIN; access->role++)
        if (slice_is(json_string_slice(role), role_names[access->role]))
            return NULL;
    return "\"role\" must be \"read\", \"write\" or \"admin\"";
}

static const char *set_globs(struct access *access, const json_t *keys, struct arena *arena) {
    access->scoped = keys != NULL;
    struct slice *globs = ARENA_ARRAY(arena, struct slice, json_array_size(keys));
    access->globs = (struct globs){globs, json_array_size(keys)};
    bool valid = !keys || json_is_array(keys);
    for (size_t i = 0; i < access->globs.count; i++) {
        valid &= json_is_string(json_array_get(keys, i));
        globs[i] = arena_copy(arena, json_string_slice(json_array_get(keys, i)));
        access->scoped &= !slice_equal(globs[i], SLICE("*"));
    }
    return valid ? NULL : "\"keys\" must be an array of globs, like [\"user:*\"]";
}

static const char *read_token(const json_t *entry, struct arena *arena, struct token *token) {
    *token = (struct token){0};
    if (!json_is_object(entry))
        return "it must be an object with a \"token\" and a \"role\"";
    const json_t *keys = json_object_get(entry, "keys");
    const json_t *name = json_object_get(entry, "name");
    const char *fault =
        set_secret(token, json_string_slice(json_object_get(entry, "token")), arena);
    if (!fault)
        fault = set_role(&token->access, json_object_get(entry, "role"));
    if (!fault)
        fault = set_globs(&token->access, keys, arena);
    // A ticket has to name its token, so one with no name gets a hash of its secret.
    token->name =
        json_string_length(name)
            ? arena_copy(arena, json_string_slice(name)).data
            : arena_printf(arena, "%llx", (unsigned long long)token->access.identity).data;
    // A misspelt "keys" would otherwise open every key.
    if (!fault && json_object_size(entry) != 2U + (keys != NULL) + (name != NULL))
        fault = "it has a member other than \"token\", \"role\", \"keys\" and \"name\"";
    return fault;
}

bool token_for_admin(const char *secret, struct arena *arena, struct token *token,
                     struct failure *failure) {
    *token = (struct token){.access = {.role = ROLE_ADMIN}};
    const char *fault = set_secret(token, slice_of(secret), arena);
    return !fault || failure_set(failure, "STRUCTD_TOKEN: %s", fault);
}

// Keeps only the position of a JSON error, because the text before it may quote a secret.
static const char *without_quotation(const char *message) {
    for (const char *at; (at = strstr(message, " at line "));)
        message = at + strlen(" at ");
    return message;
}

static json_t *read_array(const char *path, struct failure *failure) {
    struct buffer text = {0};
    struct json_fault fault = {0};
    bool read = file_read(path, &text, failure);
    json_t *entries =
        read ? json_read(buffer_slice(&text), (struct json_limits){MAX_VALUES, 3}, &fault) : NULL;
    buffer_free(&text);
    if (json_is_array(entries))
        return entries;
    json_decref(entries);
    if (read)
        failure_set(failure,
                    "%s must be a JSON array like [{\"token\":\"...\",\"role\":\"read\"}]%s%s",
                    path, *fault.message ? ": " : "", without_quotation(fault.message));
    return NULL;
}

bool tokens_read(const char *path, struct arena *arena, struct token **tokens, size_t *count,
                 struct failure *failure) {
    json_t *entries = read_array(path, failure);
    if (!entries)
        return false;
    *tokens = ARENA_ARRAY(arena, struct token, json_array_size(entries) + 1);
    const char *fault = NULL;
    for (*count = 0; !fault && *count < json_array_size(entries); ++*count)
        fault = read_token(json_array_get(entries, *count), arena, &(*tokens)[*count]);
    json_decref(entries);
    return !fault || failure_set(failure, "%s, entry %zu: %s", path, *count, fault);
}

bool token_grants_the_same(const struct token *a, const struct token *b) {
    const struct access *ours = &a->access, *theirs = &b->access;
    bool same = ours->role == theirs->role && ours->scoped == theirs->scoped &&
                ours->globs.count == theirs->globs.count;
    for (size_t i = 0; same && i < ours->globs.count; i++)
        same = slice_equal(ours->globs.items[i], theirs->globs.items[i]);
    return same;
}
