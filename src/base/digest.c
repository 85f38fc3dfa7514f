#include "base/digest.h"

#include <nettle/base16.h>
#include <nettle/sha1.h>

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

void digest_sha1(struct slice bytes, char digits[static DIGEST_SHA1_LEN + 1]) {
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    sha1_init(&hash);
    sha1_update(&hash, bytes.len, (const uint8_t *)bytes.data);
    sha1_digest(&hash, sizeof digest, digest);
    base16_encode_update(digits, sizeof digest, digest);
    digits[DIGEST_SHA1_LEN] = '\0';
}
