// DUMP and RESTORE. The payload is our own, and neither Redis nor we can read the other's:
//     "SD"  format:1  the value as a snapshot holds it  checksum:8 (XXH3 of all before it)
#include "base/digest.h"
#include "commands/arguments.h"
#include "commands/expiry.h"

#define MAGIC SLICE("SD")
#define HEADER_SIZE 3
#define CHECKSUM_SIZE 8

static void run_dump(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_NONE);
    if (!key->exists) {
        reply_null(call->reply);
        return;
    }
    struct buffer payload = {0};
    buffer_append(&payload, MAGIC);
    buffer_append_byte(&payload, DATA_FORMAT);
    value_save(&key->value, &payload);
    encode_word(&payload, digest_stable(buffer_slice(&payload), 0));
    if (payload.len > UINT32_MAX)
        call_fail(call, "ERR the value is too large to dump: a payload holds less than 4 GiB");
    else
        reply_bytes(call->reply, buffer_slice(&payload));
    buffer_free(&payload);
}

static bool is_intact(struct slice payload) {
    if (!slice_starts_with(payload, MAGIC) || payload.len < HEADER_SIZE + CHECKSUM_SIZE ||
        payload.data[MAGIC.len] < 1 || payload.data[MAGIC.len] > DATA_FORMAT)
        return false;
    struct slice covered = slice_head(payload, payload.len - CHECKSUM_SIZE);
    struct decoder trailer = {.rest = slice_skip(payload, covered.len)};
    return decode_word(&trailer) == digest_stable(covered, 0);
}

static bool load_payload(struct call *call, struct slice payload, struct value *value) {
    if (!is_intact(payload))
        return call_fail(call, "ERR DUMP payload version or checksum are wrong");
    payload.len -= CHECKSUM_SIZE;
    struct decoder in = {.rest = slice_skip(payload, HEADER_SIZE),
                         .format = payload.data[MAGIC.len]};
    *value = value_load(&in);
    if (!in.failed && in.rest.len == 0)
        return true;
    value_free(value);
    return call_fail(call, "ERR Bad data format");
}

struct restore_options {
    bool overwrites, absolute;
};

// IDLETIME and FREQ are checked and not used: a restored key counts as new.
static bool parse_options(struct call *call, struct restore_options *options) {
    int64_t idle = -1, frequency = -1;
    for (size_t i = 4; i < call->argc; i++) {
        bool has_value = i + 1 < call->argc;
        if (argument_is(call, i, "replace")) {
            options->overwrites = true;
        } else if (argument_is(call, i, "absttl")) {
            options->absolute = true;
        } else if (argument_is(call, i, "idletime") && has_value && frequency < 0) {
            if (!argument_integer(call, ++i, NULL, &idle))
                return false;
            if (idle < 0)
                return call_fail(call, "ERR Invalid IDLETIME value, must be >= 0");
        } else if (argument_is(call, i, "freq") && has_value && idle < 0) {
            if (!argument_integer(call, ++i, NULL, &frequency))
                return false;
            if (frequency < 0 || frequency > 255)
                return call_fail(call, "ERR Invalid FREQ value, must be >= 0 and <= 255");
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    return true;
}

static bool parse_restore(struct call *call, const struct key *key, int64_t *deadline) {
    struct restore_options options = {0};
    int64_t time;
    if (!parse_options(call, &options))
        return false;
    if (key->exists && !options.overwrites)
        return call_fail(call, "BUSYKEY Target key name already exists.");
    if (!argument_integer(call, 2, NULL, &time))
        return false;
    if (time < 0)
        return call_fail(call, "ERR Invalid TTL value, must be >= 0");
    enum expiry_form form = options.absolute ? EXPIRY_PXAT : EXPIRY_PX;
    return time == 0 || expiry_to_deadline(form, time, call->now, deadline) || expiry_fail(call);
}

static void run_restore(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_NONE);
    int64_t deadline = NO_DEADLINE;
    struct value value = {0};
    if (!parse_restore(call, key, &deadline) || !load_payload(call, call->argv[3], &value))
        return;
    key_replace(key, value);
    key_set_deadline(key, deadline);
    if (deadline > call->now)
        key->event = "restore";
    reply_ok(call->reply);
}

static const struct command dump_commands[] = {
    {"dump", run_dump, 2, 0, KEYS_ONE, TYPE_NONE, "O(N)"},
    {"restore", run_restore, -4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_NONE, "O(N)"},
};
REGISTER_COMMANDS(dump_commands);
