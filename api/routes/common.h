// Bind and shape functions that the routes of several types share.
#pragma once

#include "api/rest/request.h"

// One step: the route's `command`, the path's key and any member, and the parameter that the route
// needs, if any.
void bind_command(struct request *request);
// Deletes the path's key, if it has the route's type. Goes with shape_deleted.
void bind_delete(struct request *request);

// Each answers the first step's integer: under the route's `answer`, or under its own name.
void shape_integer(struct request *request, struct reply_reader *reply);
void shape_deleted(struct request *request, struct reply_reader *reply);
void shape_added(struct request *request, struct reply_reader *reply);
void shape_removed(struct request *request, struct reply_reader *reply);
void shape_size(struct request *request, struct reply_reader *reply);
void shape_count(struct request *request, struct reply_reader *reply);
// Answers "value" from an increment, whole or not.
void shape_sum(struct request *request, struct reply_reader *reply);

// Stands in for a command with nothing to do, which Redis would refuse. It checks the key's type,
// and its answer reads as 0 or as an empty array.
void steps_for_empty_list(struct request *request);
// `command`, the path's key, and the items of a list parameter; or steps_for_empty_list.
void steps_for_each(struct request *request, const char *command, const struct param *list);
void step_add_list(struct request *request, struct step *step, const struct param *list);
// Adds to the request's problem which item of a list it is about.
void name_failed_item(struct request *request, const char *list, size_t index);
// What each object in an array parameter looks like, and how it joins a step.
struct item_form {
    const char *example;
    size_t member_count;
    bool (*add)(struct request *request, struct step *step, const json_t *item);
};
// A step of `argv` and then what each item adds, or steps_for_empty_list.
void step_for_items(struct request *request, const struct param *tree, const struct item_form *form,
                    const struct slice *argv, size_t argc);
// The inclusive `min` and `max` of an increment. A step whose answer is beyond them is rolled back.
extern const struct param param_result_min, param_result_max;
void step_keep_in_range(struct request *request, struct step *step);
// `command`, or `float_command` if `by` has a fraction, with the path's key, `field` unless NULL,
// and `by`.
void step_for_increment(struct request *request, const char *command, const char *float_command,
                        const struct slice *field);

// The steps that replace a whole value go between these two, which handle `ttl`, `initial_ttl` and
// `keep_ttl`. The request must have no step yet.
void replacement_begin(struct request *request, struct slice key);
void replacement_end(struct request *request, struct slice key);
// The same for the `store` parameter, whose key is the one written. Without `store` they add no
// step, and the request may not ask for a time to live. `shape` must start with store_skip.
void store_begin(struct request *request);
void store_end(struct request *request);
// Between those two: the route's `command`; or with `store`, its STORE form and that key.
struct step *store_step(struct request *request);
// Moves past what store_begin added, and says whether there is a `store`.
bool store_skip(const struct request *request, struct reply_reader *reply);

// These fail the request, and return false or NULL, if the check does not hold.
bool has_at_most_one(struct request *request, const struct param *a, const struct param *b);
bool has_exactly_one(struct request *request, const struct param *a, const struct param *b);
const json_t *object_argument(struct request *request, const struct param *tree);
// A member of such an object, as a user's name and value. `value` may be NULL.
bool object_member(struct request *request, const struct param *tree, void *member,
                   struct slice *name, struct slice *value);

// Answers "value", with an ETag unless it is a list's; or for a null, a 404 with that detail.
void answer_value_or(struct request *request, struct reply_reader *reply, const char *absence);
// A JSON array of the next `count` strings, with null for a null.
void write_strings(struct json_writer *json, struct reply_reader *reply, size_t count);
// A member of an object. Fails the request if JSON cannot spell the name.
bool write_field(struct request *request, struct slice name, struct slice value);
