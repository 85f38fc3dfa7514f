// A sparse sketch is a series of:
//     00nnnnnn            n + 1 registers of 0
//     01nnnnnn nnnnnnnn   n + 1 registers of 0
//     1rrrrrnn            n + 1 registers of r + 1
#include "types/hyperloglog.h"

#include <endian.h>
#include <math.h>

#include "types/hll_packing.h"

#define INDEX_BITS 14
#define MAX_RANK (64 - INDEX_BITS + 1)
#define RANK_MASK 63

#define ENCODING_AT 4
#define CACHE_AT 8
// The top bit of the cached count, which is little-endian, says that it is out of date.
#define STALE_AT 15
#define STALE 0x80
enum encoding { DENSE = 0, SPARSE = 1 };

#define SPARSE_MAX_LEN 3000
#define SPARSE_MAX_RANK 32
#define SHORT_ZEROS 64
#define LONGEST_RANKED_RUN 4
// For more updates than this, unpacking a sparse sketch once beats searching it for each.
#define FEW_UPDATES 16

// Austin Appleby's MurmurHash64A, with Redis's seed.
static uint64_t murmur(struct slice bytes) {
    const uint64_t multiplier = 0xc6a4a7935bd1e995;
    uint64_t hash = 0xadc83b19 ^ (bytes.len * multiplier), word;
    for (; bytes.len >= sizeof word; bytes = slice_skip(bytes, sizeof word)) {
        memcpy(&word, bytes.data, sizeof word);
        word = le64toh(word) * multiplier;
        hash = (hash ^ (word ^ word >> 47) * multiplier) * multiplier;
    }
    for (size_t i = 0; i < bytes.len; i++)
        hash ^= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    if (bytes.len)
        hash *= multiplier;
    hash = (hash ^ hash >> 47) * multiplier;
    return hash ^ hash >> 47;
}

struct hll_update hll_update_of(struct slice member) {
    uint64_t hash = murmur(member), rest = hash >> INDEX_BITS | 1ULL << (MAX_RANK - 1);
    return (struct hll_update){hash % HLL_REGISTERS, (uint8_t)(__builtin_ctzll(rest) + 1)};
}

bool hll_has_header(const char header[static HLL_HEADER_LEN], size_t len) {
    if (len < HLL_HEADER_LEN || memcmp(header, "HYLL", 4) != 0)
        return false;
    return header[ENCODING_AT] == SPARSE || (header[ENCODING_AT] == DENSE && len == HLL_DENSE_LEN);
}

bool hll_is_dense(struct slice sketch) {
    return sketch.data[ENCODING_AT] == DENSE;
}

struct slice hll_empty(void) {
    return SLICE("HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff");
}

// Dense sketches.

// Two bytes hold any register. The last lies in one, so it takes the byte before.
static size_t pair_of(size_t index, unsigned *shift) {
    size_t at = MIN(HLL_HEADER_LEN + index * 6 / 8, HLL_DENSE_LEN - 2);
    *shift = (unsigned)(index * 6 - (at - HLL_HEADER_LEN) * 8);
    return at;
}

static unsigned read_pair(const char *bytes) {
    return (uint8_t)bytes[0] | (unsigned)(uint8_t)bytes[1] << 8;
}

bool hll_dense_has(struct slice sketch, struct hll_update update) {
    unsigned shift, pair = read_pair(sketch.data + pair_of(update.index, &shift));
    return (pair >> shift & RANK_MASK) >= update.rank;
}

void hll_dense_add(char *sketch, struct hll_update update) {
    unsigned shift;
    char *bytes = sketch + pair_of(update.index, &shift);
    unsigned pair = (read_pair(bytes) & ~(RANK_MASK << shift)) | update.rank << shift;
    bytes[0] = (char)pair;
    bytes[1] = (char)(pair >> 8);
    sketch[STALE_AT] |= (char)STALE;
}

// Sparse sketches.

struct run {
    size_t len; // 0 if the bytes had no more
    uint8_t rank;
};

static inline struct run take_run(struct slice *rest) {
    if (rest->len == 0)
        return (struct run){0};
    uint8_t byte = (uint8_t)*rest->data;
    *rest = slice_skip(*rest, 1);
    if (byte >> 6 != 1) {
        bool ranked = byte >> 7;
        return (struct run){(byte & (ranked ? 3 : 63)) + 1U, ranked ? (byte >> 2 & 31) + 1 : 0};
    }
    if (rest->len == 0)
        return (struct run){0};
    size_t len = ((byte & 63U) << 8 | (uint8_t)*rest->data) + 1;
    *rest = slice_skip(*rest, 1);
    return (struct run){len};
}

