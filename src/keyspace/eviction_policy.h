// Which keys are evicted when memory is full.
#pragma once

enum eviction_policy {
    EVICTION_NONE,
    EVICTION_LRU, // those unused for longest
    EVICTION_LFU, // those used least often
    EVICTION_TTL, // those nearest their deadline, and none that has no deadline
    EVICTION_POLICY_COUNT
};

static inline const char *eviction_policy_name(enum eviction_policy policy) {
    return (const char *[]){"none", "lru", "lfu", "ttl"}[policy];
}
