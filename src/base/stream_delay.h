// How a consumer group holds an entry back. The form is one that Redis can store too, so an export,
// an import and an upstream all keep the delay: the entry is pending for a reserved consumer, with
// a delivery time that is a fixed distance before its due time. Redis allows none in the future.
#pragma once

#include <stdint.h>

#define STREAM_DELAYED_CONSUMER "__structd__:delayed"
#define STREAM_DELAY_OFFSET_MS INT64_C(1000000000000)

// The field of an entry that has its due time, in seconds since 1970.
#define STREAM_DUE_FIELD "$due"
#define STREAM_LONGEST_DELAY_MS (INT64_C(10) * 365 * 24 * 60 * 60 * 1000)
