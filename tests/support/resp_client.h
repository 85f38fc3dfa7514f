// A blocking client for RESP2 and RESP3. Free of cmocka.
#pragma once

#include "protocol/reply.h"
#include "tests/support/process.h"

// With only `fd` set to -1, it reads whatever is put in `input`.
struct resp_client {
    int fd;
    struct buffer output, input;
    size_t consumed; // of `input`
    struct reply reply;
    struct buffer text; // for a description of it
    bool pushed;        // the last reply was a RESP3 push, which reads as an array
};

void resp_client_connect(struct resp_client *client, const struct port *port);
void resp_client_close(struct resp_client *client);

// Appends a command as clients send it.
void resp_encode(struct buffer *out, const struct slice *argv, size_t argc);
// Sends `output`. False if the server has hung up.
bool resp_client_flush(struct resp_client *client);

// Sends `output` and reads one reply, which is valid until the next. If the server hangs up or is
// silent for a minute, the reply is one of these errors.
struct reply_reader resp_client_receive(struct resp_client *client);
#define RESP_CLIENT_CLOSED "CLOSED by the server"
#define RESP_CLIENT_SILENT "SILENT for too long"

struct reply_reader resp_client_run(struct resp_client *client, const struct slice *argv,
                                    size_t argc);
