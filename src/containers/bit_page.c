#include "containers/bit_page.h"

#include "base/bits.h"
#include "base/memory.h"

#define FEW_EDGES COUNT_OF(((struct bit_page *)0)->few_edges)
#define MAX_EDGES 2048
// The `edge_count` of a page of plain bytes. It is saved in files.
#define PLAIN (MAX_EDGES + 1)
// A write up to this long flips its bits one by one; a longer one rebuilds the page.
#define SHORT_WRITE 16

static const uint16_t *edges_of(const struct bit_page *page) {
    return page->edge_count <= FEW_EDGES ? page->few_edges : page->edges;
}

void bit_page_free(struct bit_page *page) {
    if (page->edge_count == PLAIN)
        memory_free(page->bytes);
    else if (page->edge_count > FEW_EDGES)
        memory_free(page->edges);
    *page = (struct bit_page){.number = page->number};
}

size_t bit_page_allocated(const struct bit_page *page) {
    if (page->edge_count == PLAIN)
        return BIT_PAGE_BYTES;
    return page->edge_count > FEW_EDGES ? page->edge_count * sizeof *page->edges : 0;
}

struct bit_page bit_page_copy(const struct bit_page *page) {
    struct bit_page copy = *page;
    size_t size = bit_page_allocated(page);
    if (size)
        copy.bytes = memcpy(memory_alloc(size), page->bytes, size);
    return copy;
}

// Keeps the edges that still fit, and returns them.
static uint16_t *set_edge_count(struct bit_page *page, size_t count) {
    size_t size = count * sizeof *page->edges;
    if (count > FEW_EDGES && page->edge_count > FEW_EDGES) {
        page->edges = memory_resize(page->edges, size);
    } else if (count > FEW_EDGES) {
        page->edges = memcpy(memory_alloc(size), page->few_edges, sizeof page->few_edges);
    } else if (page->edge_count > FEW_EDGES) {
        uint16_t *old = page->edges;
        memcpy(page->few_edges, old, sizeof page->few_edges);
        memory_free(old);
    }
    page->edge_count = (uint32_t)count;
    return count <= FEW_EDGES ? page->few_edges : page->edges;
}

// How many edges are at or before a bit. The bit is set if that is odd.
static size_t edges_through(const struct bit_page *page, size_t bit) {
    const uint16_t *edges = edges_of(page);
    size_t low = 0, left = page->edge_count;
    for (; left > 1; left -= left / 2)
        low += edges[low + left / 2] <= bit ? left / 2 : 0;
    return low + (left && edges[low] <= bit);
}

// After the last edge comes the end of the page.
static size_t edge_at(const struct bit_page *page, size_t index) {
    return index < page->edge_count ? edges_of(page)[index] : BIT_PAGE_BITS;
}

// The first edge of the first run of set bits that ends after `from`.
static size_t first_run(const struct bit_page *page, size_t from) {
    return edges_through(page, from) & ~(size_t)1;
}

void bit_page_read(const struct bit_page *page, size_t offset, size_t len, char *out) {
    if (page->edge_count == PLAIN) {
        memcpy(out, page->bytes + offset, len);
        return;
    }
    size_t from = 8 * offset, to = 8 * (offset + len);
    for (size_t i = first_run(page, from); edge_at(page, i) < to; i += 2)
        bits_set_range(out, MAX(edge_at(page, i), from) - from,
                       MIN(edge_at(page, i + 1), to) - from);
}

size_t bit_page_count(const struct bit_page *page, size_t from, size_t to) {
    if (page->edge_count == PLAIN)
        return bits_count(page->bytes, from, to);
    size_t count = 0;
    for (size_t i = first_run(page, from); edge_at(page, i) < to; i += 2)
        count += MIN(edge_at(page, i + 1), to) - MAX(edge_at(page, i), from);
    return count;
}

size_t bit_page_find(const struct bit_page *page, bool bit, size_t from, size_t to) {
    if (page->edge_count == PLAIN)
        return bits_find(page->bytes, bit, from, to);
    size_t passed = edges_through(page, from);
    return MIN(passed % 2 == bit ? from : edge_at(page, passed), to);
}

