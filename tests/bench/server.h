// The servers under measurement. All share one core, and the bench itself runs on another.
#pragma once

#include <stdint.h>

#include "tests/support/resp_client.h"

enum server_kind { REDIS, VALKEY, WEBDIS, STRUCTD, FRONT_END }; // the last: with --upstream

struct server {
    enum server_kind kind;
    bool durable;             // it syncs each write before the reply; otherwise it keeps nothing
    struct process process;   // for Webdis or a front end, its Redis
    struct process gateway;   // Webdis or the front end itself
    struct resp_client admin; // for whatever is not being measured
};

const char *server_name(enum server_kind kind);
// For Webdis or a front end, that of its Redis.
const char *server_program(enum server_kind kind);
// Whether this machine has it.
bool server_installed(enum server_kind kind);

// Chooses the two cores, and moves to the load's.
void cores_assign(void);
enum core { SERVER_CORE, LOAD_CORE };
// Moves the calling thread.
void cores_move_to(enum core core);

// Set `kind` and `durable` first. `arguments` may be NULL.
void server_start(struct server *server, const char *const *arguments);
// These stop it with the signal, and start it again in the same folder.
void server_halt(struct server *server, int signal);
void server_resume(struct server *server, const char *const *arguments);
void server_close(struct server *server);

const struct port *server_resp_port(const struct server *server);
const struct port *server_http_port(const struct server *server);

// A gateway's figures include its Redis.
int64_t server_cpu_ns(const struct server *server);
// Without the pages of the program itself.
size_t server_resident_bytes(const struct server *server);
