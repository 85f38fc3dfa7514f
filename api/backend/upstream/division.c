// Steps go out in waves. Those of one wave are in flight together; a step that a retry could move
// behind a later one has a wave to itself.
#include "api/backend/upstream/division.h"

#include <stdlib.h>

#include "api/backend/upstream/treatment.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "engine/engine.h"

#define LONGEST_WAVE 1024
// In a cluster, these low bits of a SCAN cursor choose the primary, and the rest are its own
// cursor.
#define PRIMARY_BITS 10

struct part {
    struct part *next;
    struct division *division;
    struct step *whole; // the step that it is a part of
    struct step step;
    struct unit unit;
    struct trip *trip;
    size_t primary;
};

struct division {
    const struct upstream_session *session;
    struct unit *unit;
    struct step *unsent;
    struct arena arena; // of this wave
    struct part *parts, **end;
    size_t in_flight;
    trip_done *done;
    void *context;
};

bool division_is_needed(const struct upstream_session *session, const struct unit *unit) {
    if (unit->guards.count || unit->idempotency.key.data)
        return false;
    bool is_cluster = router_is_cluster(session->router);
    enum treatment treatment = treatment_of(unit->steps.first->command);
    return unit->mode == UNIT_PIPELINE || (is_cluster && unit->divisible) ||
           (unit->steps.count == 1 &&
            (treatment == TREAT_LOCAL || (is_cluster && treatment >= TREAT_SCAN)));
}

// Sending.

static trip_done part_done;

static struct part *add_part(struct division *division, struct step *whole) {
    struct part *part = arena_alloc(&division->arena, sizeof *part);
    *part = (struct part){NULL, division, whole, *whole};
    part->step.next = NULL;
    part->unit = (struct unit){&division->arena, .steps = {&part->step, &part->step, 1},
                               .access = division->unit->access};
    *division->end = part;
    division->end = &part->next;
    return part;
}

static void send_part(struct part *part, int slot) {
    part->trip = trip_start(part->division->session, &part->unit,
                            (struct destination){slot, part->primary}, part_done, part);
    part->division->in_flight += part->trip != NULL;
}

static struct slice *own_words(struct part *part, size_t count) {
    struct slice *argv = ARENA_ARRAY(part->unit.arena, struct slice, count);
    part->step.argc = count;
    return part->step.argv = memcpy(argv, part->whole->argv, count * sizeof *argv);
}

static uint64_t cursor_in(struct slice text) {
    char digits[NUMBER_TEXT_MAX] = "", *end;
    slice_copy_to(digits, slice_head(text, sizeof digits - 1));
    uint64_t cursor = strtoull(digits, &end, 10);
    return *end || !text.len ? UINT64_MAX : cursor;
}

static void send_scan(struct part *part) {
    uint64_t cursor = cursor_in(part->step.argv[1]);
    part->primary = cursor % (1U << PRIMARY_BITS);
    if (part->primary >= router_primary_count(part->division->session->router)) {
        answer_refusal(&part->unit, NULL, "ERR invalid cursor");
        return;
    }
    own_words(part, part->step.argc)[1] =
        arena_integer(part->unit.arena, (int64_t)(cursor >> PRIMARY_BITS));
    send_part(part, ONE_PRIMARY);
}

static void send_step(struct division *division, struct step *step) {
    struct router *router = division->session->router;
    bool is_cluster = router_is_cluster(router);
    enum treatment treatment = treatment_of(step->command);
    const char *refusal = treatment_refusal(division->unit->access, step);
    if (refusal) {
        answer_refusal(&add_part(division, step)->unit, NULL, refusal);
    } else if (treatment == TREAT_LOCAL) {
        engine_run(division->session->local, &add_part(division, step)->unit, NULL);
    } else if (is_cluster && treatment == TREAT_SCAN) {
        send_scan(add_part(division, step));
    } else if (is_cluster && treatment > TREAT_SCAN) {
        for (size_t i = 0; i < router_primary_count(router); i++) {
            struct part *part = add_part(division, step);
            part->primary = i;
            send_part(part, ONE_PRIMARY);
        }
    } else if (division->unit->divisible && strcmp(step->command->name, "unlink") == 0) {
        for (size_t i = 1; i < step->argc; i++) {
            struct part *part = add_part(division, step);
            own_words(part, 2)[1] = step->argv[i];
            send_part(part, ANY_SLOT);
        }
    } else {
        send_part(add_part(division, step), ANY_SLOT);
    }
}

// A user's script has a connection of its own, and several keys can be told to try again.
static bool keeps_its_turn(const struct division *division, const struct step *step) {
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    return trip_is_direct(step) && !(step->command->flags & COMMAND_NO_SCRIPT) &&
           (key_positions_total(&keys) == 1 || !router_is_cluster(division->session->router));
}