static void toggle_edge(struct bit_page *page, size_t bit) {
    size_t at = edges_through(page, bit), count = page->edge_count;
    uint16_t *edges = count <= FEW_EDGES ? page->few_edges : page->edges;
    if (at > 0 && edges[at - 1] == bit) {
        memmove(edges + at - 1, edges + at, (count - at) * sizeof *edges);
        set_edge_count(page, count - 1);
        return;
    }
    edges = set_edge_count(page, count + 1);
    memmove(edges + at + 1, edges + at, (count - at) * sizeof *edges);
    edges[at] = (uint16_t)bit;
}

static void write_by_flipping(struct bit_page *page, size_t offset, struct slice bytes) {
    char old[SHORT_WRITE] = {0};
    bit_page_read(page, offset, bytes.len, old);
    // An edge comes or goes wherever a run of changed bits begins or ends.
    bool changing = false;
    for (size_t i = 0; i <= 8 * bytes.len && 8 * offset + i < BIT_PAGE_BITS; i++) {
        bool changes = i < 8 * bytes.len && bits_get(old, i) != bits_get(bytes.data, i);
        if (changes != changing)
            toggle_edge(page, 8 * offset + i);
        changing = changes;
    }
}

static void make_plain(struct bit_page *page, const char *bytes) {
    page->bytes = memcpy(memory_alloc(BIT_PAGE_BYTES), bytes, BIT_PAGE_BYTES);
    page->edge_count = PLAIN;
}

// Leaves room for a short write, so that a page which is nearly full is not rebuilt by each.
static void rebuild(struct bit_page *page, const char *bytes) {
    uint16_t edges[MAX_EDGES / 2];
    size_t count = 0, at = bits_find(bytes, true, 0, BIT_PAGE_BITS);
    while (at < BIT_PAGE_BITS && count < COUNT_OF(edges)) {
        edges[count++] = (uint16_t)at;
        at = bits_find(bytes, count % 2 == 0, at, BIT_PAGE_BITS);
    }
    bit_page_free(page);
    if (at < BIT_PAGE_BITS)
        make_plain(page, bytes);
    else
        memcpy(set_edge_count(page, count), edges, count * sizeof *edges);
}

void bit_page_write(struct bit_page *page, size_t offset, struct slice bytes) {
    if (bytes.len == BIT_PAGE_BYTES) {
        rebuild(page, bytes.data);
    } else if (page->edge_count == PLAIN) {
        slice_copy_to(page->bytes + offset, bytes);
    } else if (bytes.len <= SHORT_WRITE && page->edge_count + 8 * bytes.len < MAX_EDGES) {
        write_by_flipping(page, offset, bytes);
    } else {
        char plain[BIT_PAGE_BYTES] = {0};
        bit_page_read(page, 0, sizeof plain, plain);
        slice_copy_to(plain + offset, bytes);
        rebuild(page, plain);
    }
}

// The count of edges, then the bytes, or each edge as the number of bits since the one before.
void bit_page_save(const struct bit_page *page, struct buffer *out) {
    encode_unsigned(out, page->edge_count);
    if (page->edge_count == PLAIN) {
        buffer_append(out, (struct slice){page->bytes, BIT_PAGE_BYTES});
        return;
    }
    for (size_t i = 0, next = 0; i < page->edge_count; next = edge_at(page, i++) + 1)
        encode_unsigned(out, edge_at(page, i) - next);
}

void bit_page_load(struct bit_page *page, struct decoder *in) {
    size_t count = decode_count(in);
    if (count == PLAIN) {
        struct slice bytes = decode_raw(in, BIT_PAGE_BYTES);
        if (!in->failed)
            make_plain(page, bytes.data);
        return;
    }
    if (count > MAX_EDGES) {
        decoder_fail(in);
        return;
    }
    uint16_t *edges = set_edge_count(page, count);
    for (size_t i = 0, next = 0; i < count; next = edges[i++] + 1U) {
        uint64_t skipped = decode_unsigned(in);
        if (skipped >= BIT_PAGE_BITS - next)
            decoder_fail(in);
        edges[i] = (uint16_t)(next + skipped);
    }
}
