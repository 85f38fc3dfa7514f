#include "api/auth/auth.h"

#include <nettle/memops.h>
#include <nettle/sha2.h>

#include "base/memory.h"

// Tokens are compared by their digests, so that not even their length shows in the timing.
struct auth {
    bool required;
    uint8_t digest[SHA256_DIGEST_SIZE];
    struct access access;
};

static void digest_token(struct slice token, uint8_t digest[static SHA256_DIGEST_SIZE]) {
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, token.len, (const uint8_t *)token.data);
    sha256_digest(&context, SHA256_DIGEST_SIZE, digest);
}

struct auth *auth_new(const struct config *config, struct failure *failure) {
    struct auth *auth = memory_alloc(sizeof *auth);
    *auth = (struct auth){.required = config->token, .access = {.role = ROLE_ADMIN}};
    if (config->token)
        digest_token(slice_of(config->token), auth->digest);
    return auth;
}

void auth_free(struct auth *auth) {
    memory_free(auth);
}

bool auth_is_required(const struct auth *auth) {
    return auth->required;
}

const struct access *auth_find(struct auth *auth, struct slice token) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    digest_token(token, digest);
    return auth->required && memeql_sec(digest, auth->digest, sizeof digest) ? &auth->access : NULL;
}
