// Makes an array or an object from its children, in order.
#pragma once

#include "types/document/large.h"

struct document_builder {
    struct large *large; // once there is more than one run
    bool is_object, has_links;
    // The run that is being filled. Its header is written last, in front of the items.
    size_t count, size;
    uint16_t starts[RUN_MAX_ITEMS];
    char bytes[RUN_MAX_SIZE];
};

void builder_start(struct document_builder *builder, bool is_object);
// Takes the reference to a large container. An element's name is ignored.
void builder_take(struct document_builder *builder, struct slice name, struct document_value value);
bool builder_has_member(const struct document_builder *builder, struct slice name);
// The value may lie in the builder. If it is large, the caller must release it.
struct document_value builder_finish(struct document_builder *builder);
