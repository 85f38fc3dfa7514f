#include "api/backend/upstream/hidden_key.h"

#include "api/backend/upstream/slot.h"

void hidden_key_begin(struct buffer *name, const char *role, int slot) {
    buffer_printf(name, HIDDEN_PREFIX "{%u}%s:", slot < 0 ? 0 : slot_tag(slot), role);
}

void hidden_key_touch(struct link *link, int slot, link_callback *answered, void *context) {
    struct buffer name = {0};
    hidden_key_begin(&name, "marker", slot);
    LINK_ASK(link, answered, context, SLICE("SET"), buffer_slice(&name), SLICE(""));
    LINK_ASK(link, NULL, NULL, SLICE("DEL"), buffer_slice(&name));
    buffer_free(&name);
}

void hidden_key_force_touch(struct link *link, int slot, link_callback *answered, void *context) {
    struct buffer name = {0};
    hidden_key_begin(&name, "marker", slot);
    LINK_ASK(link, answered, context, SLICE("EVAL"),
             SLICE("#!lua flags=allow-oom\n"
                   "redis.call('set', KEYS[1], '') redis.pcall('del', KEYS[1])"),
             SLICE("1"), buffer_slice(&name));
    buffer_free(&name);
}
