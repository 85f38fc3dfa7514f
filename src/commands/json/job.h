// What the JSON commands share. A job is one command's work on one document. After an error,
// json_job_end undoes the job's changes and replaces its reply with the error.
#pragma once

#include "commands/arguments.h"
#include "types/document/edit.h"
#include "types/document/path.h"
#include "types/document/text.h"

struct json_job {
    struct call *call;
    struct key *key; // NULL unless the command writes
    struct document_work work;
    struct document_edit edit;
    size_t reply_start;
    size_t path_at;       // the argument that a write's path comes from
    struct slice *effect; // the arguments to log, if they are not the command's own

    // What json_job_select found last. A legacy path, one with no $, stands for a single value.
    struct document_matches matches;
    struct slice path;
    enum path_target target;
    bool legacy;
    bool deletes_empty; // a change that leaves {} or [] deletes the key

    struct buffer text; // JSON for the reply
    struct json_writer writer;
};

// With no document yet.
void json_job_init(struct json_job *job, struct call *call);
// Opens the command's first key. If that fails the error has been replied, and the job is over.
bool json_job_begin(struct json_job *job, struct call *call);
void json_job_end(struct json_job *job);
// Ends an edit, and gives its result to the key unless the work has a fault.
void json_store(struct key *key, struct document_edit *edit);

// These return false, or no value, after a fault.

// A path in RedisJSON's dialect. `vacant` is as in document_path_select.
bool json_job_select(struct json_job *job, struct slice path, bool vacant);
// For a legacy path that selected nothing.
bool json_job_fail_no_path(struct json_job *job);
bool json_job_fail_no_key(struct json_job *job);
// The argument, which lasts as long as the job.
struct document_value json_job_parse(struct json_job *job, size_t index);
struct document_value json_job_parse_number(struct json_job *job, size_t index);
// These add to `text`.
bool json_job_write(struct json_job *job, struct document_value value);
bool json_job_write_matches(struct json_job *job);
bool json_job_check_length(struct json_job *job, size_t len);
// Replies `text`, and empties it.
void json_job_reply_text(struct json_job *job);

// The argument at `index`, or the legacy path of the root if there is none.
struct slice json_path_argument(const struct call *call, size_t index);
bool json_replies_in_resp3(const struct call *call);
// Returns false after replying an error.
bool json_check_at_most(struct call *call, size_t argc);

// Something to do to each match of one type.
struct json_action {
    const char *type; // "number" takes integers too; NULL takes all
    // Adds one item to the reply, unless it faults.
    void (*apply)(struct json_job *job, const struct document_node *node, void *context);
    void *context;
    // Reads: whether an absent key is an error, and not null, for a legacy path and for a JSONPath.
    bool legacy_needs_key, needs_key;
    bool moves_elements;  // of the array that it is applied to
    bool always_array;    // a legacy path is answered like a JSONPath
    bool missing_is_null; // for a legacy path, and otherwise it is an error
};

// Replies as RedisJSON does: an array with a null for each match of another type; or, for a legacy
// path, one answer alone: the first of a read and the last of a write.
void json_job_apply(struct json_job *job, struct slice path, struct json_action action);
// A whole command, with its path at argument 2.
void json_command_apply(struct call *call, struct json_action action);