// Joins the runs that it is given where it can. A run is written when one of another rank follows.
struct run_writer {
    struct buffer *out;
    struct run pending;
};

static void flush_run(struct run_writer *writer) {
    for (struct run *run = &writer->pending; run->len;) {
        size_t len = run->rank ? MIN(run->len, LONGEST_RANKED_RUN) : run->len;
        if (run->rank)
            buffer_append_byte(writer->out, (char)(0x80 | (run->rank - 1U) << 2 | (len - 1)));
        else if (len > SHORT_ZEROS)
            buffer_append_byte(writer->out, (char)(0x40 | (len - 1) >> 8));
        if (!run->rank)
            buffer_append_byte(writer->out, (char)(len - 1));
        run->len -= len;
    }
}

static void write_run(struct run_writer *writer, struct run run) {
    if (run.len == 0)
        return;
    if (run.rank != writer->pending.rank)
        flush_run(writer);
    writer->pending = (struct run){writer->pending.len + run.len, run.rank};
}

// Appends nothing if the sketch has the update already, which must have a rank that fits.
static bool splice_update(struct slice sketch, struct hll_update update, struct buffer *out) {
    struct slice rest = slice_skip(sketch, HLL_HEADER_LEN);
    const char *before_at = rest.data, *run_at = rest.data;
    struct run before = {0}, run = take_run(&rest);
    size_t first = 0;
    for (; run.len && first + run.len <= update.index; run = take_run(&rest)) {
        first += run.len;
        before = run;
        before_at = run_at;
        run_at = rest.data;
    }
    if (run.len == 0 || first + run.len > HLL_REGISTERS)
        return false;
    if (run.rank >= update.rank)
        return true;

    buffer_reserve(out, sketch.len + 4);
    buffer_append(out, slice_head(sketch, (size_t)(before_at - sketch.data)));
    out->data[STALE_AT] |= (char)STALE;
    struct run_writer writer = {out, before};
    write_run(&writer, (struct run){update.index - first, run.rank});
    write_run(&writer, (struct run){1, update.rank});
    write_run(&writer, (struct run){first + run.len - update.index - 1, run.rank});
    if (rest.len && *rest.data & 0x80)
        write_run(&writer, take_run(&rest));
    flush_run(&writer);
    buffer_append(out, rest);
    return true;
}

// False if the registers do not fit, and then part of them may have been written.
static bool pack_sparse(const uint8_t registers[static HLL_REGISTERS], struct buffer *out) {
    struct run_writer writer = {out};
    for (size_t i = 0, end = 0; i < HLL_REGISTERS && out->len <= SPARSE_MAX_LEN; i = end) {
        if (registers[i] > SPARSE_MAX_RANK)
            return false;
        while (end + 8 <= HLL_REGISTERS && !registers[i] &&
               !memcmp(registers + end, &(uint64_t){0}, 8))
            end += 8;
        while (end < HLL_REGISTERS && registers[end] == registers[i])
            end++;
        write_run(&writer, (struct run){end - i, registers[i]});
    }
    flush_run(&writer);
    return out->len <= SPARSE_MAX_LEN;
}

static bool add_by_unpacking(struct slice sketch, const struct hll_update *updates, size_t count,
                             struct buffer *out) {
    struct hll_union all = {0};
    if (!hll_union_add(&all, sketch))
        return false;
    bool changed = false;
    for (const struct hll_update *update = updates; update < updates + count; update++) {
        changed |= all.registers[update->index] < update->rank;
        all.registers[update->index] = MAX(all.registers[update->index], update->rank);
    }
    if (changed)
        hll_union_save(&all, out);
    return true;
}

bool hll_sparse_add(struct slice sketch, const struct hll_update *updates, size_t count,
                    struct buffer *out) {
    bool spliced = count <= FEW_UPDATES;
    for (size_t i = 0; i < count && spliced; i++) {
        struct buffer next = {0};
        spliced = updates[i].rank <= SPARSE_MAX_RANK &&
                  splice_update(out->len ? buffer_slice(out) : sketch, updates[i], &next) &&
                  next.len <= SPARSE_MAX_LEN;
        if (next.len) {
            buffer_free(out);
            *out = next;
        }
    }
    if (spliced)
        return true;
    out->len = 0;
    return add_by_unpacking(sketch, updates, count, out);
}

