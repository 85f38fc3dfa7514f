// Where a Redis or Valkey is: redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE].
#pragma once

#include <stdbool.h>

#include "base/notice.h"

struct redis_url {
    char host[256]; // an IPv6 address has no brackets
    int port;
    char user[256], password[1024]; // percent-decoded; empty if there is none
    int database;
    char address[272]; // HOST:PORT, which is all that a message may show
};

// The scheme may be valkey://, or left out. A failure never quotes the text: it may hold a
// password.
bool redis_url_parse(const char *text, struct redis_url *url, struct failure *failure);
