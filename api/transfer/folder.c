// A data folder, as a source and as a sink.
#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "api/transfer/endpoints.h"
#include "base/memory.h"

// Waiting for the disk now and then keeps the log from piling up in memory.
#define MAX_UNCOMMITTED (8 * MIB)

struct folder {
    struct transfer_source source;
    struct transfer_sink sink;
    struct engine *engine;
    struct engine_worker *worker;
    struct arena arena;
    struct unit unit;
    uint64_t position; // of the last write
    size_t uncommitted;
};

static struct reply_reader run(struct folder *folder, const struct slice *argv, size_t argc) {
    struct unit *unit = &folder->unit;
    arena_reset(&folder->arena);
    unit_reset(unit);
    struct slice *words = ARENA_ARRAY(&folder->arena, struct slice, argc), error;
    memcpy(words, argv, argc * sizeof *argv);
    const struct command *command = command_resolve(words, argc, &folder->arena, &error);
    if (command) {
        unit_add_resolved(unit, command, words, argc);
        engine_run(folder->worker, unit, NULL);
        folder->position = MAX(folder->position, unit->position);
    } else {
        reply_error(&unit->reply, "%.*s", SLICE_ARGS(error));
    }
    return reply_reader_at(&unit->reply, 0);
}

static void post_semaphore(void *committed) {
    sem_post(committed);
}

static void await_commit(struct folder *folder) {
    sem_t committed;
    sem_init(&committed, 0, 0);
    if (engine_notify_at(folder->worker, folder->position, post_semaphore, &committed))
        TEMP_FAILURE_RETRY(sem_wait(&committed));
    sem_destroy(&committed);
    folder->uncommitted = 0;
}

static void close_folder(struct folder *folder) {
    reply_free(&folder->unit.reply);
    arena_free(&folder->arena);
    engine_worker_free(folder->worker);
    engine_close(folder->engine);
    memory_free(folder);
}

static bool answer(struct transfer_source *source, const struct slice *argv, size_t argc,
                   struct reply_reader *reply, struct failure *failure) {
    *reply = run(CONTAINER_OF(source, struct folder, source), argv, argc);
    return true;
}

static void close_source(struct transfer_source *source) {
    close_folder(CONTAINER_OF(source, struct folder, source));
}

static enum sink_status write_command(struct transfer_sink *sink, const struct slice *argv,
                                      size_t argc, struct failure *failure) {
    struct folder *folder = CONTAINER_OF(sink, struct folder, sink);
    struct reply_item first = reply_peek(run(folder, argv, argc));
    if (first.kind == REPLY_ERROR) {
        failure_set(failure, "%.*s", SLICE_ARGS(first.bytes));
        bool is_full = folder->unit.outcome == UNIT_REFUSED || first.error == ERROR_OUT_OF_MEMORY;
        return is_full ? SINK_BROKEN : SINK_REJECTED;
    }
    folder->uncommitted += argc * sizeof *argv + slices_len(argv, argc);
    if (folder->uncommitted > MAX_UNCOMMITTED)
        await_commit(folder);
    return SINK_TAKEN;
}

static bool close_sink(struct transfer_sink *sink, struct failure *failure) {
    struct folder *folder = CONTAINER_OF(sink, struct folder, sink);
    await_commit(folder);
    close_folder(folder);
    return true;
}

static struct folder *open_folder(const struct config *config, struct failure *failure) {
    if (config->ephemeral || config->upstream) {
        failure_set(failure,
                    "this works on a data folder, so neither --ephemeral nor --upstream applies");
        return NULL;
    }
    struct engine_options options = config->engine;
    options.durability.folder = config->data;
    options.durability.sync_every_second = false;
    options.eviction = EVICTION_NONE; // it would drop keys and report them copied
    struct engine *engine = engine_open(&options, failure);
    if (!engine)
        return NULL;
    struct folder *folder = memory_alloc(sizeof *folder);
    *folder = (struct folder){.source = {NULL, answer, close_source},
                              .sink = {write_command, close_sink},
                              .engine = engine,
                              .worker = engine_worker_new(engine),
                              .unit.arena = &folder->arena};
    return folder;
}

struct transfer_source *folder_source_open(const struct config *config, struct failure *failure) {
    // Opening would make the folder, and a misspelt name would look like an empty database.
    if (access(config->data, F_OK) != 0) {
        failure_set(failure, "cannot open the data folder %s: %m; name it with --data",
                    config->data);
        return NULL;
    }
    struct folder *folder = open_folder(config, failure);
    return folder ? &folder->source : NULL;
}

struct transfer_sink *folder_sink_open(const struct config *config, struct failure *failure) {
    struct folder *folder = open_folder(config, failure);
    return folder ? &folder->sink : NULL;
}
