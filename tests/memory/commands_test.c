// Every command's example, with its arguments repeated and made large, against the formula for peak
// memory. A new command is tried as soon as it has an example.
#include "base/number.h"
#include "tests/support/limited_server.h"

#define SCRIPT                                                                                     \
    "local kept, at = {}, tonumber(table.remove(ARGV, 1)) local name = ARGV[at] "                  \
    "for i = 1, 250 do if name then ARGV[at] = name .. i end "                                     \
    "kept[i] = redis.pcall(unpack(ARGV)) end return kept"

struct words {
    struct slice *argv;
    size_t argc;
};

struct trial {
    struct limited_server *server;
    const char *example;
    const struct command *command;
    struct words largest; // the form with the largest reply so far
    size_t largest_reply;
};

// Puts `copies` of the `width` arguments at `at` in their place.
static struct words repeat(struct trial *trial, struct words words, size_t at, size_t width,
                           size_t copies) {
    struct words longer = {
        ARENA_ARRAY(&trial->server->arena, struct slice, words.argc + copies * width)};
    for (size_t i = 0; i < at; i++)
        longer.argv[longer.argc++] = words.argv[i];
    for (size_t i = 0; i < copies * width; i++)
        longer.argv[longer.argc++] = words.argv[at + i % width];
    for (size_t i = at + width; i < words.argc; i++)
        longer.argv[longer.argc++] = words.argv[i];
    return longer;
}

static struct words replace(struct trial *trial, struct words words, size_t at, struct slice word) {
    struct words copy = repeat(trial, words, at, 1, 1);
    copy.argv[at] = word;
    return copy;
}

static void finish(struct trial *trial, bool changed, const char *how) {
    limited_server_check(trial->server, trial->example, how);
    if (changed && trial->command->flags & COMMAND_WRITES)
        limited_server_refill(trial->server);
}

static void run_alone(struct trial *trial, struct words words, const char *how) {
    struct resp_client *client = &trial->server->admin;
    // In a transaction, a blocking command does not wait.
    resp_encode(&client->output, SLICE_LIST(SLICE("MULTI")));
    bool blocks = trial->command->flags & COMMAND_BLOCKS;
    if (!blocks)
        client->output.len = 0;
    struct reply_item answer = reply_peek(resp_client_run(client, words.argv, words.argc));
    if (blocks) {
        resp_client_run(client, SLICE_LIST(SLICE("EXEC")));
        answer = reply_peek(resp_client_receive(client));
    }
    if (answer.kind != REPLY_ERROR && client->reply.items.len > trial->largest_reply) {
        trial->largest = words;
        trial->largest_reply = client->reply.items.len;
    }
    finish(trial, answer.kind != REPLY_ERROR, how);
}

static void repeat_arguments(struct trial *trial, struct words words, size_t at) {
    for (size_t width = 1; width <= 3 && at + width <= words.argc; width++)
        run_alone(trial, repeat(trial, words, at, width, REPEATS), "with repeated arguments");
    int64_t count;
    if (!number_parse_integer(words.argv[at - 1], &count) || count > 9)
        return;
    struct slice more = arena_integer(&trial->server->arena, count + REPEATS - 1);
    run_alone(trial, repeat(trial, replace(trial, words, at - 1, more), at, 1, REPEATS),
              "with a larger count of arguments");
}

static void enlarge_argument(struct trial *trial, struct words words, size_t at) {
    static const char *const numbers[] = {"-1", "300000", "-200000000", "500000000"};
    int64_t number;
    if (number_parse_integer(words.argv[at], &number)) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            run_alone(trial, replace(trial, words, at, slice_of(numbers[i])), numbers[i]);
    } else if (slice_starts_with(words.argv[at], SLICE("$"))) {
        words = replace(trial, words, at, SLICE("$.a[*]"));
        struct slice text = arena_printf(&trial->server->arena, "\"%*s\"", (int)LARGE_LEN, "");
        run_alone(trial, replace(trial, words, MIN(at + 1, words.argc - 1), text),
                  "at many places");
    } else if (trial->command->type == TYPE_STRING) {
        run_alone(trial, replace(trial, words, at, SLICE("bitmap2")), "on a sparse string");
    } else if (trial->command->type != TYPE_HASH && at <= 3) {
        struct words largest = trial->largest; // too slow to ask for many times
        run_alone(trial, replace(trial, words, at, SLICE("integers")), "on many integers");
        trial->largest = largest;
    }
    run_alone(trial, replace(trial, words, at, large_value()), "with a large argument");
}

// Each time with another name for the key at `at`, unless that is 0.
static void run_many_times(struct trial *trial, struct words words, size_t at) {
    struct resp_client *client = &trial->server->admin;
    struct arena *arena = &trial->server->arena;
    resp_client_run(client, SLICE_LIST(SLICE("MULTI")));
    for (size_t i = 0; i < REPEATS; i++) {
        struct slice name = arena_printf(arena, "%.*s%zu", SLICE_ARGS(words.argv[at]), i);
        resp_encode(&client->output, at ? replace(trial, words, at, name).argv : words.argv,
                    words.argc);
    }
    resp_encode(&client->output, SLICE_LIST(SLICE("EXEC")));
    for (size_t i = 0; i <= REPEATS; i++)
        resp_client_receive(client);
    finish(trial, true, "in a transaction");

    struct words script = repeat(trial, words, 0, 1, 5);
    script.argv[0] = SLICE("EVAL");
    script.argv[1] = SLICE(SCRIPT);
    script.argv[2] = SLICE("0");
    script.argv[3] = arena_integer(arena, at ? (int64_t)at + 1 : 0);
    resp_client_run(client, script.argv, script.argc);
    finish(trial, true, "in a script");
}

static void try_example(struct limited_server *server, const char *example) {
    struct arena *arena = &server->arena;
    struct words words;
    words.argc = words_split(example_spell(example, "", arena), arena, &words.argv);
    struct trial trial = {server, example, example_command(example, arena), words};
    run_alone(&trial, words, "as it is");
    for (size_t at = 1; at < words.argc; at++) {
        repeat_arguments(&trial, words, at);
        enlarge_argument(&trial, words, at);
    }
    run_many_times(&trial, words, 0);
    struct key_positions keys = command_keys(trial.command, words.argv, words.argc);
    for (size_t i = 0; trial.command->flags & COMMAND_WRITES && i < key_positions_total(&keys); i++)
        run_many_times(&trial, words, key_positions_at(&keys, i));

    if (trial.largest_reply < LARGE_LEN || trial.command->flags & COMMAND_BLOCKS)
        return;
    struct buffer pipeline = {0};
    size_t copies = trial.largest.argc > REPEATS ? 1 : 1 + random_below(&server->random, 40);
    for (size_t i = 0; i < copies && pipeline.len < LARGE_LEN; i++)
        resp_encode(&pipeline, trial.largest.argv, trial.largest.argc);
    limited_server_ignore_replies(server, &server->process.ports[1], buffer_slice(&pipeline),
                                  example);
    buffer_free(&pipeline);
    finish(&trial, true, "afterwards");
}

static void no_command_takes_the_server_past_its_peak(void **state) {
    struct limited_server *server = *state;
    EXAMPLES_FOREACH (example, example_commands) {
        try_example(server, example->text);
        arena_reset(&server->arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(no_command_takes_the_server_past_its_peak,
                                        limited_server_setup, limited_server_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
