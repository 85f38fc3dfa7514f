// What the stream routes have in common. A function that returns false has failed the request.
#pragma once

#include "api/http/events.h"
#include "api/routes/common.h"
#include "api/routes/page.h"
#include "base/stream_id.h"

extern const struct param param_after, param_before, param_stream_order, param_group,
    param_consumer, param_pending, param_claim_after, param_max_deliveries, param_dead_letter,
    param_ack, param_delete, param_delay;

// How many delayed, dead, lost or finished entries one round passes over, so that others get a
// turn.
#define STREAM_ROUND_EFFORT "2000"

// A condition is judged in each round, and may not hold after the first.
static inline bool stream_may_take_rounds(const struct request *request) {
    return !request->in_batch && !request->headers[HEADER_IF_MATCH].data &&
           !request->headers[HEADER_IF_NONE_MATCH].data;
}

// `what` names the parameter or the header for an error.
bool stream_read_id(struct request *request, const char *what, struct slice text,
                    struct stream_id *id);
// Leaves `*id` alone if the parameter was not given.
bool stream_optional_id(struct request *request, const struct param *param, struct stream_id *id);
// Returns how many IDs a list parameter has.
size_t stream_read_ids(struct request *request, const struct param *param,
                       const struct slice **ids);
// The group in the path, or else the `group` parameter.
struct slice stream_group_of(struct request *request);
// The `consumer` parameter, or its default.
struct slice stream_consumer_of(struct request *request);
// The `delay` parameter in milliseconds, as text.
struct slice stream_delay_of(struct request *request);
// Fails the request if it gave any of these. `reason` follows the parameter's name.
bool stream_refuse_params(struct request *request, const struct param *const *params,
                          const char *reason);

// The ID of the entry that `reply` is at.
struct slice stream_peek_entry_id(struct reply_reader reply);
// The members of an entry, without braces, from [id, fields] or [id, fields, deliveries].
void stream_write_entry(struct json_writer *json, struct reply_reader *reply);
// The member "entries".
void stream_write_entries(struct json_writer *json, struct reply_reader *reply, size_t count);

// What XBOUNDS answers.
struct stream_bounds {
    int64_t size;
    struct stream_id max_trimmed, last;
    int64_t removed; // entries, ever; 0 unless `max_trimmed` is only an upper bound
};

struct stream_bounds stream_reply_bounds(struct reply_reader *reply);

// Reading without a group, in follow.c, and with one, in consume.c.
struct subscription *stream_follow(struct request *request);
void stream_serve_consume(struct exchange *exchange);
void stream_bind_consume(struct request *request);
void stream_shape_consume(struct request *request, struct reply_reader *reply);
