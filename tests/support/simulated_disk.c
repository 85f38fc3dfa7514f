#include "tests/support/simulated_disk.h"

#include <errno.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "storage/file.h"
#include "tests/support/test.h"

#define SECTOR 512
#define MAX_NAMES 256

// A write; or, without bytes, a change of size.
struct change {
    struct change *next;
    uint64_t offset;
    size_t len;
    char bytes[];
};

struct inode {
    struct buffer current, synced;
    struct change *unsynced, **last;
    size_t handles;
};

struct names {
    struct name {
        struct file_name name;
        int inode;
    } items[MAX_NAMES];
    size_t count;
};

// A creation has no `from`, and a removal no `to`.
struct move {
    struct file_name from, to;
    int inode;
};

struct simulated {
    struct disk disk;
    pthread_mutex_t lock;
    pthread_cond_t conduct_changed;
    struct inode **inodes; // a handle is an index
    size_t inode_count;
    struct names current, synced;
    struct move *moves;
    size_t move_count;

    uint64_t capacity;
    size_t hanging;
    enum sync_behaviour behaviour;
    uint64_t steps_to_crash, crash_seed;
    enum crash_kind crash_kind;
    struct disk *crashed;
};

static struct simulated *lock(struct disk *disk) {
    struct simulated *sim = CONTAINER_OF(disk, struct simulated, disk);
    pthread_mutex_lock(&sim->lock);
    return sim;
}

static int64_t unlock(struct simulated *sim, int64_t result) {
    pthread_mutex_unlock(&sim->lock);
    return result;
}

// Files.

static void resize(struct buffer *file, uint64_t size) {
    if (size > file->len)
        memset(buffer_reserve(file, size - file->len), 0, size - file->len);
    file->len = size;
}

static void put(struct buffer *file, uint64_t offset, struct slice bytes) {
    resize(file, MAX(file->len, offset + bytes.len));
    slice_copy_to(file->data + offset, bytes);
}

static void apply(struct buffer *file, const struct change *change) {
    if (change->len)
        put(file, change->offset, (struct slice){change->bytes, change->len});
    else
        resize(file, change->offset);
}

static void add_change(struct inode *inode, uint64_t offset, struct slice bytes) {
    struct change *change = memory_alloc(sizeof *change + bytes.len);
    *change = (struct change){.offset = offset, .len = bytes.len};
    slice_copy_to(change->bytes, bytes);
    *inode->last = change;
    inode->last = &change->next;
    apply(&inode->current, change);
}

static void sync_inode(struct inode *inode) {
    for (struct change *change; (change = inode->unsynced); memory_free(change)) {
        apply(&inode->synced, change);
        inode->unsynced = change->next;
    }
    inode->last = &inode->unsynced;
}

static void empty_inode(struct inode *inode) {
    sync_inode(inode);
    buffer_free(&inode->current);
    buffer_free(&inode->synced);
}

static int add_inode(struct simulated *sim) {
    struct inode *inode = memory_alloc_zeroed(sizeof *inode);
    inode->last = &inode->unsynced;
    sim->inodes = memory_resize(sim->inodes, (sim->inode_count + 1) * sizeof *sim->inodes);
    sim->inodes[sim->inode_count] = inode;
    return (int)sim->inode_count++;
}

// Names.

static struct file_name name_of(const char *text) {
    struct file_name name = {0};
    strncpy(name.text, text, sizeof name.text - 1);
    return name;
}

static struct name *find(struct names *names, const char *text) {
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i].name.text, text) == 0)
            return &names->items[i];
    return NULL;
}

static void unname(struct names *names, const char *text) {
    struct name *name = find(names, text);
    if (name)
        *name = names->items[--names->count];
}

static void apply_move(struct names *names, const struct move *move) {
    unname(names, move->from.text);
    if (!*move->to.text)
        return;
    unname(names, move->to.text);
    if (names->count == MAX_NAMES)
        abort();
    names->items[names->count++] = (struct name){move->to, move->inode};
}

static void add_move(struct simulated *sim, const char *from, const char *to, int inode) {
    sim->moves = memory_resize(sim->moves, (sim->move_count + 1) * sizeof *sim->moves);
    sim->moves[sim->move_count] = (struct move){name_of(from), name_of(to), inode};
    apply_move(&sim->current, &sim->moves[sim->move_count++]);
}

static uint64_t used(const struct simulated *sim) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < sim->current.count; i++)
        bytes += sim->inodes[sim->current.items[i].inode]->current.len;
    return bytes;
}

// Crashes.

enum fate { KEPT, DROPPED, GARBLED, BY_SECTOR };

