// Requests from patterns. A pattern is either Redis commands, one a line, with 'quotes' round a
// word that has spaces; or "METHOD /path" and perhaps a body after the next space. The body's first
// word may be a media type, such as application/x-ndjson. In both:
//
//     <r1000>      a random number below 1000      <r1000:12>  padded with zeros to 12 digits
//     <z1000>      the same, skewed by Zipf's law
//     <i>          the number of this request      <i:12>      padded
//     <i/100>      that number divided by 100      <i%100>     the remainder
//     <n>          a number that grows at each use <n*7%100>   multiplied, then the remainder
//     <i:8-300>    padded to a random length from 8 to 300
//     <*16>a<*>    a, 16 times over
#pragma once

#include "base/buffer.h"
#include "base/random.h"

struct requests {
    const char *pattern;
    struct random random;
    uint64_t made, numbered;
    struct buffer text, words;
};

bool pattern_is_http(const char *pattern);
// Appends the next request, and returns the number of replies that it will get.
size_t requests_next(struct requests *requests, struct buffer *out);
void requests_free(struct requests *requests);
