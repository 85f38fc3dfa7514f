#include "types/document/work.h"

struct kept_value {
    struct kept_value *next;
    struct document *block;
};

bool document_fail(struct document_work *work, enum document_fault fault, const char *format, ...) {
    if (work->fault)
        return false;
    va_list arguments;
    va_start(arguments, format);
    work->message = arena_vprintf(work->arena, format, arguments).data;
    va_end(arguments);
    work->fault = fault;
    return false;
}

bool document_fail_too_costly(struct document_work *work) {
    return document_fail(work, DOCUMENT_TOO_LARGE,
                         "that is too much work for one command; select or copy less at a time");
}

struct document_value document_keep(struct document_work *work, struct document_value value) {
    struct large *large = large_of(value);
    if (!large)
        return (struct document_value){arena_copy(work->arena, document_string(value)).data,
                                       value.len};
    struct kept_value *kept = ARENA_ARRAY(work->arena, struct kept_value, 1);
    *kept = (struct kept_value){work->kept, &large->header};
    work->kept = kept;
    return large_value(large);
}

void document_work_end(struct document_work *work) {
    for (; work->kept; work->kept = work->kept->next)
        block_release(work->kept->block);
}
