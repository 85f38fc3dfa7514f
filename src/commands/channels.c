// PUBLISH, SPUBLISH and PUBSUB. Subscribing belongs to a connection, so each transport does that
// itself.
#include "base/glob.h"
#include "commands/arguments.h"
#include "commands/dispatch.h"

// The message is sent when the unit commits, so subscribers never get it before the unit's writes
// are in the log.
static void run_publish(struct call *call) {
    bool sharded = call->command->variant == TOPIC_SHARD_CHANNEL;
    if (!access_may_publish(call->dispatch->access, call->argv[1])) {
        call_fail_as(call, ERROR_FORBIDDEN, ERROR_CHANNEL_DENIED);
        return;
    }
    size_t receivers = hub_count_receivers(call->dispatch->hub, call->argv[1], sharded);
    if (receivers && !hub_has_room(call->dispatch->hub, call->argv[2].len)) {
        call_fail_as(
            call, ERROR_UNAVAILABLE,
            "UNAVAILABLE clients hold too much of --max-buffered for a message of this size");
        return;
    }
    if (receivers) {
        struct publication publication = {blob_new(call->argv[1]), blob_new(call->argv[2]),
                                          sharded};
        buffer_append(&call->dispatch->publications,
                      (struct slice){(const char *)&publication, sizeof publication});
    }
    reply_integer(call->reply, (int64_t)receivers);
}

struct listing {
    struct call *call;
    size_t count;
};

static void list_channel(void *context, struct slice channel) {
    struct listing *listing = context;
    struct call *call = listing->call;
    if (call_may_see(call, channel) && (call->argc == 2 || glob_match(call->argv[2], channel))) {
        reply_bytes(call->reply, channel);
        listing->count++;
    }
}

static void run_channels(struct call *call) {
    enum topic_kind kind = call->command->variant;
    if (call->argc == 3 && !glob_is_bounded(call->argv[2])) {
        call_fail_as(call, ERROR_TOO_LARGE, ERROR_GLOB_TOO_LARGE);
        return;
    }
    if (call->argc > 3) {
        argument_fail_subcommand(call, "PUBSUB");
        return;
    }
    struct listing listing = {call};
    size_t opened = reply_open(call->reply, REPLY_ARRAY);
    hub_each_topic(call->dispatch->hub, kind, list_channel, &listing);
    reply_close(call->reply, opened, listing.count);
}

static void run_numsub(struct call *call) {
    enum topic_kind kind = call->command->variant;
    for (size_t i = 2; i < call->argc; i++) {
        if (!call_may_see(call, call->argv[i])) {
            call_fail_as(call, ERROR_FORBIDDEN, ERROR_CHANNEL_DENIED);
            return;
        }
    }
    reply_array(call->reply, 2 * (call->argc - 2));
    for (size_t i = 2; i < call->argc; i++) {
        size_t count = hub_count_subscribers(call->dispatch->hub, kind, call->argv[i]);
        reply_bytes(call->reply, call->argv[i]);
        reply_integer(call->reply, (int64_t)count);
    }
}

static void count_glob(void *context, struct slice glob) {
    struct listing *listing = context;
    listing->count += call_may_see(listing->call, glob);
}

static void run_pubsub_numpat(struct call *call) {
    struct listing listing = {call};
    hub_each_topic(call->dispatch->hub, TOPIC_CHANNELS, count_glob, &listing);
    reply_integer(call->reply, (int64_t)listing.count);
}

static void run_pubsub_help(struct call *call) {
    static const char *const lines[] = {
        "PUBSUB CHANNELS [<glob>]: the channels that have subscribers.",
        "PUBSUB NUMSUB [<channel> ...]: how many subscribe to each by name.",
        "PUBSUB NUMPAT: how many different globs have subscribers.",
        "PUBSUB SHARDCHANNELS [<glob>], SHARDNUMSUB [<channel> ...]: the same for SSUBSCRIBE.",
    };
    reply_lines(call->reply, lines, COUNT_OF(lines));
}

static const struct command channel_commands[] = {
    {"publish", run_publish, 3, COMMAND_WRITES, KEYS_NONE, TYPE_NONE, "O(receivers + globs)",
     .variant = TOPIC_CHANNEL},
    {"spublish", run_publish, 3, COMMAND_WRITES, KEYS_NONE, TYPE_NONE, "O(receivers)",
     .variant = TOPIC_SHARD_CHANNEL},
    {"pubsub|shardchannels", run_channels, -2, 0, KEYS_NONE, TYPE_NONE, "O(channels)",
     .variant = TOPIC_SHARD_CHANNEL},
    {"pubsub|shardnumsub", run_numsub, -2, 0, KEYS_NONE, TYPE_NONE, "O(log N) for each channel",
     .variant = TOPIC_SHARD_CHANNEL},
    {"pubsub|channels", run_channels, -2, 0, KEYS_NONE, TYPE_NONE, "O(channels)",
     .variant = TOPIC_CHANNEL},
    {"pubsub|numsub", run_numsub, -2, 0, KEYS_NONE, TYPE_NONE, "O(log N) for each channel",
     .variant = TOPIC_CHANNEL},
    {"pubsub|numpat", run_pubsub_numpat, 2, 0, KEYS_NONE, TYPE_NONE, "O(globs)"},
    {"pubsub|help", run_pubsub_help, 2, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
};
REGISTER_COMMANDS(channel_commands);