static void send_wave(struct division *division) {
    for (size_t count = 0; division->unsent && count < LONGEST_WAVE; count++) {
        struct step *step = division->unsent;
        bool is_alone = !keeps_its_turn(division, step);
        if (is_alone && count)
            return;
        send_step(division, step);
        division->unsent = step->next;
        if (is_alone)
            return;
    }
}

// Joining the answers of one step's parts, from `first` up to `end`.

static struct reply_reader answer_of(const struct part *part) {
    return reply_reader_at(&part->unit.reply, 0);
}

static void copy_answer(struct reply *to, const struct part *part) {
    struct reply_reader answer = answer_of(part);
    reply_copy(to, &answer);
}

static void join_scan(struct reply *to, const struct part *part) {
    struct reply_reader answer = answer_of(part);
    reply_read_count(&answer);
    uint64_t own = cursor_in(reply_read_bytes(&answer));
    size_t primary = part->primary + !own;
    bool is_over = primary >= router_primary_count(part->division->session->router);
    char digits[NUMBER_TEXT_MAX];
    reply_array(to, 2);
    reply_bytes(to, number_format_unsigned(is_over ? 0 : own << PRIMARY_BITS | primary, digits));
    reply_copy(to, &answer);
}

static void join_lists(struct reply *to, const struct part *first, const struct part *end) {
    size_t opened = reply_open(to, REPLY_ARRAY), total = 0;
    for (const struct part *part = first; part != end; part = part->next) {
        struct reply_reader answer = answer_of(part);
        for (size_t left = reply_read_count(&answer); left; left--, total++)
            reply_copy(to, &answer);
    }
    reply_close(to, opened, total);
}

static void join_counts(struct reply *to, const struct part *first, const struct part *end) {
    int64_t sum = 0;
    for (const struct part *part = first; part != end; part = part->next)
        sum += reply_peek(answer_of(part)).integer;
    reply_integer(to, sum);
}

// Any that is not null, if there is one.
static void join_by_chance(struct reply *to, const struct part *first, const struct part *end) {
    const struct part *chosen = first;
    int64_t candidates = 0;
    for (const struct part *part = first; part != end; part = part->next)
        if (!reply_is_null(reply_peek(answer_of(part))) && clock_monotonic_ns() % ++candidates == 0)
            chosen = part;
    copy_answer(to, chosen);
}

// Returns false if one of them failed.
static bool join(struct reply *to, const struct part *first, const struct part *end) {
    for (const struct part *part = first; part != end; part = part->next) {
        if (part->unit.outcome != UNIT_DONE) {
            copy_answer(to, part);
            return false;
        }
    }
    enum treatment treatment = treatment_of(first->step.command);
    if (treatment == TREAT_SCAN && router_is_cluster(first->division->session->router))
        join_scan(to, first);
    else if (first->next == end || treatment >= TREAT_FLUSH)
        copy_answer(to, first);
    else if (treatment == TREAT_KEYS)
        join_lists(to, first, end);
    else if (treatment == TREAT_RANDOM_KEY)
        join_by_chance(to, first, end);
    else
        join_counts(to, first, end);
    return true;
}

static void join_wave(struct division *division) {
    struct unit *unit = division->unit;
    for (struct part *first = division->parts, *end; first; first = end, unit->applied++) {
        for (end = first; end && end->whole == first->whole;)
            end = end->next;
        first->whole->mark = reply_mark(&unit->reply);
        if (!join(&unit->reply, first, end) && unit->mode == UNIT_STRICT) {
            unit->outcome = UNIT_STOPPED;
            unit->failed_step = first->whole;
            division->unsent = NULL;
            return;
        }
    }
}

static void clear_wave(struct division *division) {
    for (struct part *part = division->parts; part; part = part->next) {
        if (part->trip)
            trip_abandon(part->trip);
        reply_free(&part->unit.reply);
    }
    arena_reset(&division->arena);
    division->parts = NULL;
    division->end = &division->parts;
}

void division_abandon(struct division *division) {
    clear_wave(division);
    arena_free(&division->arena);
    memory_free(division);
}

// Returns false once it is over, and gone.
static bool proceed(struct division *division) {
    while (!division->in_flight) {
        join_wave(division);
        clear_wave(division);
        if (!division->unsent) {
            division_abandon(division);
            return false;
        }
        send_wave(division);
    }
    return true;
}

static void part_done(void *data, struct step *waiting) {
    struct part *part = data;
    struct division *division = part->division;
    trip_done *done = division->done;
    void *context = division->context;
    part->trip = NULL;
    division->in_flight--;
    if (!proceed(division))
        done(context, NULL);
}

struct division *division_start(const struct upstream_session *session, struct unit *unit,
                                trip_done *done, void *context) {
    struct division *division = memory_alloc(sizeof *division);
    *division = (struct division){session, unit, unit->steps.first, .done = done, context};
    answer_begin(unit);
    return proceed(division) ? division : NULL;
}
