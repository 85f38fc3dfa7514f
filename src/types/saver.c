#include "types/saver.h"

#include "base/memory.h"
#include "types/hash_table.h"

// Before-images are scratch memory: no key should be evicted because a snapshot is under way.

void *saver_new(size_t size, bool (*save_slice)(struct saver *), void (*free)(struct saver *)) {
    struct saver *saver = memory_alloc_zeroed(size);
    saver->save_slice = save_slice;
    saver->free = free;
    saver->scratch_limit = SIZE_MAX;
    return saver;
}

struct saver *saver_start(const struct value *value, struct slice prefix) {
    const struct value_class *class = value_class_of(value->type);
    struct saver *saver = class->start_saver ? class->start_saver(value) : NULL;
    if (!saver)
        return NULL;
    struct buffer head = saver->out;
    saver->out = (struct buffer){0};
    buffer_append(&saver->out, prefix);
    encode_unsigned(&saver->out, value->type);
    buffer_append(&saver->out, buffer_slice(&head));
    buffer_free(&head);
    saver->value = *value;
    return saver;
}

bool saver_advance(struct saver *saver) {
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    bool more = saver->save_slice(saver);
    memory_set_use(use);
    return more;
}

void saver_adopt(struct saver *saver, struct value value, size_t scratch_limit) {
    size_t room = scratch_limit - MIN(scratch_limit, memory_scratch());
    saver->value = value;
    saver->owns_value = true;
    saver->as_scratch = MIN(value_allocated(&value), room);
    memory_count_as_scratch((int64_t)saver->as_scratch);
}

void saver_free(struct saver *saver) {
    memory_count_as_scratch(-(int64_t)saver->as_scratch);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    if (saver->free)
        saver->free(saver);
    if (saver->images)
        hash_table_free(saver->images);
    memory_set_use(use);
    buffer_free(&saver->out);
    memory_free(saver);
}

bool saver_has_room(struct saver *saver, size_t bytes) {
    saver->gave_up |= memory_scratch() + bytes > saver->scratch_limit;
    return !saver->gave_up;
}

bool saver_keep(struct saver *saver, struct slice name, struct slice image) {
    if (saver_find(saver, name, NULL) || !saver_has_room(saver, name.len + image.len))
        return false;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    if (!saver->images)
        saver->images = hash_table_new(0, 0);
    hash_table_put(saver->images, (struct hash_field){name, image, NO_DEADLINE});
    memory_set_use(use);
    return true;
}

bool saver_find(const struct saver *saver, struct slice name, struct slice *image) {
    struct hash_field field;
    if (!saver->images || !hash_table_get(saver->images, name, &field))
        return false;
    if (image)
        *image = field.value;
    return true;
}
