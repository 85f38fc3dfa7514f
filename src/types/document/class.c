// What the keyspace needs from a document.
#include "base/memory.h"
#include "types/document/container.h"
#include "types/document/defrag.h"
#include "types/document/saved.h"

// Enough to tell that a document is too large to free at once.
#define MOST_BLOCKS_COUNTED 1024

static void free_document(void *root) {
    block_release(root);
}

static size_t document_size(const void *root) {
    return document_child_count(document_root(root));
}

static size_t document_allocated(const void *root) {
    const struct large *large = large_of(document_root(root));
    return large ? large->bytes : memory_size(root);
}

static size_t document_blocks(const void *root) {
    return block_count_unshared(root, MOST_BLOCKS_COUNTED);
}

static const char *document_encoding(const void *root) {
    return large_of(document_root(root)) ? "tree" : "packed";
}

static const struct value_class document_class = {
    .info = {TYPE_JSON, "json", "ReJSON-RL", NULL},
    .outlives_items = true,
    .free = free_document,
    .size = document_size,
    .allocated = document_allocated,
    .encoding = document_encoding,
    .save = document_save,
    .load = document_load,
    .start_saver = document_start_saver,
    .blocks = document_blocks,
    .defrag = document_defrag,
};
REGISTER_VALUE_CLASS(document_class);
