// One command's work on documents: its limits, its first error and the places that it finds.
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "types/document/container.h"

// Bounds the recursion of every function that walks a tree.
#define DOCUMENT_MAX_DEPTH 128
// In one text that a client sends.
#define DOCUMENT_MAX_VALUES 2000000

// Work is counted in steps and not in time, so that a request always gets the same answer.
#define DOCUMENT_MAX_STEPS ((size_t)64 << 20)
// What keeping one match or copying one value costs, which bounds the memory of a command.
#define DOCUMENT_STEPS_TO_KEEP 32
#define DOCUMENT_BYTES_PER_STEP 4

enum document_fault {
    DOCUMENT_FINE,
    DOCUMENT_MALFORMED, // the request is wrong, whatever the document holds
    DOCUMENT_MISSING,   // there is no such place
    DOCUMENT_CONFLICT,  // what is there does not allow it
    DOCUMENT_NOT_NUMBER,
    DOCUMENT_OVERFLOW,
    DOCUMENT_TOO_LARGE,
};

// Start with `{.arena = ...}`.
struct document_work {
    struct arena *arena;
    size_t steps;
    bool unlimited;  // in steps: replay must accept what was accepted once
    bool used_regex; // so another version of PCRE2 or of Unicode might give another result
    enum document_fault fault;
    const char *message;
    struct kept_value *kept;
};

// A place in a document, and what it holds.
struct document_node {
    struct document_value value;    // none if the place is vacant
    const struct document_node *up; // NULL for the root
    union {
        struct slice name; // in an object
        size_t index;      // in an array
    };
    uint32_t position; // of a member, if `is_located`
    uint16_t depth;    // the containers around it
    bool is_element, is_located;
};

static inline struct document_node document_member_node(const struct document_node *object,
                                                        struct slice name,
                                                        struct document_value value) {
    return (struct document_node){value, object, .name = name, .depth = object->depth + 1};
}

// Looks the member up, and notes where, so that a change need not look again.
static inline struct document_node document_find_member(const struct document_node *object,
                                                        struct slice name) {
    struct document_node node = document_member_node(object, name, NO_VALUE);
    node.is_located = document_is(object->value, DOCUMENT_OBJECT);
    if (node.is_located)
        node.position = (uint32_t)document_locate(object->value, name, &node.value);
    if (document_is(node.value, DOCUMENT_REMOVED))
        node.value = NO_VALUE;
    return node;
}

static inline struct document_node document_element_node(const struct document_node *array,
                                                         size_t index,
                                                         struct document_value value) {
    return (struct document_node){value, array, .index = index, .depth = array->depth + 1,
                                  .is_element = true};
}

// Returns false.
PRINTF_LIKE(3)
bool document_fail(struct document_work *work, enum document_fault fault, const char *format, ...);
bool document_fail_too_costly(struct document_work *work);

static inline bool document_spend(struct document_work *work, size_t steps) {
    work->steps += steps;
    return LIKELY((work->steps <= DOCUMENT_MAX_STEPS || work->unlimited) &&
                  (steps <= 1 || !memory_exhausted())) ||
           document_fail_too_costly(work);
}

// For bytes that are about to be added to a document.
static inline bool document_reserve(struct document_work *work, size_t bytes) {
    return bytes <= RUN_MAX_SIZE || memory_reserve(MEMORY_KEPT, bytes) ||
           document_fail_too_costly(work);
}

// Makes a value last until document_work_end. Takes the reference to a large container.
struct document_value document_keep(struct document_work *work, struct document_value value);
void document_work_end(struct document_work *work);
