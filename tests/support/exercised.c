#include "tests/support/exercised.h"

#include <stdio.h>
#include <sys/stat.h>

#include "tests/support/test.h"

static bool stopped;

void exercised_stop_recording(void) {
    stopped = true;
}

void exercised_add(const char *kind, const char *name) {
    if (stopped)
        return;
    char path[128];
    mkdir("build/exercised", 0777);
    snprintf(path, sizeof path, "build/exercised/%s", kind);
    FILE *file = fopen(path, "ae");
    assert_non_null(file);
    fprintf(file, "%s\n", name);
    fclose(file);
}

void exercised_add_commands(struct engine *engine) {
    static bool added[COMMAND_MAX];
    for (size_t i = 0; i < command_count(); i++) {
        if (!added[i] && engine_command_calls(engine, command_at(i))) {
            exercised_add("commands", command_at(i)->name);
            added[i] = true;
        }
    }
}
