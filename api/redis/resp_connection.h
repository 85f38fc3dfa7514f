// One client of the RESP listener. For api/redis/resp_*.c only.
//
//     socket ─ input ─ parser ─ job ─ answers ─ output ─ socket
//
// A run of ordinary commands becomes one pipeline unit. Units do not wait for the disk: the output
// does, once for all that it holds.
#pragma once

#include "api/redis/resp_parser.h"
#include "api/state/worker.h"
#include "protocol/resp_writer.h"

// Of one command, of a transaction, and of commands that wait their turn.
#define RESP_MOST_INPUT GIB
#define RESP_LONGEST_ARGUMENT (512 * MIB)
// With this much unsent, a client's commands wait. They are still read, because many clients send a
// whole pipeline before they read any reply.
#define RESP_OUTPUT_HIGH_WATER (240 * KIB)

struct resp {
    pthread_mutex_t lock; // guards the rest, and changes to what CLIENT LIST shows of a connection
    TAILQ_HEAD(, resp_connection) connections;
    size_t count;
    uint64_t accepted;
};

struct resp_transaction {
    bool open;    // since MULTI
    bool spoiled; // a command could not be queued
    struct arena arena;
    size_t bytes;
    struct unit queued; // its guards stand for the watched keys
    struct watched_key *watched;
    _Atomic bool watched_key_changed;
};

struct resp_pace {
    size_t share;    // of the server's buffered bytes
    size_t progress; // bytes sent and received since the last check
    size_t slow_seconds;
    bool awaited;
    struct timer check;
};

enum resp_label { LABEL_NAME, LABEL_LIBRARY, LABEL_LIBRARY_VERSION, LABEL_COUNT };

struct resp_connection {
    struct worker *worker;
    struct watch socket;
    struct task turn; // goes on with a backlog of commands, or with new messages
    LIST_ENTRY(resp_connection) of_worker;

    struct buffer input;
    size_t parsed;
    struct resp_parser parser;
    struct arena arena;

    struct job job;
    void (*finish)(struct resp_connection *connection); // takes the job's outcome

    struct reply answers;
    struct reply_reader unrendered;
    size_t unrendered_count;
    struct buffer output;
    size_t sent;
    struct slice lent; // what is left to send of a large string in the answers, which is not copied
    size_t lent_at;    // its place in the output
    bool unconfirmed;  // the output may tell of writes that the log has not committed
    uint64_t log_position;   // up to here
    struct job confirmation; // an empty unit, which waits for the log
    bool input_ended;
    bool closing; // no more commands are taken

    struct resp_pace pace;
    bool authenticated;
    struct resp_transaction transaction;
    bool subscribed;
    struct subscriber subscriber;

    // What CLIENT LIST shows.
    TAILQ_ENTRY(resp_connection) of_server;
    uint64_t id;
    struct address peer;
    int64_t connected_ns;
    enum resp_version version;
    struct buffer labels[LABEL_COUNT];
};

static inline const struct access *resp_access(const struct resp_connection *connection) {
    return connection->job.unit.access;
}

// Begins whatever is next in the input. Returns false if that takes more input.
bool resp_dispatch(struct resp_connection *connection);
// Runs the job's unit. `finish` is called now or later, and the unit is reset after it.
void resp_submit(struct resp_connection *connection, void (*finish)(struct resp_connection *));
// Holds the output back until the log is committed this far.
void resp_depend_on(struct resp_connection *connection, uint64_t position);
// Says why, and hangs up once that has been sent.
void resp_hang_up(struct resp_connection *connection, const char *why);

static inline size_t resp_unsent(const struct resp_connection *connection) {
    return connection->output.len - connection->sent + connection->lent.len;
}

static inline bool resp_is_backed_up(const struct resp_connection *connection) {
    return connection->lent.len || resp_unsent(connection) >= RESP_OUTPUT_HIGH_WATER;
}

// For a `finish`: `count` items of the unit's reply, from the mark on, are to be sent.
void resp_take_answers(struct resp_connection *connection, size_t mark, size_t count);
// At least one, and more until the output is backed up.
void resp_render_answers(struct resp_connection *connection);
// Returns false if the client has gone.
bool resp_send_output(struct resp_connection *connection);

// After each turn: counts what the connection holds, and times it while the client is awaited.
void resp_keep_pace(struct resp_connection *connection, bool has_work);
// Before reading more. It may hang up; false if the connection must go at once.
bool resp_has_room(struct resp_connection *connection);
void resp_end_pace(struct resp_connection *connection);

// Queues a command of an open transaction.
void resp_transaction_add(struct resp_connection *connection, const struct command *command,
                          const struct resp_command *words);
// Forgets the queue and the watched keys.
void resp_transaction_end(struct resp_connection *connection);

// For a subscriber: writes about that many bytes of messages, and returns whether more are waiting.
bool resp_deliver(struct resp_connection *connection, size_t bytes);
void resp_unsubscribe_all(struct resp_connection *connection);
