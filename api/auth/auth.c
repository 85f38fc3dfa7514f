#include "api/auth/auth.h"

#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdlib.h>

#include "api/auth/rate_limiter.h"
#include "api/auth/scoped_ticket.h"
#include "api/auth/ticket_cache.h"
#include "base/digest.h"
#include "base/memory.h"

// Sorted by a keyed hash, so that the time a lookup takes says nothing about a token.
struct token_table {
    size_t count;
    struct token_slot {
        uint64_t hash;
        struct token *token;
        const char *name; // a reload may rename a token without revoking it
    } slots[];
};

struct auth {
    const struct config *config;
    struct rate_limiter *writes; // of scoped tickets
    struct ticket_cache *verified;
    const struct token_table *_Atomic table;
    struct arena arena; // every table so far: a request may still use a token of an old one
};

struct event_ticket {
    uint64_t identity;
    int64_t expiry;
    uint8_t signature[16];
};

static int compare_slots(const void *a, const void *b) {
    uint64_t ours = ((const struct token_slot *)a)->hash,
             theirs = ((const struct token_slot *)b)->hash;
    return (ours > theirs) - (ours < theirs);
}

static struct token *find_in(const struct token_table *table, struct slice secret) {
    const struct token_slot *found =
        bsearch(&(struct token_slot){digest_keyed(secret)}, table->slots, table->count,
                sizeof *found, compare_slots);
    bool same = found && found->token->secret.len == secret.len &&
                memeql_sec(found->token->secret.data, secret.data, secret.len);
    return same ? found->token : NULL;
}

static struct token_table *read_table(struct auth *auth, struct failure *failure) {
    const struct config *config = auth->config;
    struct token *tokens = ARENA_NEW(&auth->arena, struct token);
    size_t count = 0;
    if ((config->tokens && !tokens_read(config->tokens, &auth->arena, &tokens, &count, failure)) ||
        (config->token && !token_for_admin(config->token, &auth->arena, &tokens[count++], failure)))
        return NULL;

    struct token_table *table =
        arena_alloc(&auth->arena, sizeof *table + count * sizeof(struct token_slot));
    *table = (struct token_table){.count = count};
    for (size_t i = 0; i < count; i++)
        table->slots[i] =
            (struct token_slot){digest_keyed(tokens[i].secret), &tokens[i], tokens[i].name};
    qsort(table->slots, count, sizeof(struct token_slot), compare_slots);
    for (size_t i = 1; i < count; i++) {
        if (table->slots[i - 1].hash == table->slots[i].hash) {
            failure_set(failure, "%s: the same token is given twice", config->tokens);
            return NULL;
        }
    }
    return table;
}

bool auth_reload(struct auth *auth, struct failure *failure) {
    const struct token_table *old = auth->table;
    struct token_table *table = read_table(auth, failure);
    if (!table)
        return false;
    for (struct token_slot *slot = table->slots; slot < table->slots + table->count; slot++) {
        struct token *before = find_in(old, slot->token->secret);
        if (before && token_grants_the_same(before, slot->token))
            slot->token = before;
    }
    for (const struct token_slot *slot = old->slots; slot < old->slots + old->count; slot++)
        slot->token->access.revoked = find_in(table, slot->token->secret) != slot->token;
    auth->table = table;
    return true;
}

struct auth *auth_new(const struct config *config, struct failure *failure) {
    struct auth *auth = memory_alloc(sizeof *auth);
    *auth = (struct auth){
        .config = config, .writes = rate_limiter_new(), .verified = ticket_cache_new()};
    auth->table = read_table(auth, failure);
    if (auth->table)
        return auth;
    auth_free(auth);
    return NULL;
}

void auth_free(struct auth *auth) {
    if (!auth)
        return;
    arena_free(&auth->arena);
    rate_limiter_free(auth->writes);
    ticket_cache_free(auth->verified);
    memory_free(auth);
}

bool auth_is_required(const struct auth *auth) {
    return auth->config->tokens || auth->config->token;
}

