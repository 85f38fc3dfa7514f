// A script's text, and the process's store of those that clients have sent. The store belongs to no
// engine, because a command's keys are found, from the script's flags, before any engine sees it.
#pragma once

#include "base/arena.h"
#include "base/blob.h"
#include "base/digest.h"

#define SCRIPT_NAME_LEN DIGEST_SHA1_LEN

enum script_flag {
    SCRIPT_NO_WRITES = 1 << 0,
    SCRIPT_KEY_LOCKING = 1 << 1,       // it may touch only the keys that it declares
    SCRIPT_NEEDS_ALL_STRIPES = 1 << 2, // not from its text: a run went beyond its KEYS
};

struct script {
    char name[SCRIPT_NAME_LEN + 1]; // the SHA-1 of the exact text, in lower-case hexadecimal
    unsigned flags;
    struct slice text;
    struct blob *holder; // a reference that keeps `text` alive, if it came from the store
};

// A place for the script in a small cache.
#define SCRIPT_SLOTS 128
static inline size_t script_slot(const char *name) {
    return (((size_t)name[0] * 31 + (size_t)name[1]) * 31 + (size_t)name[2]) % SCRIPT_SLOTS;
}

// Reads a first line like "#!lua flags=a,b". Returns NULL, or Redis's error, which is followed by
// the word at fault.
const char *script_parse_flags(struct slice text, unsigned *flags, struct slice *word);
// The text without that line, but with its line break.
struct slice script_code(struct slice text);

// These may be called from any thread. A name may be in either case.

// The store is bounded. When it is full, the least recently used of the scripts that only EVAL sent
// go first, and then those `loaded` with SCRIPT LOAD.
void script_store_add(const struct script *script, bool loaded);
// Sets SCRIPT_NEEDS_ALL_STRIPES, for as long as the script stays in the store.
void script_store_require_all_stripes(const struct script *script);
// Fills in the name and the flags.
bool script_store_find(struct slice name, struct script *script);
// Fills in the text too.
bool script_store_fetch(struct script *script);
// Lets go of the text of a script that script_store_fetch has filled in.
void script_release(struct script *script);
void script_store_clear(void);
