// Strings as counters.
#include <assert.h>
#include <float.h>
#include <math.h>

#include "base/long_double.h"
#include "commands/arguments.h"
#include "commands/expiry.h"
#include "commands/string/access.h"

// An absent key counts as 0 in both of these.
static bool read_integer(struct call *call, const struct key *key, int64_t *value) {
    *value = 0;
    return !key->exists || string_to_integer(&key->value.string, value) ||
           call_fail_as(call, ERROR_STRING_NOT_NUMBER, ERROR_NOT_INTEGER);
}

static bool read_float(struct call *call, const struct key *key, long double *value) {
    const struct string *string = &key->value.string;
    *value = 0;
    if (!key->exists)
        return true;
    return (string_len(string) < LONG_DOUBLE_TEXT_MAX &&
            long_double_parse(string_bytes(string, call->scratch), value)) ||
           call_fail_as(call, ERROR_STRING_NOT_NUMBER, ERROR_NOT_FLOAT);
}

// Stores the text of a float, and logs that in place of the sum.
static void store_float(struct call *call, struct key *key, struct slice text) {
    store_string(key, string_from_bytes(text));
    CALL_EFFECT(call, SLICE("set"), key->name, text, SLICE("keepttl"));
}

static void store_sum(struct call *call, struct key *key, int64_t value, int64_t by) {
    if (__builtin_add_overflow(value, by, &value)) {
        call_fail_as(call, ERROR_INTEGER_OVERFLOW, TEXT_SUM_OVERFLOWS);
        return;
    }
    store_string(key, string_from_integer(value));
    reply_integer(call->reply, value);
}

static void increment(struct call *call, int64_t by) {
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    int64_t value;
    if (key && read_integer(call, key, &value))
        store_sum(call, key, value, by);
}

static void run_incr(struct call *call) {
    increment(call, 1);
}

static void run_decr(struct call *call) {
    increment(call, -1);
}

static void run_incrby(struct call *call) {
    int64_t by;
    if (argument_integer(call, 2, NULL, &by))
        increment(call, by);
}

static void run_decrby(struct call *call) {
    int64_t by;
    if (!argument_integer(call, 2, NULL, &by))
        return;
    if (by == INT64_MIN)
        call_fail(call, "ERR decrement would overflow");
    else
        increment(call, -by);
}

static void run_incrbyfloat(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    long double value, by;
    if (!key || !read_float(call, key, &value) || !argument_long_double(call, 2, &by))
        return;
    if (!isfinite(value + by)) {
        call_fail_as(call, ERROR_FLOAT_OVERFLOW, "ERR increment would produce NaN or Infinity");
        return;
    }
    struct slice text = long_double_format(value + by, call->scratch);
    store_float(call, key, text);
    reply_bytes(call->reply, text);
}

// INCRBYNUMBER key integer: INCRBY, or INCRBYFLOAT if the string is not an integer.
static void run_incrbynumber(struct call *call) {
    int64_t by, value = 0;
    struct key *key;
    if (!argument_integer(call, 2, NULL, &by) ||
        !(key = call_write(call, call->argv[1], TYPE_STRING)))
        return;
    const struct string *string = &key->value.string;
    if (!key->exists || string_to_integer(string, &value))
        store_sum(call, key, value, by);
    else if (string_len(string) < LONG_DOUBLE_TEXT_MAX &&
             number_is_huge_integer(string_bytes(string, call->scratch))) // a float would round it
        call_fail_as(call, ERROR_INTEGER_OVERFLOW, TEXT_SUM_OVERFLOWS);
    else
        run_incrbyfloat(call);
}

// INCREX adds within bounds and sets a deadline. Its numbers are held as long doubles, which are
// exact for every 64-bit integer, and for every sum of two that is itself within 64 bits.
static_assert(LDBL_MANT_DIG >= 64, "a long double holds any int64_t");

struct bounded_sum {
    bool fractional, saturates, keeps_deadline;
    long double by, lowest, highest;
    struct expiry_option expiry;
    int64_t deadline;
};

// Leaves `*value` alone if the number was not given, which an `index` of 0 says.
static bool parse_number(struct call *call, size_t index, bool fractional, const char *name,
                         long double *value) {
    int64_t integer;
    if (!index || (fractional && long_double_parse(call->argv[index], value)))
        return true;
    if (!fractional && number_parse_integer(call->argv[index], &integer)) {
        *value = integer;
        return true;
    }
    return reply_error(call->reply, "ERR %s is not %s", name,
                       fractional ? "a valid float" : "an integer or out of range");
}

