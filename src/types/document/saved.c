#include "types/document/saved.h"

#include <math.h>

#include "base/utf8.h"
#include "types/document/builder.h"
#include "types/document/run_tree.h"
#include "types/document/work.h"

// These numbers are stored in files. Each value is its tag, then a number, bytes, or a count and
// that many children, each after its name if it has one.
enum tag {
    TAG_NULL = 0,
    TAG_FALSE = 1,
    TAG_TRUE = 2,
    TAG_INTEGER = 3,
    TAG_REAL = 4,
    TAG_STRING = 5,
    TAG_ARRAY = 6,
    TAG_OBJECT = 7,
};

// All of a value but a string's bytes and a container's children.
static void save_head(struct document_value value, struct buffer *out) {
    switch (document_type(value)) {
    case DOCUMENT_STRING:
        encode_unsigned(out, TAG_STRING);
        encode_unsigned(out, value.len);
        break;
    case DOCUMENT_INTEGER:
        encode_unsigned(out, TAG_INTEGER);
        encode_signed(out, document_integer(value));
        break;
    case DOCUMENT_REAL:
        encode_unsigned(out, TAG_REAL);
        encode_double(out, document_real(value));
        break;
    case DOCUMENT_BOOLEAN:
        encode_unsigned(out, document_is_true(value) ? TAG_TRUE : TAG_FALSE);
        break;
    case DOCUMENT_ARRAY:
    case DOCUMENT_OBJECT:
        encode_unsigned(out, document_is(value, DOCUMENT_ARRAY) ? TAG_ARRAY : TAG_OBJECT);
        encode_unsigned(out, document_child_count(value));
        break;
    default:
        encode_unsigned(out, TAG_NULL);
        break;
    }
}

static void save_value(struct document_value value, struct buffer *out) {
    save_head(value, out);
    if (document_is(value, DOCUMENT_STRING))
        buffer_append(out, document_string(value));
    if (!document_is_container(value))
        return;
    DOCUMENT_FOREACH(each, value) {
        if (each.item.name.data)
            encode_bytes(out, each.item.name);
        save_value(each.item.value, out);
    }
}

void document_save(const void *root, struct buffer *out) {
    save_value(document_root(root), out);
}

// Saving in slices

struct unsaved {
    struct document *block;
    size_t next_item; // of a run
};

// It has a reference to each block that it has yet to save, and to no others. So a write copies a
// block only if the saver has not passed it, and the old one is freed as soon as it has.
struct document_saver {
    struct saver saver;
    struct buffer stack; // of struct unsaved; the last comes next
    struct slice string; // the rest of one that has been begun
    struct document *string_block;
};

static void push(struct document_saver *self, struct document *block) {
    if (block)
        buffer_append(&self->stack, (struct slice){(const char *)&(struct unsaved){block},
                                                   sizeof(struct unsaved)});
}

static struct unsaved *top(const struct document_saver *self) {
    return (struct unsaved *)(self->stack.data + self->stack.len) - 1;
}

static struct document *pop(struct document_saver *self) {
    struct document *block = top(self)->block;
    self->stack.len -= sizeof(struct unsaved);
    return block;
}

static void begin_string(struct document_saver *self, struct document *block,
                         struct document_value string) {
    save_head(string, &self->saver.out);
    self->string = document_string(string);
    self->string_block = block_retain(block);
}

static void continue_string(struct document_saver *self) {
    struct slice piece = slice_head(self->string, SAVER_SLICE_BYTES);
    buffer_append(&self->saver.out, piece);
    self->string = slice_skip(self->string, piece.len);
    if (self->string.len == 0)
        block_release(self->string_block);
}

// Takes a large container out of the saver's own copy of its run, which would keep all of it alive.
static struct document *take_link(struct unsaved *unsaved, size_t index) {
    struct run run = run_open(block_bytes(block_own(&unsaved->block)));
    struct document_value link = run_item(&run, index).value;
    struct document *large = packed_link(link);
    *(char *)link.data = (char)PACKED_NULL;
    return large;
}

static void save_next_item(struct document_saver *self) {
    struct unsaved *unsaved = top(self);
    struct run run = run_open(block_bytes(unsaved->block));
    if (unsaved->next_item == run.count) {
        block_release(pop(self));
        return;
    }
    size_t index = unsaved->next_item++;
    struct document_item item = run_item(&run, index);
    if (item.name.data)
        encode_bytes(&self->saver.out, item.name);
    if (large_of(item.value))
        push(self, take_link(unsaved, index));
    else if (item.value.len > RUN_MAX_SIZE)
        begin_string(self, unsaved->block, item.value);
    else if (item.value.data)
        save_value(item.value, &self->saver.out);
}

