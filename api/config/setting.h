// Reading one setting's value, as people type it.
#pragma once

#include <stddef.h>

// The values of a flag that may be repeated.
struct setting_list {
    const char *items[32];
    size_t count;
};

// Stores the value and returns NULL, or returns what it should have been: "a number above 0".
typedef const char *setting_parser(const char *text, void *value);

setting_parser setting_text;   // const char *
setting_parser setting_listed; // struct setting_list
setting_parser setting_switch; // bool
setting_parser setting_count;  // size_t, above 0
setting_parser setting_size;   // size_t: 4096, 512MB, 1.5g, 64 KiB. Units are powers of 1,024.
