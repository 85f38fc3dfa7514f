// Random command lines from a compact grammar:
//
//     (a|b)    one of them; 9:a makes `a` nine times as likely
//     [a|b]    one of them, or half of the time nothing
//     {a}      one to three of them; {a}+ is hundreds
//     #        how many the next {a} will be, and now and then not
//     <1..9>   an integer
//     $name    a symbol, whose text is expanded as if in parentheses
//     x^70     70 of the character
//     '('      the text itself
#pragma once

#include "base/buffer.h"
#include "base/random.h"

struct symbol {
    const char *name; // NULL ends a table
    const char *text;
};

// `symbols` may be NULL. They hide the common ones of the same name.
void grammar_expand(const char *text, const struct symbol *symbols, struct random *random,
                    struct buffer *out);