static bool parse_bounded_sum(struct call *call, struct bounded_sum *sum) {
    size_t by_at = 0, lowest_at = 0, highest_at = 0;
    sum->by = 1;
    for (size_t i = 2; i < call->argc; i++) {
        bool has_value = i + 1 < call->argc, fractional = argument_is(call, i, "byfloat");
        if ((fractional || argument_is(call, i, "byint")) && has_value && !by_at) {
            sum->fractional = fractional;
            by_at = ++i;
            if (!parse_number(call, by_at, fractional, "Increment", &sum->by))
                return false;
            if (isinf(sum->by))
                return call_fail(call, "ERR BYFLOAT increment cannot be Infinity");
        } else if (argument_is(call, i, "lbound") && has_value && !lowest_at) {
            lowest_at = ++i;
        } else if (argument_is(call, i, "ubound") && has_value && !highest_at) {
            highest_at = ++i;
        } else if (argument_is(call, i, "saturate") && !sum->saturates) {
            sum->saturates = true;
        } else if (argument_is(call, i, "enx") && !sum->keeps_deadline &&
                   sum->expiry.form != EXPIRY_PERSIST) {
            sum->keeps_deadline = true;
        } else if (sum->expiry.form != EXPIRY_NONE ||
                   (sum->keeps_deadline && argument_is(call, i, "persist")) ||
                   !expiry_option_take(&sum->expiry, call, &i, EXPIRY_PERSIST)) {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    sum->lowest = sum->fractional ? -LDBL_MAX : INT64_MIN;
    sum->highest = sum->fractional ? LDBL_MAX : INT64_MAX;
    if (!parse_number(call, lowest_at, sum->fractional, "LBOUND", &sum->lowest) ||
        !parse_number(call, highest_at, sum->fractional, "UBOUND", &sum->highest))
        return false;
    if (sum->lowest > sum->highest)
        return call_fail(call, "ERR LBOUND can't be greater than UBOUND");
    if (sum->keeps_deadline && sum->expiry.form == EXPIRY_NONE)
        return call_fail(call, "ERR ENX flag requires an expiration");
    return expiry_option_deadline(sum->expiry, call, &sum->deadline);
}

static bool read_number(struct call *call, const struct key *key, bool fractional,
                        long double *value) {
    if (fractional)
        return read_float(call, key, value) &&
               (isfinite(*value) || call_fail(call, "ERR value cannot be Infinity"));
    int64_t integer;
    bool read = read_integer(call, key, &integer);
    *value = integer;
    return read;
}

static void reply_number(struct call *call, bool fractional, long double value) {
    if (fractional)
        reply_bytes(call->reply, long_double_format(value, call->scratch));
    else
        reply_integer(call->reply, (int64_t)value);
}

static void store_bounded_sum(struct call *call, struct key *key, const struct bounded_sum *sum,
                              long double value) {
    if (sum->fractional)
        store_float(call, key, long_double_format(value, call->scratch));
    else
        store_string(key, string_from_integer((int64_t)value));
    if (sum->expiry.form == EXPIRY_NONE || (sum->keeps_deadline && key->deadline != NO_DEADLINE))
        return;
    key_set_deadline(key, sum->deadline);
    if (sum->fractional && sum->deadline == NO_DEADLINE)
        CALL_EFFECT(call, SLICE("persist"), key->name);
    else if (sum->fractional)
        CALL_EFFECT(call, SLICE("pexpireat"), key->name,
                    arena_integer(call->scratch, sum->deadline));
}

static void run_increx(struct call *call) {
    struct bounded_sum sum = {0};
    if (!parse_bounded_sum(call, &sum))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    long double before;
    if (!key || !read_number(call, key, sum.fractional, &before))
        return;
    long double wanted = before + sum.by, after = MIN(MAX(wanted, sum.lowest), sum.highest);
    bool applies = sum.saturates || (after == wanted && isfinite(after));
    long double change = applies ? after - before : 0;
    if (sum.fractional ? !isfinite(change) : change < INT64_MIN || change > INT64_MAX) {
        call_fail(call, sum.fractional ? "ERR applied increment would be Infinity"
                                       : "ERR applied increment would overflow");
        return;
    }
    if (applies)
        store_bounded_sum(call, key, &sum, after);
    reply_array(call->reply, 2);
    reply_number(call, sum.fractional, applies ? after : before);
    reply_number(call, sum.fractional, change);
}

#define COUNTS (COMMAND_WRITES | COMMAND_GROWS)

static const struct command counter_commands[] = {
    {"incr", run_incr, 2, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"decr", run_decr, 2, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"incrby", run_incrby, 3, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"decrby", run_decrby, 3, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"incrbyfloat", run_incrbyfloat, 3, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"incrbynumber", run_incrbynumber, 3, COUNTS | COMMAND_OWN, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"increx", run_increx, -2, COUNTS, KEYS_ONE, TYPE_STRING, "O(1)"},
};
REGISTER_COMMANDS(counter_commands);
