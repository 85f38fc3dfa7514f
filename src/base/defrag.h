// Moves blocks out of pages that are partly free, so that whole pages empty and go back to the
// system. Only a block's owner knows what points at it, so owners pass their blocks through here.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The most blocks that an owner should look at in one step, while its stripe is locked.
#define DEFRAG_STEP_BLOCKS 64

// Whether the block's page has enough free room to be worth emptying. Under a sanitizer it always
// has, which shows up any pointer that a move leaves behind.
bool defrag_is_due(const void *block);
// Returns the block, or a copy of the same size that has replaced it. It may be NULL.
void *defrag_block(void *block);
// For a structure that is easier to copy than to move: `free_all` frees the original. A thread's
// cache would hand the same places to the next copy, so these blocks go straight to their pages.
void defrag_discard(void (*free_all)(void *context), void *context, size_t bytes);

// Resident bytes that hold nothing.
struct defrag_waste {
    size_t gaps;  // between blocks, in pages that are in use
    size_t dirty; // in empty pages that the allocator has yet to give back
};

// Takes some tens of microseconds.
struct defrag_waste defrag_measure(void);
// Gives back the dirty pages now.
void defrag_purge(void);

// The bytes of all the blocks that this thread has passed through here.
struct defrag_totals {
    size_t seen, moved;
};

struct defrag_totals defrag_totals(void);