// Unions.

bool hll_union_add(struct hll_union *all, struct slice sketch) {
    if (hll_is_dense(sketch)) {
        all->dense = true;
        return hll_unpack_max(sketch, all->registers) <= MAX_RANK;
    }
    size_t first = 0;
    for (struct slice rest = slice_skip(sketch, HLL_HEADER_LEN); rest.len;) {
        struct run run = take_run(&rest);
        if (run.len == 0 || first + run.len > HLL_REGISTERS)
            return false;
        for (size_t i = first; run.rank && i < first + run.len; i++)
            all->registers[i] = MAX(all->registers[i], run.rank);
        first += run.len;
    }
    return first == HLL_REGISTERS;
}

void hll_union_save(const struct hll_union *all, struct buffer *out) {
    buffer_append(out, slice_head(hll_empty(), HLL_HEADER_LEN));
    if (!all->dense && pack_sparse(all->registers, out))
        return;
    buffer_reserve(out, HLL_DENSE_LEN);
    out->len = HLL_DENSE_LEN;
    out->data[ENCODING_AT] = DENSE;
    hll_pack(all->registers, out->data);
}

// Counting, by the improved raw estimator of Otmar Ertl's "New cardinality estimation algorithms
// for HyperLogLog sketches" (2017). Its sigma corrects for empty registers, and tau for full ones.

static double sigma(double x) {
    double sum = x, previous = -1, weight = 1;
    while (sum != previous) {
        previous = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    }
    return sum;
}

static double tau(double x) {
    double sum = 1 - x, previous = -1, weight = 1;
    while (x > 0 && sum != previous) {
        previous = sum;
        x = sqrt(x);
        weight /= 2;
        sum -= (1 - x) * (1 - x) * weight;
    }
    return x == 0 ? 0 : sum / 3;
}

// From the number of registers of each rank.
static int64_t estimate(const uint32_t histogram[static RANK_MASK + 1]) {
    const double registers = HLL_REGISTERS;
    if (histogram[0] == HLL_REGISTERS)
        return 0;
    double sum = registers * tau(1 - histogram[MAX_RANK] / registers);
    for (size_t rank = MAX_RANK - 1; rank > 0; rank--)
        sum = (sum + histogram[rank]) / 2;
    sum += registers * sigma(histogram[0] / registers);
    double count = sum > 0 ? 0.5 / M_LN2 * registers * registers / sum : INFINITY;
    return count < 0x1p63 ? llround(count) : INT64_MAX;
}

// Neighbours are often equal, so eight separate histograms keep the increments independent.
int64_t hll_union_count(const struct hll_union *all) {
    uint32_t tallies[8][RANK_MASK + 1] = {0};
    for (size_t i = 0; i < HLL_REGISTERS; i += COUNT_OF(tallies)) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < COUNT_OF(tallies); lane++)
            tallies[lane][all->registers[i + lane]]++;
    }
    for (size_t lane = 1; lane < COUNT_OF(tallies); lane++)
        for (size_t rank = 0; rank <= RANK_MASK; rank++)
            tallies[0][rank] += tallies[lane][rank];
    return estimate(tallies[0]);
}

bool hll_count(struct slice sketch, int64_t *count) {
    if (!(sketch.data[STALE_AT] & STALE)) {
        memcpy(count, sketch.data + CACHE_AT, sizeof *count);
        *count = (int64_t)le64toh(*count);
        return true;
    }
    if (hll_is_dense(sketch)) {
        struct hll_union alone = {0};
        bool sound = hll_union_add(&alone, sketch);
        *count = hll_union_count(&alone);
        return sound;
    }
    uint32_t histogram[RANK_MASK + 1] = {0};
    size_t total = 0;
    for (struct slice rest = slice_skip(sketch, HLL_HEADER_LEN); rest.len;) {
        struct run run = take_run(&rest);
        if (run.len == 0)
            return false;
        histogram[run.rank] += run.len;
        total += run.len;
    }
    if (total != HLL_REGISTERS)
        return false;
    *count = estimate(histogram);
    return true;
}
