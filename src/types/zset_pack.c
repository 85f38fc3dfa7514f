#include "types/zset_pack.h"

#include <assert.h>
#include <math.h>

#include "base/digest.h"
#include "base/memory.h"

#define WORD 8

static_assert(sizeof(struct zset_pack) >= WORD, "a score is read as the word that ends with it");

static size_t score_width(double score) {
    if (!(fabs(score) < 0x1p55) || score != (double)(int64_t)score)
        return WORD;
    return (size_t)(71 - __builtin_clrsbll((int64_t)score)) / 8;
}

static size_t entry_size(struct zset_entry entry) {
    return varint_size(entry.member.len) + 1 + entry.member.len + score_width(entry.score);
}

static char *write_entry(char *at, struct zset_entry entry) {
    size_t width = score_width(entry.score);
    uint64_t bits;
    if (width == WORD)
        memcpy(&bits, &entry.score, WORD);
    else
        bits = (uint64_t)(int64_t)entry.score;
    bits = htole64(bits);
    at = varint_write(at, entry.member.len);
    *at++ = (char)width;
    return mempcpy(slice_copy_to(at, entry.member), &bits, width);
}

// Returns the next entry. The compiler drops the half that a caller does not use.
static inline const char *read_entry(const char *at, struct zset_entry *entry) {
    uint64_t len, bits;
    at = varint_read(at, &len);
    size_t width = (uint8_t)*at++;
    entry->member = (struct slice){at, len};
    at += len + width;
    memcpy(&bits, at - WORD, WORD);
    bits = le64toh(bits);
    if (width == WORD)
        memcpy(&entry->score, &bits, WORD);
    else
        entry->score = (double)((int64_t)bits >> (8 * (WORD - width)));
    return at;
}

static const char *skip_entries(const char *at, size_t count) {
    struct zset_entry entry;
    while (count--)
        at = read_entry(at, &entry);
    return at;
}

// Names tend to share their beginnings, so the last byte rules out most of them.
static bool same_member(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || (a.data[a.len - 1] == b.data[a.len - 1] &&
                                             memcmp(a.data, b.data, a.len) == 0));
}

double zset_pack_find(const struct zset_pack *pack, struct slice member,
                      struct zset_pack_place *place) {
    const char *at = pack->bytes;
    for (size_t rank = 0; rank < pack->count; rank++) {
        struct zset_entry entry;
        const char *next = read_entry(at, &entry);
        if (same_member(entry.member, member)) {
            *place = (struct zset_pack_place){(size_t)(at - pack->bytes), rank};
            return entry.score;
        }
        at = next;
    }
    return NAN;
}

struct zset_pack_place zset_pack_seek(const struct zset_pack *pack, struct zset_entry bound,
                                      bool or_equal) {
    const char *at = pack->bytes;
    size_t rank = 0;
    for (; rank < pack->count; rank++) {
        struct zset_entry entry;
        const char *next = read_entry(at, &entry);
        if (zset_entry_compare(&entry, &bound) >= or_equal)
            break;
        at = next;
    }
    return (struct zset_pack_place){(size_t)(at - pack->bytes), rank};
}

struct zset_pack_place zset_pack_place_of(const struct zset_pack *pack, size_t rank) {
    return (struct zset_pack_place){(size_t)(skip_entries(pack->bytes, rank) - pack->bytes), rank};
}

void zset_pack_read(const struct zset_pack *pack, size_t first, size_t count,
                    struct zset_entry *entries) {
    const char *at = skip_entries(pack->bytes, first);
    for (size_t i = 0; i < count; i++)
        at = read_entry(at, &entries[i]);
}

struct zset_pack *zset_pack_build(const struct zset_entry *entries, size_t count) {
    size_t len = 0;
    for (size_t i = 0; i < count; i++)
        len += entry_size(entries[i]);
    struct zset_pack *pack = memory_alloc(sizeof *pack + len);
    *pack = (struct zset_pack){.len = (uint32_t)len};

    uint64_t seen[64] = {0}; // a bit for each hash, which spares nearly every search for a repeat
    for (char *at = pack->bytes; pack->count < count; pack->count++) {
        struct zset_entry entry = entries[pack->count];
        uint64_t hash = digest_keyed(entry.member);
        uint64_t *word = &seen[hash % COUNT_OF(seen)], bit = (uint64_t)1 << (hash >> 58);
        struct zset_pack_place place;
        if ((*word & bit) && !isnan(zset_pack_find(pack, entry.member, &place))) {
            memory_free(pack);
            return NULL;
        }
        *word |= bit;
        at = write_entry(at, entry);
    }
    return pack;
}

struct zset_pack *zset_pack_add(struct zset_pack *pack, struct zset_entry entry) {
    size_t offset = zset_pack_seek(pack, entry, false).offset, size = entry_size(entry);
    if (memory_size(pack) < sizeof *pack + pack->len + size)
        pack = memory_resize(pack, sizeof *pack + pack->len + size);
    memmove(pack->bytes + offset + size, pack->bytes + offset, pack->len - offset);
    write_entry(pack->bytes + offset, entry);
    pack->len += size;
    pack->count++;
    return pack;
}

static void cut(struct zset_pack *pack, struct zset_pack_place first, size_t count) {
    char *start = pack->bytes + first.offset;
    size_t size = (size_t)(skip_entries(start, count) - start);
    pack->len -= size;
    pack->count -= count;
    memmove(start, start + size, pack->len - first.offset);
}

struct zset_pack *zset_pack_move(struct zset_pack *pack, struct zset_pack_place from,
                                 struct zset_entry entry) {
    cut(pack, from, 1);
    return zset_pack_add(pack, entry);
}

struct zset_pack *zset_pack_remove(struct zset_pack *pack, struct zset_pack_place first,
                                   size_t count) {
    cut(pack, first, count);
    return memory_resize(pack, sizeof *pack + pack->len);
}
