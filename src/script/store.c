#include <pthread.h>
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
} store = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
    size_t most = MIN(MAX_BYTES, memory_guarded_limit(MEMORY_SCRATCH) / SHARE_OF_SCRATCH);
    while (table_size(&store.by_name) > (store.bytes > most ? 1 : MAX_SCRIPTS))
        evict_one(stored);
}

void script_store_add(const struct script *script, bool loaded) {
    pthread_mutex_lock(&store.lock);
    if (!use(script->name, loaded))
        insert(script, loaded);
    pthread_mutex_unlock(&store.lock);
}

bool script_store_find(struct slice name, struct script *script) {
    if (name.len != SCRIPT_NAME_LEN)
        return false;
    *script = (struct script){0};
    for (size_t i = 0; i < SCRIPT_NAME_LEN; i++) {
        char digit = name.data[i];
        script->name[i] = (char)(digit >= 'A' && digit <= 'F' ? digit | 0x20 : digit);
    }
    pthread_mutex_lock(&store.lock);
    const struct stored *stored = use(script->name, false);
    if (stored)
        script->flags = stored->script.flags;
    pthread_mutex_unlock(&store.lock);
    return stored;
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
