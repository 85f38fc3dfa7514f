// Saves a large vector set in slices: see types/saver.h. The saved form has each node's member, and
// then each node's links. These are the saver's items, and its images are their saved forms.
#include "types/journal.h"
#include "types/vector/vector_set.h"

struct vector_saver {
    struct saver saver;
    size_t nodes, saved;
    size_t entry_id;
};

static void save_item(const struct vector_saver *self, size_t item, struct buffer *out) {
    const struct vector_set *set = self->saver.value.vectors;
    if (item < self->nodes)
        vector_set_save_member(set, set->graph.nodes[item]->owner, out);
    else
        hnsw_save_node_links(&set->graph, set->graph.nodes[item - self->nodes], out);
}

static bool save_slice(struct saver *saver) {
    struct vector_saver *self = (struct vector_saver *)saver;
    for (size_t seen = 0; self->saved < 2 * self->nodes && !saver_slice_is_full(saver, seen);
         seen++, self->saved++) {
        struct slice image;
        if (self->saved == self->nodes)
            encode_unsigned(&saver->out, self->entry_id);
        if (saver_find(saver, SAVER_INDEX(self->saved), &image))
            buffer_append(&saver->out, image);
        else
            save_item(self, self->saved, &saver->out);
    }
    return self->saved < 2 * self->nodes;
}

struct saver *vector_set_start_saver(const struct value *value) {
    struct vector_saver *self = saver_new(sizeof *self, save_slice, NULL);
    self->nodes = value->vectors->graph.size;
    self->entry_id = value->vectors->graph.entry->id;
    vector_set_save_shape(value->vectors, &self->saver.out);
    return &self->saver;
}

static void keep_item(struct vector_saver *self, size_t item) {
    if (item < self->saved || saver_find(&self->saver, SAVER_INDEX(item), NULL))
        return;
    struct buffer image = {0};
    save_item(self, item, &image);
    saver_keep(&self->saver, SAVER_INDEX(item), buffer_slice(&image));
    buffer_free(&image);
}

void vector_set_keep_node(void *saver, uint32_t id, bool only_links) {
    struct vector_saver *self = saver;
    if (id >= self->nodes)
        return;
    if (!only_links)
        keep_item(self, id);
    keep_item(self, self->nodes + id);
}
