#include "base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

static unsigned char secret[XXH3_SECRET_DEFAULT_SIZE];

__attribute__((constructor)) static void draw_secret(void) {
    random_from_system(secret, sizeof secret);
}

uint64_t digest_keyed(struct slice bytes) {
    return XXH3_64bits_withSecret(bytes.data, bytes.len, secret, sizeof secret);
}

uint64_t digest_stable(struct slice bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.len, seed);
}
