// Reads tokens and their permissions from the configuration.
#pragma once

#include "base/notice.h"
#include "protocol/access.h"

struct token {
    struct access access;
    struct slice secret;
    const char *name; // NULL for STRUCTD_TOKEN. After a reload, token_slot has the current one.
};

// These allocate from the arena, and never quote a secret in a failure.

bool token_for_admin(const char *secret, struct arena *arena, struct token *token,
                     struct failure *failure);
// From a JSON array of {"token","role","keys"}. Leaves room in `*tokens` for one more.
bool tokens_read(const char *path, struct arena *arena, struct token **tokens, size_t *count,
                 struct failure *failure);

bool token_grants_the_same(const struct token *a, const struct token *b);
