// Puts a file of the source tree into the program. The object needs a rule that names the file.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// Defines `static struct slice name(void)`.
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name "_start, " #name "_end\n"                                              \
            ".hidden " #name "_start, " #name "_end\n" #name "_start: .incbin \"" path             \
            "\"\n" #name "_end:\n.popsection");                                                    \
    extern const char name##_start[] __attribute__((visibility("hidden")));                        \
    extern const char name##_end[] __attribute__((visibility("hidden")));                          \
    static struct slice name(void) {                                                               \
        return (struct slice){name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start};      \
    }
