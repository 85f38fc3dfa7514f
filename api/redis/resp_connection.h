// One client of the RESP listener. For api/redis/ only.
//
//     socket ─ input ─ parser ─ job ─ replies ─ output ─ socket
//
// Consecutive data commands become one pipeline unit. Units do not wait for the log to be synced.
// The output buffer waits instead, once for all the replies in it.
#pragma once

#include "api/redis/resp_parser.h"
#include "api/state/worker.h"
#include "protocol/resp_writer.h"

// The most bytes in one command, in a transaction, or in the commands not yet run.
#define RESP_MAX_INPUT GIB
#define RESP_LONGEST_ARGUMENT (512 * MIB)
// With this much output unsent, a client's commands are not run. They are still read, because many
// clients send a whole pipeline before they read any reply.
#define RESP_OUTPUT_HIGH_WATER (240 * KIB)
// Lower, because one message can fill the outputs of very many subscribers at once.
#define RESP_SUBSCRIBER_HIGH_WATER (32 * KIB)

struct resp {
    pthread_mutex_t lock; // guards the rest, and changes to what CLIENT LIST shows of a connection
    TAILQ_HEAD(, resp_connection) connections;
    size_t count;
    uint64_t accepted;
};

struct resp_transaction {
    bool open;    // since MULTI
    bool aborted; // a command could not be queued
    struct arena arena;
    size_t bytes;
    struct unit queued; // it has one guard for each watched key
    struct watched_key *watched;
    _Atomic bool watched_key_changed;
};

struct resp_usage {
    size_t share;    // what this connection counts towards --max-buffered
    size_t progress; // bytes sent and received since the last check
    size_t slow_seconds;
    bool waiting_for_client;
    struct timer check;
};

enum resp_label { LABEL_NAME, LABEL_LIBRARY, LABEL_LIBRARY_VERSION, LABEL_COUNT };

struct resp_connection {
    struct worker *worker;
    struct watch socket;
    tls_session *tls; // or NULL
    bool in_handshake;
    struct task resume; // posted when there are more commands to run, or messages to send
    LIST_ENTRY(resp_connection) of_worker;

    struct buffer input;
    size_t parsed;
    struct resp_parser parser;
    struct arena arena;

    struct job job;
    void (*finish)(struct resp_connection *connection); // takes the job's outcome

    struct reply replies;
    struct reply_reader unrendered;
    size_t unrendered_count;
    struct buffer output;
    size_t sent;
    struct slice zero_copy; // the unsent part of a large string, sent straight from `replies`
    size_t zero_copy_at;    // the offset in `output` where that string belongs
    const struct message *sending; // if not NULL, the string is this message's payload instead
    bool needs_commit;             // the output may reflect writes that the log has not committed
    uint64_t log_position;         // the position that must be committed before the output is sent
    struct job commit_wait;        // an empty unit, which waits for the log
    bool input_ended;
    bool closing; // no more commands are taken

    struct resp_usage usage;
    bool authenticated;
    bool select_refused;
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

// Starts the next command or pipeline. Returns false if the input has no complete command.
bool resp_dispatch(struct resp_connection *connection);
// Runs the job's unit. `finish` is called now or later, and the unit is reset after it.
void resp_submit(struct resp_connection *connection, void (*finish)(struct resp_connection *));
// For a job that did not finish inside resp_submit.
void resp_finish_job(struct resp_connection *connection);
// Holds the output back until the log is committed this far.
void resp_hold_until_commit(struct resp_connection *connection, uint64_t position);
// Sends an error, and then closes the connection.
void resp_hang_up(struct resp_connection *connection, const char *why);

static inline size_t resp_unsent(const struct resp_connection *connection) {
    return connection->output.len - connection->sent + connection->zero_copy.len;
}

static inline bool resp_is_backed_up(const struct resp_connection *connection) {
    return connection->zero_copy.len ||
           resp_unsent(connection) >=
               (connection->subscribed ? RESP_SUBSCRIBER_HIGH_WATER : RESP_OUTPUT_HIGH_WATER);
}

// For a `finish`: `count` items of the unit's reply, from the mark on, are to be sent.
void resp_take_replies(struct resp_connection *connection, size_t mark, size_t count);
// Renders at least one reply, and more until the output is backed up.
void resp_render_replies(struct resp_connection *connection);
// Returns false if the client has gone.
bool resp_send_output(struct resp_connection *connection);

// Updates the connection's share of --max-buffered, and runs --request-timeout while the server is
// waiting for the client.
void resp_update_limits(struct resp_connection *connection, bool has_work);
// Call before reading. Over --max-buffered it sends an error, or returns false if the connection
// must be closed without one.
bool resp_check_input_limit(struct resp_connection *connection);
void resp_release_limits(struct resp_connection *connection);

// Queues a command of an open transaction.
void resp_transaction_add(struct resp_connection *connection, const struct command *command,
                          const struct resp_command *words);
// Forgets the queue and the watched keys.
void resp_transaction_end(struct resp_connection *connection);

// Writes a subscriber's messages until the output is backed up, or `all` of them. Returns whether
// more are waiting.
bool resp_deliver(struct resp_connection *connection, bool all);
void resp_unsubscribe_all(struct resp_connection *connection);
