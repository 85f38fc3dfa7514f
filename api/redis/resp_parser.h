// Reads commands in Redis's wire protocol: arrays of bulk strings, or lines as typed into telnet.
// It knows no sockets and no commands, and its work is linear however the input is cut up.
#pragma once

#include "base/arena.h"

#define RESP_LONGEST_LINE (64 * KIB)

struct resp_limits {
    size_t arguments;
    size_t argument_bytes;
};

// A zeroed parser is ready.
struct resp_parser {
    size_t scanned; // bytes of an incomplete command that are already parsed
    size_t missing; // its arguments that lie beyond those
    size_t wanted;  // its length up to the end of the argument being read
};

enum resp_status {
    RESP_COMMAND, // which may have no arguments at all, and should then be ignored
    RESP_INCOMPLETE,
    RESP_MALFORMED,
    RESP_FOREIGN, // HTTP or TLS: a web page may be trying to smuggle commands in
};

struct resp_command {
    struct slice *argv; // in the arena; the bytes are there or in the input
    size_t argc;
    size_t len;        // of input that it took
    const char *error; // if it is malformed
};

// `input` starts at the command. After RESP_INCOMPLETE, call again with the same bytes and more,
// which may have moved. After the last two statuses, nothing that follows can be trusted.
enum resp_status resp_parse(struct resp_parser *parser, struct slice input,
                            const struct resp_limits *limits, struct arena *arena,
                            struct resp_command *command);
