// What a command is about to do with one member of a collection, or one field of a hash. It serves
// only to prefetch, so a wrong one costs time and changes nothing.
#pragma once

#include "base/slice.h"

// The most commands that are prefetched for together.
#define PREFETCH_WINDOW 32

enum member_access {
    MEMBER_NONE,
    MEMBER_FIND,      // the argument after the key names it
    MEMBER_RANK,      // the same, and its place in a sorted set is needed
    MEMBER_SET_SCORE, // the last two arguments are a score and its name
    MEMBER_ADD_SCORE,
};

struct member_use {
    enum member_access access;
    struct slice name;
    double score;
};
