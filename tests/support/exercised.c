#include "tests/support/exercised.h"

#include <stdio.h>
#include <sys/stat.h>

#include "tests/support/test.h"

static bool stopped;

void exercised_stop_recording(void) {
    stopped = true;
}

static FILE *open_record(const char *kind, const char *mode) {
    char path[128];
    mkdir("build/exercised", 0777);
    snprintf(path, sizeof path, "build/exercised/%s", kind);
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

json_t *exercised_read(const char *kind) {
    FILE *file = open_record(kind, "re");
    json_t *names = json_object();
    for (char line[128]; fgets(line, sizeof line, file);)
        json_object_setn(names, line, strcspn(line, "\n"), json_true());
    fclose(file);
    return names;
}

void exercised_add(const char *kind, const char *name) {
    if (stopped)
        return;
    FILE *file = open_record(kind, "ae");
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
