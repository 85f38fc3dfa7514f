// lobby ─ key ─ lane ─ place, of which a ticket has one for each of its keys
#include "api/backend/upstream/lobby.h"

#include "base/codec.h"
#include "base/memory.h"

struct lobby_key {
    struct ordered_node node;
    struct slice name;
    LIST_HEAD(, lane) lanes;
    enum { KEY_UNWANTED, KEY_UNTRACKED, KEY_TRACKED } state;
    TAILQ_ENTRY(lobby_key) siblings;
};

struct lane {
    struct lobby_key *key;
    struct slice name;
    bool wakes_all;
    TAILQ_HEAD(, place) places;
    LIST_ENTRY(lane) siblings;
};

struct place {
    struct lobby_ticket *ticket;
    struct lane *lane;
    TAILQ_ENTRY(place) siblings;
};

struct lobby_ticket {
    struct loop *loop;
    struct task *woken;
    bool waits;
    size_t count;
    struct place places[];
};

void lobby_init(struct lobby *lobby, struct loop *loop, struct task *has_untracked) {
    *lobby = (struct lobby){loop, has_untracked, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&lobby->untracked);
}

static int compare_key(const void *name, const struct ordered_node *node) {
    return slice_compare(*(const struct slice *)name,
                         CONTAINER_OF(node, struct lobby_key, node)->name);
}

static struct lobby_key *find_key(struct lobby *lobby, struct slice name) {
    return ORDERED_ITEM(ordered_find(&lobby->keys, &name, compare_key), struct lobby_key, node);
}

static struct slice name_after(void *end, struct slice name) {
    slice_copy_to(end, name);
    return (struct slice){end, name.len};
}

static struct lane *lane_for(struct lobby *lobby, struct slice key_name, struct slice name) {
    struct lobby_key *key = find_key(lobby, key_name);
    if (!key) {
        key = memory_alloc(sizeof *key + key_name.len);
        *key = (struct lobby_key){.name = name_after(key + 1, key_name)};
        ordered_insert(&lobby->keys, &key->node, &key_name, compare_key);
    }
    struct lane *lane;
    LIST_FOREACH (lane, &key->lanes, siblings)
        if (lane->wakes_all == !name.data && slice_equal(lane->name, name))
            return lane;
    lane = memory_alloc(sizeof *lane + name.len);
    *lane = (struct lane){key, name_after(lane + 1, name), !name.data};
    TAILQ_INIT(&lane->places);
    LIST_INSERT_HEAD(&key->lanes, lane, siblings);
    return lane;
}

struct lobby_ticket *lobby_enter(struct lobby *lobby, const struct ticket_request *request) {
    struct lobby_ticket *ticket =
        memory_alloc(sizeof *ticket + request->key_count * sizeof(struct place));
    *ticket = (struct lobby_ticket){request->loop, request->woken, .count = request->key_count};
    pthread_mutex_lock(&lobby->lock);
    for (size_t i = 0; i < ticket->count; i++) {
        struct place *place = &ticket->places[i];
        *place = (struct place){ticket, lane_for(lobby, request->keys[i], request->lane)};
        TAILQ_INSERT_TAIL(&place->lane->places, place, siblings);
    }
    pthread_mutex_unlock(&lobby->lock);
    return ticket;
}

static void mark_untracked(struct lobby *lobby, struct lobby_key *key) {
    key->state = KEY_UNTRACKED;
    TAILQ_INSERT_TAIL(&lobby->untracked, key, siblings);
}

void lobby_wait(struct lobby *lobby, struct lobby_ticket *ticket) {
    pthread_mutex_lock(&lobby->lock);
    for (size_t i = 0; i < ticket->count; i++) {
        struct lobby_key *key = ticket->places[i].lane->key;
        if (key->state == KEY_UNWANTED) {
            mark_untracked(lobby, key);
            loop_post(lobby->loop, lobby->has_untracked);
        }
    }
    pthread_mutex_unlock(&lobby->lock);
    ticket->waits = true;
    lobby->waiter_count++;
}

static void wake_lane(const struct lane *lane) {
    for (const struct place *place = TAILQ_FIRST(&lane->places); place;
         place = lane->wakes_all ? TAILQ_NEXT(place, siblings) : NULL)
        loop_post(place->ticket->loop, place->ticket->woken);
}

static void vacate(struct lobby *lobby, struct place *place) {
    struct lane *lane = place->lane;
    struct lobby_key *key = lane->key;
    bool was_first = TAILQ_FIRST(&lane->places) == place;
    TAILQ_REMOVE(&lane->places, place, siblings);
    if (was_first && !lane->wakes_all)
        wake_lane(lane);
    if (!TAILQ_EMPTY(&lane->places))
        return;
    LIST_REMOVE(lane, siblings);
    memory_free(lane);
    if (!LIST_EMPTY(&key->lanes))
        return;
    if (key->state == KEY_UNTRACKED)
        TAILQ_REMOVE(&lobby->untracked, key, siblings);
    ordered_remove(&lobby->keys, &key->node);
    memory_free(key);
}

void lobby_leave(struct lobby *lobby, struct lobby_ticket *ticket) {
    // First, or the next in line could be answered while this one is still counted.
    lobby->waiter_count -= ticket->waits;
    pthread_mutex_lock(&lobby->lock);
    for (size_t i = 0; i < ticket->count; i++)
        vacate(lobby, &ticket->places[i]);
    pthread_mutex_unlock(&lobby->lock);
    memory_free(ticket);
}

void lobby_wake(struct lobby *lobby, struct slice name) {
    pthread_mutex_lock(&lobby->lock);
    const struct lobby_key *key = find_key(lobby, name);
    for (const struct lane *lane = key ? LIST_FIRST(&key->lanes) : NULL; lane;
         lane = LIST_NEXT(lane, siblings))
        wake_lane(lane);
    pthread_mutex_unlock(&lobby->lock);
}

static void untrack(struct lobby *lobby, struct lobby_key *key) {
    if (key && key->state == KEY_TRACKED)
        mark_untracked(lobby, key);
}

void lobby_untrack(struct lobby *lobby, struct slice name) {
    pthread_mutex_lock(&lobby->lock);
    if (name.data) {
        untrack(lobby, find_key(lobby, name));
    } else {
        ORDERED_FOREACH (struct lobby_key, key, &lobby->keys, node)
            untrack(lobby, key);
    }
    pthread_mutex_unlock(&lobby->lock);
}

void lobby_take_untracked(struct lobby *lobby, struct buffer *names) {
    pthread_mutex_lock(&lobby->lock);
    for (struct lobby_key *key; (key = TAILQ_FIRST(&lobby->untracked));) {
        TAILQ_REMOVE(&lobby->untracked, key, siblings);
        key->state = KEY_TRACKED;
        encode_bytes(names, key->name);
    }
    pthread_mutex_unlock(&lobby->lock);
}
