// Server CPU for one operation. The servers take short turns, so that a change in the machine's
// speed falls on all alike, and the round of median ratio counts.
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/redis_benchmark.h"
#include "tests/bench/row.h"

#define MOST_SIDES 3 // structd, then its peers
#define FEWEST_ROUNDS 5
#define MOST_ROUNDS 15
#define STEADY_SPREAD 1.06 // between the quartiles of the ratios
#define DEFAULT_SECONDS 3
#define WARM_UP_SHARE 0.1
#define GROWTH 100

struct side {
    struct server server;
    struct fill fills[MOST_FILLS];
    struct load *load; // NULL once the side is out of the race
    struct speed warm_up, turns[MOST_ROUNDS];
};

// Their servers outlive a race, for a row that `reuses` them.
static struct side sides[MOST_SIDES];

static void side_close(struct side *side) {
    if (side->server.process.pid)
        server_close(&side->server);
    *side = (struct side){0};
}

void race_close_servers(void) {
    for (size_t i = 0; i < MOST_SIDES; i++)
        side_close(&sides[i]);
}

static bool side_suits(const struct side *side, const struct row *row, enum server_kind kind) {
    for (size_t i = 0; i < MOST_FILLS; i++)
        if (side->fills[i].count != row->fills[i].count ||
            (row->fills[i].count && strcmp(side->fills[i].pattern, row->fills[i].pattern) != 0))
            return false;
    return side->server.process.pid && side->server.kind == kind &&
           side->server.durable == row->durable;
}

static double seconds_of(const struct row *row) {
    return row->seconds > 0 ? row->seconds : DEFAULT_SECONDS;
}

static void side_enter(struct side *side, const struct row *row, enum server_kind kind) {
    if (!side_suits(side, row, kind)) {
        side_close(side);
        row_start_server(row, kind, &side->server);
        memcpy(side->fills, row->fills, sizeof side->fills);
    }
    struct work work = side != sides && row->peer_work.pattern ? row->peer_work : row->work;
    bool http = pattern_is_http(row->work.pattern);
    side->load = load_open(&side->server, work,
                           row->connections
                               ?: http ? 64
                                       : 4,
                           row->depth
                               ?: http ? 1
                                       : 32);
    side->warm_up = load_run(side->load, seconds_of(row) * WARM_UP_SHARE, 0);
}

static void side_leave(struct side *side) {
    if (side->load)
        load_close(side->load);
    side->load = NULL;
}

static struct speed take_turn(const struct side *side, const struct row *row) {
    double seconds = seconds_of(row) / MOST_ROUNDS;
    if (row->redis_benchmark)
        return redis_benchmark_run(&side->server, row->work.pattern,
                                   (uint64_t)(side->warm_up.per_second * seconds));
    return load_run(side->load, seconds, 0);
}

// What one side cost over what another did, in each round, from least to most.
struct ratios {
    size_t count;
    struct ratio {
        double value;
        size_t round;
    } sorted[MOST_ROUNDS];
};

static int compare_ratios(const void *a, const void *b) {
    const struct ratio *first = a, *second = b;
    return (first->value > second->value) - (first->value < second->value);
}

static struct ratios ratios_of(const struct side *side, const struct side *other, size_t rounds) {
    struct ratios ratios = {rounds};
    for (size_t i = 0; i < rounds; i++)
        ratios.sorted[i] = (struct ratio){side->turns[i].cpu_us / other->turns[i].cpu_us, i};
    qsort(ratios.sorted, rounds, sizeof *ratios.sorted, compare_ratios);
    return ratios;
}

static struct ratio quartile(struct ratios ratios, size_t which) {
    return ratios.sorted[ratios.count * which / 4];
}

// Returns the cheaper peer so far. The other leaves once it has lost most rounds.
static const struct side *judge_peers(size_t rounds) {
    struct side *first = &sides[1], *second = &sides[2];
    if (!first->load || !second->load)
        return first->load ? first : second;
    struct ratios ratios = ratios_of(first, second, rounds);
    if (quartile(ratios, 1).value > 1)
        side_leave(first);
    else if (quartile(ratios, 3).value < 1)
        side_leave(second);
    return quartile(ratios, 2).value > 1 ? second : first;
}

// Runs the sides that have entered. `peer_name` may be NULL, for that of the cheaper peer.
static void race(const struct row *row, const char *peer_name) {
    const struct side *peer = NULL;
    struct ratios ratios = {0};
    for (size_t rounds = 1; rounds <= MOST_ROUNDS; rounds++) {
        for (struct side *side = sides; side < sides + MOST_SIDES; side++)
            if (side->load)
                side->turns[rounds - 1] = take_turn(side, row);
        if (rounds < FEWEST_ROUNDS || rounds % 2 == 0)
            continue;
        peer = judge_peers(rounds);
        ratios = ratios_of(peer, &sides[0], rounds);
        if (quartile(ratios, 3).value < quartile(ratios, 1).value * STEADY_SPREAD)
            break;
    }
    for (size_t i = 0; i < MOST_SIDES; i++)
        side_leave(&sides[i]);
    size_t median = quartile(ratios, 2).round;
    struct speed ours = sides[0].turns[median], theirs = peer->turns[median];
    struct result result = {peer_name ?: server_name(peer->server.kind), "us", ours.cpu_us,
                            theirs.cpu_us};
    snprintf(result.remark, sizeof result.remark, "%.0f, %.0f op/s; p99 %.2f, %.2f ms",
             ours.per_second, theirs.per_second, ours.p99_us / 1e3, theirs.p99_us / 1e3);
    report(row, &result);
}

void compare_speed(const struct row *row) {
    side_enter(&sides[0], row, row->upstream ? FRONT_END : STRUCTD);
    side_enter(&sides[1], row, row->peer);
    if (row_has_two_peers(row))
        side_enter(&sides[2], row, VALKEY);
    race(row, NULL);
}

void compare_growth(const struct row *row) {
    struct row large = *row;
    for (size_t i = 0; i < MOST_FILLS; i++)
        large.fills[i].count *= GROWTH;
    large.work.operations *= GROWTH;
    side_enter(&sides[0], &large, row->upstream ? FRONT_END : STRUCTD);
    side_enter(&sides[1], row, STRUCTD);
    race(row, "1/100");
}
