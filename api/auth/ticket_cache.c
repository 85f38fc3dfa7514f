#include "api/auth/ticket_cache.h"

#include <pthread.h>

#include "base/digest.h"
#include "base/memory.h"

#define SLOTS 8192
#define MAX_BYTES (4 * MIB)

struct entry {
    struct arena arena; // holds the entry itself too
    uint64_t hash;
    struct ticket_query verified;
    const struct access *access;
};

struct ticket_cache {
    pthread_mutex_t lock;
    size_t bytes;
    size_t next_victim;
    struct entry *slots[SLOTS]; // a ticket has one place, and takes it from any other
};

static void copy_globs(struct globs *globs, struct arena *arena) {
    struct slice *items = ARENA_ARRAY(arena, struct slice, globs->count);
    for (size_t i = 0; i < globs->count; i++)
        items[i] = arena_copy(arena, globs->items[i]);
    globs->items = items;
}

static const struct access *copy_access(const struct access *access, struct arena *arena) {
    struct ticket *ticket = arena_alloc(arena, sizeof *ticket);
    *ticket = *access->ticket;
    copy_globs(&ticket->read, arena);
    copy_globs(&ticket->append, arena);
    copy_globs(&ticket->write, arena);
    if (ticket->subject.data)
        ticket->subject = arena_copy(arena, ticket->subject);
    struct access *copy = memcpy(arena_alloc(arena, sizeof *copy), access, sizeof *copy);
    copy->ticket = ticket;
    return copy;
}

static void clear_slot(struct ticket_cache *cache, size_t slot) {
    if (!cache->slots[slot])
        return;
    struct arena arena = cache->slots[slot]->arena;
    cache->slots[slot] = NULL;
    cache->bytes -= arena_allocated(&arena);
    arena_free(&arena);
}

void ticket_cache_add(struct ticket_cache *cache, struct ticket_query query,
                      const struct access *access) {
    struct arena arena = {0};
    struct entry *entry = arena_alloc(&arena, sizeof *entry);
    query.text = arena_copy(&arena, query.text);
    access = copy_access(access, &arena);
    *entry = (struct entry){arena, digest_keyed(query.text), query, access};

    pthread_mutex_lock(&cache->lock);
    clear_slot(cache, entry->hash % SLOTS);
    cache->slots[entry->hash % SLOTS] = entry;
    cache->bytes += arena_allocated(&arena);
    while (cache->bytes > MAX_BYTES)
        clear_slot(cache, cache->next_victim++ % SLOTS);
    pthread_mutex_unlock(&cache->lock);
}

// The hash is keyed, so the time that this takes says nothing about another ticket's text. A clock
// that has gone back may be before the ticket's "nbf".
static bool answers(const struct entry *entry, uint64_t hash, struct ticket_query query) {
    return entry && entry->hash == hash && slice_equal(entry->verified.text, query.text) &&
           entry->verified.tokens == query.tokens && entry->verified.now <= query.now &&
           query.now < entry->access->ticket->expires;
}

const struct access *ticket_cache_find(struct ticket_cache *cache, struct ticket_query query,
                                       struct arena *arena) {
    uint64_t hash = digest_keyed(query.text);
    pthread_mutex_lock(&cache->lock);
    const struct entry *entry = cache->slots[hash % SLOTS];
    const struct access *access =
        answers(entry, hash, query) ? copy_access(entry->access, arena) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return access;
}

struct ticket_cache *ticket_cache_new(void) {
    struct ticket_cache *cache = memory_resize_scratch(NULL, sizeof *cache);
    memset(cache, 0, sizeof *cache);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void ticket_cache_free(struct ticket_cache *cache) {
    for (size_t slot = 0; slot < SLOTS; slot++)
        clear_slot(cache, slot);
    memory_free_scratch(cache);
}