static void land_by_chance(struct buffer *file, const struct change *change, struct random *dice) {
    enum fate fate = random_below(dice, change->len ? BY_SECTOR + 1 : DROPPED + 1);
    if (fate == KEPT)
        apply(file, change);
    for (size_t at = 0, len; fate >= GARBLED && at < change->len; at += len) {
        uint64_t offset = change->offset + at;
        len = MIN(SECTOR - offset % SECTOR, change->len - at);
        enum fate of_sector = fate == GARBLED ? GARBLED : random_below(dice, GARBLED + 1);
        if (of_sector != DROPPED)
            put(file, offset, (struct slice){change->bytes + at, len});
        for (size_t i = 0; of_sector == GARBLED && i < len; i += 1 + random_below(dice, 64))
            file->data[offset + i] = (char)random_next(dice);
    }
}

static void copy_inode(struct inode *to, const struct inode *from, enum crash_kind kind,
                       struct random *dice) {
    buffer_append(&to->synced, buffer_slice(&from->synced));
    const struct change *change = from->unsynced;
    for (; kind == CRASH_POWER_CUT && change; change = change->next)
        land_by_chance(&to->synced, change, dice);
    buffer_append(&to->current, buffer_slice(&to->synced));
    for (; change; change = change->next)
        add_change(to, change->offset, (struct slice){change->bytes, change->len});
}

static struct disk *crash(const struct simulated *sim, enum crash_kind kind, uint64_t seed) {
    struct random dice = {seed};
    struct simulated *crashed = CONTAINER_OF(simulated_disk_new(), struct simulated, disk);
    for (size_t i = 0; i < sim->inode_count; i++) {
        int inode = add_inode(crashed);
        copy_inode(crashed->inodes[inode], sim->inodes[i], kind, &dice);
    }
    crashed->current = crashed->synced = sim->synced;
    for (const struct move *move = sim->moves; move != sim->moves + sim->move_count; move++) {
        if (kind == CRASH_KILL) {
            add_move(crashed, move->from.text, move->to.text, move->inode);
        } else if (random_below(&dice, 2)) {
            apply_move(&crashed->current, move);
            apply_move(&crashed->synced, move);
        }
    }
    return &crashed->disk;
}

// Every call that changes or syncs anything begins with this.
static struct simulated *lock_for_step(struct disk *disk) {
    struct simulated *sim = lock(disk);
    if (sim->steps_to_crash && --sim->steps_to_crash == 0)
        sim->crashed = crash(sim, sim->crash_kind, sim->crash_seed);
    return sim;
}

// The calls.

static int sim_open(struct disk *disk, const char *text, enum disk_access access) {
    struct simulated *sim = access == DISK_CREATE ? lock_for_step(disk) : lock(disk);
    const struct name *name = find(&sim->current, text);
    if (!name && access != DISK_CREATE)
        return unlock(sim, -ENOENT);
    int inode = name ? name->inode : add_inode(sim);
    if (!name)
        add_move(sim, "", text, inode);
    else if (access == DISK_CREATE)
        add_change(sim->inodes[inode], 0, SLICE(""));
    sim->inodes[inode]->handles++;
    return unlock(sim, inode);
}

static void sim_close(struct disk *disk, int handle) {
    struct simulated *sim = lock(disk);
    sim->inodes[handle]->handles--;
    unlock(sim, 0);
}

static int64_t sim_size(struct disk *disk, int handle) {
    struct simulated *sim = lock(disk);
    return unlock(sim, sim->inodes[handle]->current.len);
}

static int sim_read(struct disk *disk, int handle, char *bytes, size_t len, uint64_t offset) {
    struct simulated *sim = lock(disk);
    struct slice file = buffer_slice(&sim->inodes[handle]->current);
    if (offset + len > file.len)
        return unlock(sim, -ENODATA);
    slice_copy_to(bytes, slice_head(slice_skip(file, offset), len));
    return unlock(sim, 0);
}

// The size to which a file can grow.
static uint64_t size_limit(const struct simulated *sim, const struct inode *inode) {
    return inode->current.len + (sim->capacity - MIN(used(sim), sim->capacity));
}

static int sim_write(struct disk *disk, int handle, struct slice bytes, uint64_t offset) {
    struct simulated *sim = lock_for_step(disk);
    uint64_t limit = size_limit(sim, sim->inodes[handle]);
    struct slice fitting = slice_head(bytes, limit - MIN(offset, limit));
    if (fitting.len)
        add_change(sim->inodes[handle], offset, fitting);
    return unlock(sim, fitting.len < bytes.len ? -ENOSPC : 0);
}

static int sim_allocate(struct disk *disk, int handle, uint64_t offset, uint64_t len) {
    struct simulated *sim = lock_for_step(disk);
    struct inode *inode = sim->inodes[handle];
    if (offset + len > size_limit(sim, inode))
        return unlock(sim, -ENOSPC);
    if (offset + len > inode->current.len)
        add_change(inode, offset + len, SLICE(""));
    return unlock(sim, 0);
}

static int sim_truncate(struct disk *disk, int handle, uint64_t size) {
    struct simulated *sim = lock_for_step(disk);
    add_change(sim->inodes[handle], size, SLICE(""));
    return unlock(sim, 0);
}

static void sim_write_back(struct disk *disk, int handle) {
}

