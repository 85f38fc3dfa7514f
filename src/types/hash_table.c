// Each field is one block. A field with a deadline also stores its index in the heap of deadlines:
//
//     | 2 * name length + timed | name | value length | value | heap index, if timed |
#include "types/hash_table.h"

#include "base/digest.h"
#include "base/memory.h"
#include "containers/table.h"

struct timer {
    int64_t deadline;
    char *item;
};

struct hash_table {
    uint8_t label;
    uint32_t timer_count;
    struct timer *timers; // a binary heap, earliest first
    struct table fields;
};

static struct slice name_of(const void *item) {
    uint64_t header;
    const char *name = varint_read(item, &header);
    return (struct slice){name, header / 2};
}

static struct slice value_of(const char *item) {
    struct slice name = name_of(item);
    uint64_t len;
    const char *value = varint_read(name.data + name.len, &len);
    return (struct slice){value, len};
}

static bool is_timed(const char *item) {
    return *item & 1;
}

static char *heap_index_field(const char *item) {
    struct slice value = value_of(item);
    return (char *)value.data + value.len;
}

static uint32_t heap_index_of(const char *item) {
    uint32_t place;
    memcpy(&place, heap_index_field(item), sizeof place);
    return place;
}

static struct hash_field field_of(const struct hash_table *hash, const char *item) {
    int64_t deadline = is_timed(item) ? hash->timers[heap_index_of(item)].deadline : NO_DEADLINE;
    return (struct hash_field){name_of(item), value_of(item), deadline};
}

static void put_timer(struct hash_table *hash, uint32_t place, struct timer timer) {
    hash->timers[place] = timer;
    memcpy(heap_index_field(timer.item), &place, sizeof place);
}

// Puts the timer where it belongs, starting from a vacant place.
static void sift(struct hash_table *hash, size_t place, struct timer timer) {
    struct timer *timers = hash->timers;
    for (; place && timers[(place - 1) / 2].deadline > timer.deadline; place = (place - 1) / 2)
        put_timer(hash, place, timers[(place - 1) / 2]);
    for (size_t child; (child = 2 * place + 1) < hash->timer_count; place = child) {
        if (child + 1 < hash->timer_count && timers[child + 1].deadline < timers[child].deadline)
            child++;
        if (timers[child].deadline >= timer.deadline)
            break;
        put_timer(hash, place, timers[child]);
    }
    put_timer(hash, place, timer);
}

static void fit_timers(struct hash_table *hash) {
    size_t needed = hash->timer_count * sizeof(struct timer), held = memory_size(hash->timers);
    if (needed > held || needed < held / 4)
        hash->timers = memory_resize(hash->timers, needed + needed / 2);
}

static void add_timer(struct hash_table *hash, struct timer timer) {
    hash->timer_count++;
    fit_timers(hash);
    sift(hash, hash->timer_count - 1, timer);
}

static void remove_timer(struct hash_table *hash, uint32_t place) {
    if (place < --hash->timer_count)
        sift(hash, place, hash->timers[hash->timer_count]);
    fit_timers(hash);
}

static char *item_new(struct hash_field field) {
    bool timed = field.deadline != NO_DEADLINE;
    uint64_t header = 2 * field.name.len + timed;
    char *item =
        memory_alloc_tight(varint_size(header) + field.name.len + varint_size(field.value.len) +
                           field.value.len + (timed ? sizeof(uint32_t) : 0));
    char *end = slice_copy_to(varint_write(item, header), field.name);
    slice_copy_to(varint_write(end, field.value.len), field.value);
    return item;
}

struct hash_table *hash_table_new(uint8_t label, size_t count) {
    struct hash_table *hash = memory_alloc(sizeof *hash);
    *hash = (struct hash_table){label};
    table_init(&hash->fields, name_of);
    table_reserve(&hash->fields, count);
    return hash;
}

void hash_table_free(struct hash_table *hash) {
    table_free(&hash->fields, memory_free);
    memory_free(hash->timers);
    memory_free(hash);
}

size_t hash_table_size(const struct hash_table *hash) {
    return table_size(&hash->fields);
}

size_t hash_table_allocated(const struct hash_table *hash) {
    return memory_size(hash) + memory_size(hash->timers) + table_allocated(&hash->fields) +
           table_items_allocated(&hash->fields);
}

bool hash_table_get(const struct hash_table *hash, struct slice name, struct hash_field *field) {
    const char *item = table_find(&hash->fields, name, digest_keyed(name));
    if (item)
        *field = field_of(hash, item);
    return item;
}

static void remove_item(struct hash_table *hash, char *item, uint64_t digest) {
    if (is_timed(item))
        remove_timer(hash, heap_index_of(item));
    table_remove(&hash->fields, item, digest);
    memory_free(item);
}

bool hash_table_remove(struct hash_table *hash, struct slice name) {
    uint64_t digest = digest_keyed(name);
    char *item = table_find(&hash->fields, name, digest);
    if (!item)
        return false;
    remove_item(hash, item, digest);
    return true;
}

// False if the field does not fit the item exactly.
static bool overwrite(struct hash_table *hash, char *item, struct hash_field field) {
    struct slice value = value_of(item);
    if (value.len != field.value.len || is_timed(item) != (field.deadline != NO_DEADLINE))
        return false;
    if (value.data != field.value.data)
        slice_copy_to((char *)value.data, field.value);
    if (is_timed(item))
        sift(hash, heap_index_of(item), (struct timer){field.deadline, item});
    return true;
}

bool hash_table_put(struct hash_table *hash, struct hash_field field) {
    uint64_t digest = digest_keyed(field.name);
    char *old = table_find(&hash->fields, field.name, digest);
    if (field.deadline == HASH_KEEP_DEADLINE)
        field.deadline = old ? field_of(hash, old).deadline : NO_DEADLINE;
    if (old && overwrite(hash, old, field))
        return false;
    char *item = item_new(field);
    if (old && is_timed(old))
        remove_timer(hash, heap_index_of(old));
    if (is_timed(item))
        add_timer(hash, (struct timer){field.deadline, item});
    if (!old) {
        table_insert(&hash->fields, item, digest);
        return true;
    }
    table_replace(&hash->fields, old, item, digest);
    memory_free(old);
    return false;
}

struct hash_field hash_table_random(const struct hash_table *hash, struct random *random) {
    return field_of(hash, table_random(&hash->fields, random));
}

struct visit {
    const struct hash_table *hash;
    hash_visitor *visit;
    void *context;
};

static void visit_item(void *context, void *item) {
    const struct visit *visit = context;
    struct hash_field field = field_of(visit->hash, item);
    visit->visit(visit->context, &field);
}

void hash_table_each(const struct hash_table *hash, hash_visitor *visit, void *context) {
    struct table_iterator iterator = {&hash->fields};
    for (void *item; (item = table_next(&iterator));)
        visit_item(&(struct visit){hash, visit, context}, item);
}

uint64_t hash_table_scan(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                         void *context) {
    return table_scan(&hash->fields, cursor, visit_item, &(struct visit){hash, visit, context});
}

int64_t hash_table_next_deadline(const struct hash_table *hash) {
    return hash->timer_count ? hash->timers[0].deadline : NO_DEADLINE;
}

void hash_table_expire(struct hash_table *hash, int64_t now, size_t limit) {
    for (; limit && hash_table_next_deadline(hash) < now; limit--) {
        char *item = hash->timers[0].item;
        remove_item(hash, item, digest_keyed(name_of(item)));
    }
}
