#include "api/backend/upstream/slot.h"

#include <pthread.h>

#include "base/number.h"

// CRC-16/XMODEM, a byte at a time.
static uint16_t checksum(struct slice bytes) {
    uint16_t crc = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned top = (crc >> 8) ^ (uint8_t)bytes.data[i];
        top ^= top >> 4;
        crc = (uint16_t)((unsigned)crc << 8 ^ top << 12 ^ top << 5 ^ top);
    }
    return crc;
}

int slot_of(struct slice key) {
    struct slice rest = key;
    slice_split(&rest, '{');
    struct slice tag = slice_split(&rest, '}');
    return checksum(rest.data && tag.len ? tag : key) % SLOT_COUNT;
}

static unsigned tags[SLOT_COUNT];

static void find_tags(void) {
    char digits[NUMBER_TEXT_MAX];
    for (unsigned number = 1, found = 0; found < SLOT_COUNT; number++) {
        unsigned *tag = &tags[slot_of(number_format_unsigned(number, digits))];
        found += !*tag;
        *tag = *tag ? *tag : number;
    }
}

unsigned slot_tag(int slot) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tags);
    return tags[slot];
}
