// Runs the rows whose "family: name" contains one of the arguments, or all, and prints a table.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/notice.h"
#include "tests/bench/row.h"

#define MOST_FAMILIES 64
#define HEADING "| %-44s | %-7s | %12s | %12s | %7s | %-12s | %s |\n"

REGISTRY_DECLARE(rows);

static size_t reported, short_of_target;

void report(const struct row *row, const struct result *result) {
    double ratio = result->theirs / result->ours;
    reported++;
    short_of_target += ratio < row->target;
    printf("| %-44s | %-7s | %9.2f %-2s | %9.2f %-2s | %6.2fx | %5.2fx %-5s | %s |\n", row->name,
           result->peer, result->ours, result->unit, result->theirs, result->unit, ratio,
           row->target, ratio < row->target ? "short" : "", result->remark);
    fflush(stdout);
}

static bool is_chosen(const struct row_family *family, const struct row *row, char **words) {
    char title[256];
    snprintf(title, sizeof title, "%s: %s", family->name, row->name);
    for (char **word = words; *word; word++)
        if (strcasestr(title, *word))
            return true;
    return !*words;
}

static void run_family(const struct row_family *family, char **words) {
    bool begun = false;
    int64_t start = clock_monotonic_ns();
    for (const struct row *row = family->rows; row < family->rows + family->count; row++) {
        if (!is_chosen(family, row, words))
            continue;
        if (!begun) {
            printf("\n" HEADING, family->name, "peer", "structd", "the peer", "ratio", "target",
                   "beside it (structd, the peer)");
            printf(HEADING, "---", "---", "---:", "---:", "---:", "---", "---");
            begun = true;
        }
        if (!row->reuses)
            race_close_servers();
        row->measure(row);
    }
    race_close_servers();
    if (begun)
        printf("\nThat took %.0f s.\n", (double)(clock_monotonic_ns() - start) / 1e9);
}

static int compare_families(const void *a, const void *b) {
    return strcmp((*(const struct row_family *const *)a)->name,
                  (*(const struct row_family *const *)b)->name);
}

int main(int argc, char **argv) {
    if (!server_installed(REDIS))
        notice_fatal("set REDIS8_SERVER to a redis-server 8, or install micromamba to fetch one");
    if (!server_installed(VALKEY))
        printf("VALKEY_SERVER is not set, so Redis is the only peer of the engine.\n");
    cores_assign();
    const struct row_family *families[MOST_FAMILIES];
    size_t count = 0;
    REGISTRY_FOREACH (registered, rows)
        families[count++] = *registered;
    qsort(families, count, sizeof families[0], compare_families);
    printf("Server CPU for one operation, or resident bytes for one item. The ratio is the peer's "
           "cost over ours.\n");
    for (size_t i = 0; i < count; i++)
        run_family(families[i], argv + 1);
    if (!reported)
        notice_fatal("no row's name contains any of those words");
    printf("\n%zu rows, %zu short of their target\n", reported, short_of_target);
}
