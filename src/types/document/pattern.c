#include "types/document/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "base/memory.h"

#define BACKTRACKING_KIB (64 * 1024)
#define STEPS_TO_COMPILE 256
#define STEPS_PER_ITEM 4

struct pattern {
    struct document_work *work;
    pcre2_code *code; // NULL if it is not valid
    pcre2_match_context *context;
    pcre2_match_data *match;
    size_t position; // in the text, at the last callout
};

static bool is_one_of(char byte, const char *set) {
    return byte && strchr(set, byte);
}

// Rewrites an I-Regexp for PCRE2, and refuses what only PCRE2 would understand. PCRE2 finds the
// remaining faults, such as brackets that do not pair.
static bool translate(struct slice source, struct buffer *out) {
    bool in_class = false, after_quantifier = false;
    for (size_t i = 0; i < source.len; i++) {
        char byte = source.data[i], next = i + 1 < source.len ? source.data[i + 1] : '\0';
        struct slice piece = {source.data + i, 1};
        bool quantifier = !in_class && is_one_of(byte, "*+?}");
        if (byte == '\\') {
            if (!is_one_of(next, "()*+-.?[\\]^{|}nrtpP"))
                return false;
            const char *close = memchr(piece.data, '}', source.len - i);
            if (is_one_of(next, "pP") && !close)
                return false;
            piece.len = is_one_of(next, "pP") ? (size_t)(close - piece.data) + 1 : 2;
            i += piece.len - 1;
        } else if (byte == '[' || byte == ']') {
            if (in_class == (byte == '['))
                return false;
            in_class = !in_class;
        } else if ((quantifier && after_quantifier) ||
                   (!in_class && byte == '(' && is_one_of(next, "*?"))) {
            return false;
        } else if (!in_class && byte == '.') {
            piece = SLICE("[^\\n\\r]");
        }
        after_quantifier = quantifier;
        buffer_append(out, piece);
    }
    return true;
}

// PCRE2's own limit is for one match and does not say how much was used, so we count: it calls
// this before each item of the pattern.
static int charge(pcre2_callout_block *block, void *context) {
    struct pattern *pattern = context;
    size_t from = pattern->position, to = block->current_position;
    pattern->position = to;
    size_t steps = STEPS_PER_ITEM + (to > from ? to - from : 0) / DOCUMENT_BYTES_PER_STEP;
    return document_spend(pattern->work, steps) ? 0 : PCRE2_ERROR_CALLOUT;
}

static void *allocate(size_t size, void *unused) {
    return memory_alloc(size);
}

static void release(void *block, void *unused) {
    memory_free(block);
}

static void compile(struct pattern *pattern, struct slice source, uint32_t options) {
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = pcre2_compile_context_create(memory);
    int error;
    size_t offset, size = 0;
    options |= PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)source.data, source.len, options, &error, &offset, context);
    if (pattern->code) {
        pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &size);
        pattern->match = pcre2_match_data_create(1, memory);
        pattern->context = pcre2_match_context_create(memory);
        pcre2_set_heap_limit(pattern->context, BACKTRACKING_KIB);
        pcre2_set_match_limit(pattern->context, DOCUMENT_MAX_STEPS);
        pcre2_set_callout(pattern->context, charge, pattern);
    } else if (error == PCRE2_ERROR_PATTERN_TOO_LARGE || error == PCRE2_ERROR_QUANTIFIER_TOO_BIG) {
        document_fail(pattern->work, DOCUMENT_TOO_LARGE, "the regular expression is too large");
    }
    document_spend(pattern->work, size);
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
}

struct pattern *pattern_new(struct document_work *work, struct slice source, enum pattern_use use) {
    struct pattern *pattern = memory_alloc_zeroed(sizeof *pattern);
    pattern->work = work;
    work->used_regex = true;
    if (!document_spend(work, STEPS_TO_COMPILE + source.len * STEPS_PER_ITEM))
        return pattern;
    struct buffer translated = {0};
    uint32_t anchors = use == PATTERN_MATCH ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0;
    if (use == PATTERN_NATIVE)
        compile(pattern, source, 0);
    else if (translate(source, &translated))
        compile(pattern, buffer_slice(&translated), PCRE2_NO_AUTO_CAPTURE | anchors);
    buffer_free(&translated);
    return pattern;
}

void pattern_free(struct pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->context);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    memory_free(pattern);
}

bool pattern_test(struct pattern *pattern, struct slice text) {
    if (!pattern->code || !document_spend(pattern->work, 1 + text.len / DOCUMENT_BYTES_PER_STEP))
        return false;
    pattern->position = 0;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.len, 0, PCRE2_NO_UTF_CHECK,
                             pattern->match, pattern->context);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return document_fail_too_costly(pattern->work);
    return result >= 0;
}