static void open_block(struct document_saver *self, struct document *block) {
    if (block->kind == BLOCK_LARGE) {
        save_head(document_root(block), &self->saver.out);
        push(self, block_retain(((struct large *)block)->runs));
    } else {
        const struct branch *branch = block_contents(block);
        for (size_t i = block->children; i-- > 0;)
            push(self, block_retain(branch->children[i]));
    }
    block_release(block);
}

static bool save_slice(struct saver *saver) {
    struct document_saver *self = (struct document_saver *)saver;
    enum memory_use use = memory_set_use(MEMORY_KEPT);
    for (size_t i = 0; (self->string.len || self->stack.len) && !saver_slice_is_full(saver, i);
         i++) {
        if (self->string.len)
            continue_string(self);
        else if (top(self)->block->children)
            open_block(self, pop(self));
        else
            save_next_item(self);
    }
    memory_set_use(use);
    return self->string.len || self->stack.len;
}

static void free_saver(struct saver *saver) {
    struct document_saver *self = (struct document_saver *)saver;
    enum memory_use use = memory_set_use(MEMORY_KEPT);
    while (self->stack.len)
        block_release(pop(self));
    if (self->string.len)
        block_release(self->string_block);
    memory_set_use(use);
    buffer_free(&self->stack);
}

struct saver *document_start_saver(const struct value *value) {
    struct document_value root = document_root(value->document);
    if (!large_of(root) && root.len <= RUN_MAX_SIZE)
        return NULL;
    struct document_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    if (large_of(root))
        push(self, block_retain(value->document));
    else
        begin_string(self, value->document, root);
    return &self->saver;
}

// Loading

static struct document_value load_value(struct decoder *in, unsigned depth,
                                        struct document_builder *builder);

static struct slice load_text(struct decoder *in) {
    struct slice text = decode_bytes(in);
    if (!utf8_valid(text))
        decoder_fail(in);
    return in->failed ? SLICE("") : text;
}

static struct document_value load_container(struct decoder *in, bool is_object, unsigned depth,
                                            struct document_builder *builder) {
    struct document_builder space;
    struct buffer name_copy = {0};
    size_t count = decode_count(in);
    if (depth > DOCUMENT_MAX_DEPTH || count > LARGE_MAX_ITEMS)
        decoder_fail(in);
    builder_start(builder, is_object);
    for (size_t i = 0; i < count && !in->failed; i++) {
        struct slice name = is_object ? load_text(in) : SLICE("");
        if (name.len && in->is_disposable) { // its value may discard the input
            name_copy.len = 0;
            buffer_append(&name_copy, name);
            name = buffer_slice(&name_copy);
        }
        if (is_object && (slice_has(name, 0) || builder_has_member(builder, name)))
            decoder_fail(in);
        else
            builder_take(builder, name, load_value(in, depth, &space));
        decoder_discard(in);
    }
    buffer_free(&name_copy);
    return builder_finish(builder);
}

// The result is as from builder_finish, or borrows from the input.
static struct document_value load_value(struct decoder *in, unsigned depth,
                                        struct document_builder *builder) {
    uint64_t tag = decode_unsigned(in);
    switch (tag) {
    case TAG_NULL:
        return pack_constant(PACKED_NULL);
    case TAG_FALSE:
        return pack_constant(PACKED_FALSE);
    case TAG_TRUE:
        return pack_constant(PACKED_TRUE);
    case TAG_INTEGER:
        return pack_integer(decode_signed(in), builder->bytes);
    case TAG_REAL: {
        double number = decode_double(in);
        if (isfinite(number))
            return pack_real(number, builder->bytes);
        break;
    }
    case TAG_STRING:
        return pack_string(load_text(in));
    case TAG_ARRAY:
    case TAG_OBJECT:
        return load_container(in, tag == TAG_OBJECT, depth + 1, builder);
    default:
        break;
    }
    decoder_fail(in);
    return pack_constant(PACKED_NULL);
}

void *document_load(struct decoder *in) {
    struct document_builder space;
    struct document_value root = load_value(in, 0, &space);
    return packed_link(root) ?: document_hold(root);
}