static struct simulated *lock_for_sync(struct disk *disk) {
    struct simulated *sim = lock_for_step(disk);
    sim->hanging++;
    while (sim->behaviour == SYNC_HANGS)
        pthread_cond_wait(&sim->conduct_changed, &sim->lock);
    sim->hanging--;
    return sim;
}

static int sim_sync(struct disk *disk, int handle) {
    struct simulated *sim = lock_for_sync(disk);
    if (sim->behaviour == SYNC_FAILS)
        return unlock(sim, -EIO);
    if (sim->behaviour != SYNC_SKIPS_FILES)
        sync_inode(sim->inodes[handle]);
    return unlock(sim, 0);
}

static bool is_named(const struct names *names, size_t inode) {
    for (size_t i = 0; i < names->count; i++)
        if ((size_t)names->items[i].inode == inode)
            return true;
    return false;
}

static int sim_sync_folder(struct disk *disk) {
    struct simulated *sim = lock_for_sync(disk);
    if (sim->behaviour != SYNC_SKIPS_FOLDER) {
        sim->synced = sim->current;
        sim->move_count = 0;
        for (size_t i = 0; i < sim->inode_count; i++)
            if (!sim->inodes[i]->handles && !is_named(&sim->current, i))
                empty_inode(sim->inodes[i]);
    }
    return unlock(sim, 0);
}

static int sim_list(struct disk *disk, disk_visitor *visit, void *context) {
    struct simulated *sim = lock(disk);
    for (size_t i = 0; i < sim->current.count; i++)
        visit(context, sim->current.items[i].name.text);
    return unlock(sim, 0);
}

static int sim_rename(struct disk *disk, const char *from, const char *to) {
    struct simulated *sim = lock_for_step(disk);
    const struct name *name = find(&sim->current, from);
    if (!name)
        return unlock(sim, -ENOENT);
    add_move(sim, from, to, name->inode);
    return unlock(sim, 0);
}

static int sim_remove(struct disk *disk, const char *name) {
    return sim_rename(disk, name, "");
}

// The controls.

struct disk *simulated_disk_new(void) {
    struct simulated *sim = memory_alloc_zeroed(sizeof *sim);
    sim->disk = (struct disk){
        .path = "simulated",
        .open = sim_open,
        .close = sim_close,
        .size = sim_size,
        .read = sim_read,
        .write = sim_write,
        .allocate = sim_allocate,
        .truncate = sim_truncate,
        .write_back = sim_write_back,
        .sync = sim_sync,
        .list = sim_list,
        .rename = sim_rename,
        .remove = sim_remove,
        .sync_folder = sim_sync_folder,
    };
    pthread_mutex_init(&sim->lock, NULL);
    pthread_cond_init(&sim->conduct_changed, NULL);
    sim->capacity = INT64_MAX;
    return &sim->disk;
}

void simulated_disk_free(struct disk *disk) {
    struct simulated *sim = CONTAINER_OF(disk, struct simulated, disk);
    for (size_t i = 0; i < sim->inode_count; i++) {
        struct inode *inode = sim->inodes[i];
        assert_int_equal(inode->handles, 0);
        empty_inode(inode);
        memory_free(inode);
    }
    memory_free(sim->inodes);
    memory_free(sim->moves);
    memory_free(sim);
}

struct disk *simulated_disk_crash_now(struct disk *disk, enum crash_kind kind, uint64_t seed) {
    struct simulated *sim = lock(disk);
    struct disk *crashed = crash(sim, kind, seed);
    unlock(sim, 0);
    return crashed;
}

void simulated_disk_crash_at(struct disk *disk, uint64_t step, enum crash_kind kind,
                             uint64_t seed) {
    struct simulated *sim = lock(disk);
    sim->steps_to_crash = step;
    sim->crash_kind = kind;
    sim->crash_seed = seed;
    unlock(sim, 0);
}

bool simulated_disk_has_crashed(struct disk *disk) {
    struct simulated *sim = lock(disk);
    return unlock(sim, sim->crashed != NULL);
}

struct disk *simulated_disk_take_crashed(struct disk *disk) {
    struct simulated *sim = lock(disk);
    struct disk *crashed = sim->crashed;
    sim->crashed = NULL;
    sim->steps_to_crash = 0;
    unlock(sim, 0);
    return crashed;
}

void simulated_disk_set_capacity(struct disk *disk, uint64_t bytes) {
    struct simulated *sim = lock(disk);
    sim->capacity = bytes;
    unlock(sim, 0);
}

uint64_t simulated_disk_used(struct disk *disk) {
    struct simulated *sim = lock(disk);
    return unlock(sim, used(sim));
}

size_t simulated_disk_hanging(struct disk *disk) {
    struct simulated *sim = lock(disk);
    return unlock(sim, sim->hanging);
}

void simulated_disk_set_sync(struct disk *disk, enum sync_behaviour behaviour) {
    struct simulated *sim = lock(disk);
    sim->behaviour = behaviour;
    pthread_cond_broadcast(&sim->conduct_changed);
    unlock(sim, 0);
}
