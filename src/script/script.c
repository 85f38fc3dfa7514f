#include "script/script.h"

#include "base/utf8.h"

// The script's first line if it starts with #!, or else an empty slice.
static struct slice shebang(struct slice text) {
    return slice_starts_with(text, SLICE("#!")) ? slice_split(&text, '\n') : SLICE("");
}

struct slice script_code(struct slice text) {
    text = utf8_skip_mark(text);
    return slice_skip(text, shebang(text).len);
}

static bool add_flag(struct slice word, unsigned *flags) {
    // Flags with no value here are accepted and ignored.
    static const struct {
        const char *name;
        unsigned value;
    } known[] = {{"no-writes", SCRIPT_NO_WRITES},
                 {"allow-key-locking", SCRIPT_KEY_LOCKING},
                 {"allow-oom"},
                 {"allow-stale"},
                 {"no-cluster"},
                 {"allow-cross-slot-keys"},
                 {""}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (slice_equal(word, slice_of(known[i].name))) {
            *flags |= known[i].value;
            return true;
        }
    }
    return false;
}

const char *script_parse_flags(struct slice text, unsigned *flags, struct slice *word) {
    const struct slice option = SLICE("flags=");
    struct slice line = shebang(utf8_skip_mark(text));
    *flags = 0;
    if (line.len == 0)
        return NULL;
    line.len -= line.data[line.len - 1] == '\r';
    *word = slice_split(&line, ' ');
    if (!slice_equal(*word, SLICE("#!lua")))
        return "ERR Unexpected engine in script shebang";
    while (line.data) {
        *word = slice_split(&line, ' ');
        if (word->len == 0)
            continue;
        if (!slice_starts_with(*word, option))
            return "ERR Unknown lua shebang option";
        for (struct slice list = slice_skip(*word, option.len); list.data;) {
            *word = slice_split(&list, ',');
            if (!add_flag(*word, flags))
                return "ERR Unexpected flag in script shebang";
        }
    }
    return NULL;
}
