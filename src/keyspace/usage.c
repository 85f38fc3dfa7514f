#include "keyspace/usage.h"

#include "keyspace/entry.h"

#define SECOND_MASK ((1U << ENTRY_USAGE_BITS) - 1) // wraps after 194 days
#define MINUTE_MASK (SECOND_MASK >> 8)             // wraps after 45 days
// A new key starts above 0, so that it is not evicted before it has had a chance.
#define FIRST_FREQUENCY 5
// Each step up takes this many more uses than the one before.
#define USES_PER_STEP 10

static uint32_t second_of(int64_t now) {
    return (uint32_t)(now / 1000) & SECOND_MASK;
}

static uint32_t minute_of(int64_t now) {
    return (uint32_t)(now / 60000) & MINUTE_MASK;
}

static uint32_t idle_minutes(uint32_t usage, int64_t now) {
    return (minute_of(now) - (usage >> 8)) & MINUTE_MASK;
}

uint32_t usage_new(bool counted, int64_t now) {
    return counted ? minute_of(now) << 8 | FIRST_FREQUENCY : second_of(now);
}

uint32_t usage_after_use(uint32_t usage, bool counted, int64_t now, uint64_t chance) {
    if (!counted)
        return second_of(now);
    unsigned frequency = usage_frequency(usage, counted, now);
    unsigned steps = frequency > FIRST_FREQUENCY ? frequency - FIRST_FREQUENCY : 0;
    if (frequency < UINT8_MAX && chance % (steps * USES_PER_STEP + 1) == 0)
        frequency++;
    return minute_of(now) << 8 | frequency;
}

int64_t usage_idle_seconds(uint32_t usage, bool counted, int64_t now) {
    return counted ? idle_minutes(usage, now) * 60 : (second_of(now) - usage) & SECOND_MASK;
}

unsigned usage_frequency(uint32_t usage, bool counted, int64_t now) {
    unsigned frequency = counted ? usage & UINT8_MAX : 0;
    return frequency - MIN(frequency, idle_minutes(usage, now));
}
