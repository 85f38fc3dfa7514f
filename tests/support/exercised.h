// A record, under build/exercised/, of what the tests have run. The coverage tests read it.
#pragma once

#include <jansson.h>

#include "engine/engine.h"

// Adds a line to build/exercised/KIND.
void exercised_add(const char *kind, const char *name);
// Adds the commands that this engine has run, under "commands".
void exercised_add_commands(struct engine *engine);
// The names of that kind, as the keys of an object for the caller to free.
json_t *exercised_read(const char *kind);
// For a program that calls everything in turn, which is no test of any one thing.
void exercised_stop_recording(void);
