#include "types/document/builder.h"

#define ITEMS_AT RUN_HEADER_SIZE(RUN_MAX_ITEMS)

void builder_start(struct document_builder *builder, bool is_object) {
    builder->large = NULL;
    builder->is_object = is_object;
    builder->has_links = false;
    builder->count = builder->size = 0;
}

static struct document_value finish_run(struct document_builder *builder) {
    size_t header = RUN_HEADER_SIZE(builder->count);
    char *run = builder->bytes + ITEMS_AT - header;
    run[0] = (char)(builder->is_object ? PACKED_OBJECT : PACKED_ARRAY);
    run[1] = (char)builder->count;
    memcpy(run + 2, builder->starts + 1, header - 2);
    return (struct document_value){run, header + builder->size};
}

static void flush(struct document_builder *builder) {
    if (!builder->large)
        builder->large = large_new(builder->is_object);
    if (builder->count == 0)
        return;
    struct document_value bytes = finish_run(builder);
    large_append_run(builder->large, bytes, builder->has_links);
    struct run run = run_open(bytes);
    for (size_t i = 0; builder->has_links && i < run.count; i++)
        block_release(packed_link(run_item(&run, i).value));
    builder->has_links = false;
    builder->count = builder->size = 0;
}

void builder_take(struct document_builder *builder, struct slice name,
                  struct document_value value) {
    struct document_item item = {.value = value};
    if (builder->is_object)
        item.name = name.len ? name : SLICE("");
    size_t size = item_size(&item);
    if (builder->count == RUN_MAX_ITEMS || builder->size + size > RUN_MAX_BYTES)
        flush(builder);
    if (size > RUN_MAX_BYTES) {
        large_splice(builder->large, (struct splice){builder->large->end, 0, &item});
        block_release(packed_link(value));
        return;
    }
    builder->has_links |= packed_link(value) != NULL;
    builder->starts[builder->count++] = (uint16_t)builder->size;
    item_write(builder->bytes + ITEMS_AT + builder->size, &item);
    builder->size += size;
}

bool builder_has_member(const struct document_builder *builder, struct slice name) {
    struct run run = {(const char *)(builder->starts + 1), builder->bytes + ITEMS_AT,
                      builder->count, builder->size, true};
    return run_find(&run, name) < run.count ||
           (builder->large &&
            large_find(builder->large, name, &(struct document_value){0}) != NO_POSITION);
}

struct document_value builder_finish(struct document_builder *builder) {
    if (!builder->large && !builder->has_links)
        return finish_run(builder);
    flush(builder);
    return large_value(builder->large);
}
