#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/digest.h"
#include "base/memory.h"
#include "containers/table.h"
#include "script/script.h"

#define MAX_SCRIPTS 10000
#define MAX_BYTES (64 * MIB)
// Scripts are working memory, so that a token which may only read cannot have data evicted.
#define SHARE_OF_SCRATCH 8

struct stored {
    struct script script;
    bool loaded;
    TAILQ_ENTRY(stored) by_use;
};

static struct slice name_of(const void *item) {
    return (struct slice){((const struct stored *)item)->script.name, SCRIPT_NAME_LEN};
}

static struct {
    pthread_mutex_t lock;
    struct table by_name;
    TAILQ_HEAD(, stored) by_use[2]; // indexed by `loaded`; the least recently used is first
    size_t bytes;
    _Alignas(64) _Atomic uint64_t version; // grows when a script comes, goes or gains a flag
} store = {.lock = PTHREAD_MUTEX_INITIALIZER, .version = 1};

// What this thread has found in the store, so that it need not take the lock again while the
// version stays the same. The order of use is then exact only as of the last change, which is
// enough: nothing is evicted without one.
static _Thread_local struct lookup {
    uint64_t version;
    unsigned flags;
    char name[SCRIPT_NAME_LEN];
} lookups[SCRIPT_SLOTS];

static const struct lookup *look_in_cache(const char *name) {
    const struct lookup *seen = &lookups[script_slot(name)];
    bool is_current = seen->version == atomic_load_explicit(&store.version, memory_order_acquire);
    return is_current && memcmp(seen->name, name, SCRIPT_NAME_LEN) == 0 ? seen : NULL;
}

__attribute__((constructor)) static void open_store(void) {
    table_init(&store.by_name, name_of);
    TAILQ_INIT(&store.by_use[false]);
    TAILQ_INIT(&store.by_use[true]);
}

void script_release(struct script *script) {
    enum memory_use before = memory_set_use(MEMORY_SCRATCH);
    blob_release(script->holder);
    memory_set_use(before);
}

static void evict_one(const struct stored *newest) {
    struct stored *oldest = TAILQ_FIRST(&store.by_use[false]);
    if (!oldest || oldest == newest)
        oldest = TAILQ_FIRST(&store.by_use[true]);
    TAILQ_REMOVE(&store.by_use[oldest->loaded], oldest, by_use);
    table_remove(&store.by_name, oldest, digest_keyed(name_of(oldest)));
    store.bytes -= oldest->script.text.len;
    script_release(&oldest->script);
    memory_free(oldest);
    store.version++;
}

static struct stored *use(const char *name, bool loaded) {
    struct slice key = {name, SCRIPT_NAME_LEN};
    struct stored *stored = table_find(&store.by_name, key, digest_keyed(key));
    if (stored && (TAILQ_NEXT(stored, by_use) || loaded)) {
        TAILQ_REMOVE(&store.by_use[stored->loaded], stored, by_use);
        stored->loaded |= loaded;
        TAILQ_INSERT_TAIL(&store.by_use[stored->loaded], stored, by_use);
    }
    return stored;
}

static void insert(const struct script *script, bool loaded) {
    struct stored *stored = memory_alloc(sizeof *stored);
    *stored = (struct stored){*script, loaded};
    enum memory_use before = memory_set_use(MEMORY_SCRATCH);
    stored->script.holder = blob_new(script->text);
    memory_set_use(before);
    stored->script.text = blob_slice(stored->script.holder);
    table_insert(&store.by_name, stored, digest_keyed(name_of(stored)));
    TAILQ_INSERT_TAIL(&store.by_use[loaded], stored, by_use);
    store.bytes += script->text.len;
    store.version++;
    size_t limit = MIN(MAX_BYTES, memory_guarded_limit(MEMORY_SCRATCH) / SHARE_OF_SCRATCH);
    while (table_size(&store.by_name) > (store.bytes > limit ? 1 : MAX_SCRIPTS))
        evict_one(stored);
}

void script_store_add(const struct script *script, bool loaded) {
    pthread_mutex_lock(&store.lock);
    if (!use(script->name, loaded))
        insert(script, loaded);
    pthread_mutex_unlock(&store.lock);
}

void script_store_require_all_stripes(const struct script *script) {
    pthread_mutex_lock(&store.lock);
    struct stored *stored = use(script->name, false);
    if (stored) {
        stored->script.flags |= SCRIPT_NEEDS_ALL_STRIPES;
        store.version++;
    }
    pthread_mutex_unlock(&store.lock);
}

RARE static const struct lookup *look_in_store(const char *name) {
    struct lookup *seen = NULL;
    pthread_mutex_lock(&store.lock);
    const struct stored *stored = use(name, false);
    if (stored) {
        seen = &lookups[script_slot(name)];
        *seen = (struct lookup){store.version, stored->script.flags};
        memcpy(seen->name, name, SCRIPT_NAME_LEN);
    }
    pthread_mutex_unlock(&store.lock);
    return seen;
}

// Lower-cases hexadecimal digits, and turns no other byte into such a digit.
static void copy_in_lower_case(char *to, const char *name) {
    for (size_t at = 0; at < SCRIPT_NAME_LEN; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, name + at, sizeof word);
        word |= (word & UINT64_C(0x4040404040404040)) >> 1;
        memcpy(to + at, &word, sizeof word);
    }
}

bool script_store_find(struct slice name, struct script *script) {
    if (name.len != SCRIPT_NAME_LEN)
        return false;
    *script = (struct script){0};
    copy_in_lower_case(script->name, name.data);
    const struct lookup *seen = look_in_cache(script->name) ?: look_in_store(script->name);
    script->flags = seen ? seen->flags : 0;
    return seen;
}

bool script_store_fetch(struct script *script) {
    pthread_mutex_lock(&store.lock);
    const struct stored *stored = use(script->name, false);
    if (stored) {
        *script = stored->script;
        blob_retain(script->holder);
    }
    pthread_mutex_unlock(&store.lock);
    return stored;
}

void script_store_clear(void) {
    pthread_mutex_lock(&store.lock);
    while (table_size(&store.by_name))
        evict_one(NULL);
    pthread_mutex_unlock(&store.lock);
}