const struct access *auth_find(struct auth *auth, struct slice token) {
    const struct token *found = find_in(auth->table, token);
    return found ? &found->access : NULL;
}

int64_t auth_now(const struct auth *auth) {
    const struct clock *clock =
        auth->config->engine.clock ? auth->config->engine.clock : &system_clock;
    return clock->now(clock);
}

static struct event_ticket signed_ticket(const struct token *token, int64_t expiry) {
    struct event_ticket ticket = {token->access.identity, expiry};
    struct hmac_sha256_ctx signer;
    hmac_sha256_set_key(&signer, token->secret.len, (const uint8_t *)token->secret.data);
    hmac_sha256_update(&signer, offsetof(struct event_ticket, signature), (const uint8_t *)&ticket);
    hmac_sha256_digest(&signer, sizeof ticket.signature, ticket.signature);
    return ticket;
}

struct slice auth_issue_ticket(struct auth *auth, const struct access *access,
                               struct arena *arena) {
    static const struct token nobody = {.secret = SLICE_INIT("")};
    struct event_ticket ticket =
        signed_ticket(access ? CONTAINER_OF(access, struct token, access) : &nobody,
                      auth_now(auth) + TICKET_LIFETIME_MS);
    char *text = arena_alloc(arena, BASE16_ENCODE_LENGTH(sizeof ticket));
    base16_encode_update(text, sizeof ticket, (const uint8_t *)&ticket);
    return (struct slice){text, BASE16_ENCODE_LENGTH(sizeof ticket)};
}

const struct access *auth_find_by_ticket(struct auth *auth, struct slice text) {
    struct event_ticket ticket = {0};
    struct base16_decode_ctx decoder;
    size_t len;
    base16_decode_init(&decoder);
    if (text.len != BASE16_ENCODE_LENGTH(sizeof ticket) ||
        !base16_decode_update(&decoder, &len, (uint8_t *)&ticket, text.len, text.data) ||
        ticket.expiry < auth_now(auth))
        return NULL;
    const struct token_table *table = auth->table;
    for (size_t i = 0; i < table->count; i++) {
        const struct token *token = table->slots[i].token;
        if (token->access.identity != ticket.identity)
            continue;
        struct event_ticket genuine = signed_ticket(token, ticket.expiry);
        return memeql_sec(&genuine, &ticket, sizeof ticket) ? &token->access : NULL;
    }
    return NULL;
}

struct slice auth_sign_ticket(struct auth *auth, const struct access *access, struct slice claims,
                              struct arena *arena) {
    const struct token *token = CONTAINER_OF(access, struct token, access);
    const struct token_table *table = auth->table;
    const char *name = token->name;
    for (size_t i = 0; i < table->count; i++)
        if (table->slots[i].token == token)
            name = table->slots[i].name;
    return scoped_ticket_sign(token, name, claims, arena);
}

// Two tokens have the same name while one replaces the other.
const struct access *auth_find_by_scoped_ticket(struct auth *auth, struct slice text,
                                                struct arena *arena, const char **fault) {
    const struct token_table *table = auth->table;
    struct ticket_query query = {text, table, auth_now(auth)};
    const struct access *access = ticket_cache_find(auth->verified, query, arena);
    const char *wanted;
    *fault = NULL;
    if (access || !scoped_ticket_key_id(text, arena, &wanted))
        return access;
    for (size_t i = 0; i < table->count && !access && !*fault; i++) {
        const char *name = table->slots[i].name;
        if (name && wanted ? strcmp(name, wanted) == 0 : name == wanted)
            access = scoped_ticket_verify(text, table->slots[i].token, query.now, arena, fault);
    }
    if (access)
        ticket_cache_add(auth->verified, query, access);
    else if (!*fault)
        *fault = "is not signed with the token that its \"kid\" names";
    return access;
}

bool auth_count_write(struct auth *auth, const struct ticket *ticket) {
    return rate_limiter_allows(auth->writes, ticket->id, ticket->rate, auth_now(auth));
}
