// The ways in which commands state and report a deadline, of a key or of a hash field.
#pragma once

#include "commands/call.h"

// Named after the options of SET. EXPIRE and TTL count as EX does, PEXPIREAT as PXAT, and so on.
enum expiry_form {
    EXPIRY_NONE,
    EXPIRY_PERSIST,
    EXPIRY_KEEPTTL,
    EXPIRY_EX,   // seconds from now
    EXPIRY_PX,   // milliseconds from now
    EXPIRY_EXAT, // seconds since 1970
    EXPIRY_PXAT, // milliseconds since 1970
};

// From an option's name in either case, or EXPIRY_NONE.
enum expiry_form expiry_form_of(struct slice word);

static inline bool expiry_has_time(enum expiry_form form) {
    return form >= EXPIRY_EX;
}

// False if the deadline does not fit in 64 bits. It is never NO_DEADLINE.
bool expiry_to_deadline(enum expiry_form form, int64_t time, int64_t now, int64_t *deadline);
// The reverse, for TTL, EXPIRETIME and the like: seconds are rounded to the nearest.
int64_t expiry_from_deadline(enum expiry_form form, int64_t deadline, int64_t now);
// Replies that this command's expire time is invalid, and returns false.
bool expiry_fail(struct call *call);

// One expiry option among a command's others. Zeroed, there is none.
struct expiry_option {
    enum expiry_form form;
    size_t time_at; // the index of its time, if it has one
};

// Takes the option at `*index` and leaves the index on its last word. False if there is none, if
// its time is missing, or if another form came before. `timeless` is the option without a time that
// the command accepts: EXPIRY_PERSIST or EXPIRY_KEEPTTL.
bool expiry_option_take(struct expiry_option *option, const struct call *call, size_t *index,
                        enum expiry_form timeless);
// NO_DEADLINE for an option without a time. False, after replying, unless the time is above 0.
bool expiry_option_deadline(struct expiry_option option, struct call *call, int64_t *deadline);

enum expiry_condition {
    EXPIRY_IF_NONE = 1 << 0,    // NX
    EXPIRY_IF_ANY = 1 << 1,     // XX
    EXPIRY_IF_LATER = 1 << 2,   // GT
    EXPIRY_IF_EARLIER = 1 << 3, // LT
};

// From its name in either case, or 0.
enum expiry_condition expiry_condition_of(struct slice word);
// Whether all of `conditions` let `proposed` replace `current`, which may be NO_DEADLINE.
bool expiry_conditions_hold(unsigned conditions, int64_t current, int64_t proposed);
