// Shared by the routes that answer members with scores.
#pragma once

#include "base/json_writer.h"

static inline void write_scored(struct json_writer *json, struct slice member, double score) {
    json_write_opening(json, SLICE("{\"member\":"));
    json_write_bytes(json, member);
    JSON_WRITE_NAME(json, "score");
    json_write_double(json, score);
    json_write_object_end(json);
}
