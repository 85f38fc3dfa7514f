#include "types/document/pointer.h"

#include "base/number.h"

#define LONGEST_ECHO 200
#define ECHO(text) SLICE_ARGS(slice_head(text, LONGEST_ECHO))

bool document_pointer_check(struct document_work *work, struct slice pointer) {
    if (pointer.len && pointer.data[0] != '/')
        return document_fail(work, DOCUMENT_MALFORMED,
                             "the pointer \"%.*s\" must begin with a slash, as in /items/0/name",
                             ECHO(pointer));
    for (size_t i = 0; i < pointer.len; i++) {
        char next = i + 1 < pointer.len ? pointer.data[i + 1] : '\0';
        if (pointer.data[i] == '~' && next != '0' && next != '1')
            return document_fail(work, DOCUMENT_MALFORMED,
                                 "the pointer \"%.*s\" has a lone ~; write ~ as ~0 and / as ~1",
                                 ECHO(pointer));
    }
    return true;
}

static struct slice unescape(struct slice token, struct arena *arena) {
    if (!slice_has(token, '~'))
        return token;
    char *name = arena_alloc(arena, token.len);
    size_t len = 0;
    for (size_t i = 0; i < token.len; i++) {
        char byte = token.data[i];
        name[len++] = byte == '~' && token.data[++i] == '1' ? '/' : byte;
    }
    return (struct slice){name, len};
}

// `walked` is the pointer to `up`. Returns NULL after a fault.
static struct document_node *step_down(struct document_work *work, struct document_node *up,
                                       struct slice walked, struct slice token) {
    struct document_node *node = ARENA_ARRAY(work->arena, struct document_node, 1);
    if (document_is(up->value, DOCUMENT_OBJECT)) {
        *node = document_find_member(up, unescape(token, work->arena));
        return node;
    }
    if (!document_is(up->value, DOCUMENT_ARRAY)) {
        document_fail(work, DOCUMENT_MISSING, "the %s at \"%.*s\" has no parts",
                      document_type_name(up->value), ECHO(walked));
        return NULL;
    }
    int64_t size = (int64_t)document_child_count(up->value), index = size;
    if (!slice_equal(token, SLICE("-")) &&
        (!number_parse_integer(token, &index) || index < 0 || index > size)) {
        document_fail(work, DOCUMENT_MISSING,
                      "the array at \"%.*s\" has no element \"%.*s\"; its size is %lld",
                      ECHO(walked), ECHO(token), (long long)size);
        return NULL;
    }
    *node = document_element_node(up, (size_t)index, document_element(up->value, (size_t)index));
    return node;
}

static bool check_filled(struct document_work *work, const struct document_node *node,
                         struct slice pointer) {
    if (node->value.data)
        return true;
    if (!node->up)
        return document_fail(work, DOCUMENT_MISSING, "there is no such document");
    return document_fail(work, DOCUMENT_MISSING, "there is nothing at \"%.*s\"", ECHO(pointer));
}

struct document_node *document_pointer_place(struct document_work *work, struct document_value root,
                                             struct slice pointer) {
    if (!document_pointer_check(work, pointer))
        return NULL;
    struct document_node *node = ARENA_NEW(work->arena, struct document_node);
    node->value = root;
    struct slice rest = pointer;
    slice_split(&rest, '/');
    while (node && rest.data) {
        struct slice walked = slice_head(pointer, pointer.len - rest.len - 1);
        if (!check_filled(work, node, walked) || !document_spend(work, DOCUMENT_STEPS_TO_KEEP / 4))
            return NULL;
        node = step_down(work, node, walked, slice_split(&rest, '/'));
    }
    return node;
}

struct document_node *document_pointer_find(struct document_work *work, struct document_value root,
                                            struct slice pointer) {
    struct document_node *node = document_pointer_place(work, root, pointer);
    return node && check_filled(work, node, pointer) ? node : NULL;
}
