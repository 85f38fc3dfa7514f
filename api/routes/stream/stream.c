#include "api/routes/stream/stream.h"

#include "base/stream_delay.h"
#include "base/stream_finished.h"

const struct param param_after = {"after", PARAM_TEXT};
const struct param param_before = {"before", PARAM_TEXT};
const struct param param_stream_order = {"order", PARAM_CHOICE, .choices = CHOICES("asc", "desc")};
const struct param param_group = {"group", PARAM_BYTES};
const struct param param_consumer = {"consumer", PARAM_BYTES};
const struct param param_pending = {"pending", PARAM_BOOLEAN};
const struct param param_claim_after = {"claim_after", PARAM_SECONDS};
const struct param param_max_deliveries = {"max_deliveries", PARAM_INTEGER, 1, INT64_MAX};
const struct param param_dead_letter = {"dead_letter", PARAM_BYTES};
const struct param param_ack = {"ack", PARAM_TEXTS};
const struct param param_delete = {"delete", PARAM_BOOLEAN};
const struct param param_delay = {"delay", PARAM_SECONDS};

bool stream_read_id(struct request *request, const char *what, struct slice text,
                    struct stream_id *id) {
    return stream_id_parse(text, 0, id) ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "'%s' must be an entry's ID, like 1700000000000-0, not '%.*s'.", what,
                        SLICE_ARGS(slice_head(text, REQUEST_LONGEST_QUOTE)));
}

bool stream_optional_id(struct request *request, const struct param *param, struct stream_id *id) {
    struct slice text = request_text(request, param);
    return !text.data || stream_read_id(request, param->name, text, id);
}

size_t stream_read_ids(struct request *request, const struct param *param,
                       const struct slice **ids) {
    size_t count = request_list(request, param, ids);
    struct stream_id id;
    for (size_t i = 0; i < count; i++)
        stream_read_id(request, param->name, (*ids)[i], &id);
    return count;
}

struct slice stream_group_of(struct request *request) {
    struct slice name =
        request->member.data ? request->member : request_text(request, &param_group);
    if (slice_equal(name, SLICE(STREAM_FINISHED_GROUP)))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "The group " STREAM_FINISHED_GROUP " is structd's own.");
    return name;
}

struct slice stream_consumer_of(struct request *request) {
    struct slice name = request_text(request, &param_consumer);
    if (slice_equal(name, SLICE(STREAM_DELAYED_CONSUMER)))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "The consumer " STREAM_DELAYED_CONSUMER " is structd's own.");
    return name.data ? name : SLICE("default");
}

struct slice stream_delay_of(struct request *request) {
    int64_t delay = request_integer(request, &param_delay, 0);
    if (delay > STREAM_LONGEST_DELAY_MS)
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'delay' is in seconds from now, and may be at most 10 years.");
    return arena_integer(request->arena, delay);
}

bool stream_refuse_params(struct request *request, const struct param *const *params,
                          const char *reason) {
    for (; *params; params++)
        if (request_argument(request, *params))
            return request_fail(request, PROBLEM_BAD_REQUEST, "'%s' %s.", (*params)->name, reason);
    return true;
}

static struct stream_id stream_reply_id(struct reply_reader *reply) {
    struct stream_id id;
    stream_id_parse(reply_read_bytes(reply), 0, &id);
    return id;
}

struct slice stream_peek_entry_id(struct reply_reader reply) {
    reply_read_count(&reply);
    return reply_read_bytes(&reply);
}

static bool write_fields(struct json_writer *json, struct reply_reader *reply) {
    JSON_WRITE_NAME(json, "fields");
    json_write_object_start(json);
    for (size_t left = reply_read_count(reply) / 2; left; left--) {
        if (!json_write_name(json, reply_read_bytes(reply)))
            return false;
        json_write_bytes(json, reply_read_bytes(reply));
    }
    json_write_object_end(json);
    return true;
}

// JSON has no way to spell a name that is not UTF-8. Such an entry comes in base64 and says so: an
// error would stop every reader at it, after a group had counted it as delivered.
void stream_write_entry(struct json_writer *json, struct reply_reader *reply) {
    size_t items = reply_read_count(reply);
    json_add_text(json, "id", reply_read_bytes(reply));
    struct reply_reader fields = *reply;
    size_t len = json->out->len;
    if (!write_fields(json, reply)) {
        json->out->len = len;
        *reply = fields;
        write_fields(&(struct json_writer){json->out, .base64 = true, .needs_comma = true}, reply);
        json->needs_comma = true;
        json_write_raw(json, SLICE("\"encoding\":\"base64\""));
    }
    if (items > 2)
        json_add_integer(json, "deliveries", reply_read_integer(reply));
}

void stream_write_entries(struct json_writer *json, struct reply_reader *reply, size_t count) {
    JSON_WRITE_NAME(json, "entries");
    json_write_array_start(json);
    for (size_t i = 0; i < count; i++) {
        json_write_object_start(json);
        stream_write_entry(json, reply);
        json_write_object_end(json);
    }
    json_write_array_end(json);
}

struct stream_bounds stream_reply_bounds(struct reply_reader *reply) {
    struct stream_bounds bounds;
    size_t count = reply_read_count(reply);
    bounds.size = reply_read_integer(reply);
    bounds.max_trimmed = stream_reply_id(reply);
    bounds.last = stream_reply_id(reply);
    bounds.removed = count > 3 ? reply_read_integer(reply) : 0;
    return bounds;
}
