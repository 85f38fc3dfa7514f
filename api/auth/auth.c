#include "api/auth/auth.h"

#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdlib.h>

#include "api/auth/token.h"
#include "base/digest.h"
#include "base/memory.h"

// In order of a hash with a secret key, so that how long a search takes says nothing about a token.
struct roster {
    size_t count;
    struct listing {
        uint64_t hash;
        struct token *token;
    } listings[];
};

struct auth {
    const struct config *config;
    const struct roster *_Atomic roster;
    struct arena arena; // every roster so far: a request may still hold a token of an old one
};

struct ticket {
    uint64_t identity;
    int64_t expiry;
    uint8_t signature[16];
};

static int compare_listings(const void *a, const void *b) {
    uint64_t ours = ((const struct listing *)a)->hash, theirs = ((const struct listing *)b)->hash;
    return (ours > theirs) - (ours < theirs);
}

static struct token *find_in(const struct roster *roster, struct slice secret) {
    const struct listing *found = bsearch(&(struct listing){digest_keyed(secret)}, roster->listings,
                                          roster->count, sizeof *found, compare_listings);
    bool same = found && found->token->secret.len == secret.len &&
                memeql_sec(found->token->secret.data, secret.data, secret.len);
    return same ? found->token : NULL;
}

static struct roster *read_roster(struct auth *auth, struct failure *failure) {
    const struct config *config = auth->config;
    struct token *tokens = ARENA_NEW(&auth->arena, struct token);
    size_t count = 0;
    if ((config->tokens && !tokens_read(config->tokens, &auth->arena, &tokens, &count, failure)) ||
        (config->token && !token_for_admin(config->token, &auth->arena, &tokens[count++], failure)))
        return NULL;

    struct roster *roster =
        arena_alloc(&auth->arena, sizeof *roster + count * sizeof(struct listing));
    *roster = (struct roster){.count = count};
    for (size_t i = 0; i < count; i++)
        roster->listings[i] = (struct listing){digest_keyed(tokens[i].secret), &tokens[i]};
    qsort(roster->listings, count, sizeof(struct listing), compare_listings);
    for (size_t i = 1; i < count; i++) {
        if (roster->listings[i - 1].hash == roster->listings[i].hash) {
            failure_set(failure, "%s: the same token is given twice", config->tokens);
            return NULL;
        }
    }
    return roster;
}

bool auth_reload(struct auth *auth, struct failure *failure) {
    const struct roster *old = auth->roster;
    struct roster *roster = read_roster(auth, failure);
    if (!roster)
        return false;
    for (struct listing *listing = roster->listings; listing < roster->listings + roster->count;
         listing++) {
        struct token *before = find_in(old, listing->token->secret);
        if (before && token_grants_the_same(before, listing->token))
            listing->token = before;
    }
    for (const struct listing *listing = old->listings; listing < old->listings + old->count;
         listing++)
        listing->token->access.revoked = find_in(roster, listing->token->secret) != listing->token;
    auth->roster = roster;
    return true;
}

struct auth *auth_new(const struct config *config, struct failure *failure) {
    struct auth *auth = memory_alloc(sizeof *auth);
    *auth = (struct auth){.config = config};
    auth->roster = read_roster(auth, failure);
    if (auth->roster)
        return auth;
    auth_free(auth);
    return NULL;
}

void auth_free(struct auth *auth) {
    if (auth)
        arena_free(&auth->arena);
    memory_free(auth);
}

bool auth_is_required(const struct auth *auth) {
    return auth->config->tokens || auth->config->token;
}

const struct access *auth_find(struct auth *auth, struct slice token) {
    const struct token *found = find_in(auth->roster, token);
    return found ? &found->access : NULL;
}

static int64_t now_of(const struct auth *auth) {
    const struct clock *clock =
        auth->config->engine.clock ? auth->config->engine.clock : &system_clock;
    return clock->now(clock);
}

static struct ticket signed_ticket(const struct token *token, int64_t expiry) {
    struct ticket ticket = {token->access.identity, expiry};
    struct hmac_sha256_ctx signer;
    hmac_sha256_set_key(&signer, token->secret.len, (const uint8_t *)token->secret.data);
    hmac_sha256_update(&signer, offsetof(struct ticket, signature), (const uint8_t *)&ticket);
    hmac_sha256_digest(&signer, sizeof ticket.signature, ticket.signature);
    return ticket;
}

struct slice auth_issue_ticket(struct auth *auth, const struct access *access,
                               struct arena *arena) {
    static const struct token nobody = {.secret = SLICE_INIT("")};
    struct ticket ticket =
        signed_ticket(access ? CONTAINER_OF(access, struct token, access) : &nobody,
                      now_of(auth) + TICKET_LIFETIME_MS);
    char *text = arena_alloc(arena, BASE16_ENCODE_LENGTH(sizeof ticket));
    base16_encode_update(text, sizeof ticket, (const uint8_t *)&ticket);
    return (struct slice){text, BASE16_ENCODE_LENGTH(sizeof ticket)};
}

const struct access *auth_find_by_ticket(struct auth *auth, struct slice text) {
    struct ticket ticket = {0};
    struct base16_decode_ctx decoder;
    size_t len;
    base16_decode_init(&decoder);
    if (text.len != BASE16_ENCODE_LENGTH(sizeof ticket) ||
        !base16_decode_update(&decoder, &len, (uint8_t *)&ticket, text.len, text.data) ||
        ticket.expiry < now_of(auth))
        return NULL;
    const struct roster *roster = auth->roster;
    for (size_t i = 0; i < roster->count; i++) {
        const struct token *token = roster->listings[i].token;
        if (token->access.identity != ticket.identity)
            continue;
        struct ticket genuine = signed_ticket(token, ticket.expiry);
        return memeql_sec(&genuine, &ticket, sizeof ticket) ? &token->access : NULL;
    }
    return NULL;
}
