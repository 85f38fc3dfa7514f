// A short script with no flags, as a rate limiter sends it.
#pragma once

#define COUNT_SCRIPT                                                                               \
    "local count = redis.call(\"INCR\", KEYS[1]) "                                                 \
    "redis.call(\"PEXPIRE\", KEYS[1], ARGV[1]) return count"
#define COUNT_SCRIPT_NAME "95a18fa4197f27fdd8de5317d2974122a68f10ef"
