#include "protocol/resp_writer.h"

#include "base/number.h"

#define LINE_END_LEN 2
#define LONGEST_HEADER (1 + NUMBER_TEXT_MAX + LINE_END_LEN)

static inline char *put_line_end(char *at) {
    return slice_copy_to(at, SLICE("\r\n"));
}

static inline char *put_header(char *at, char marker, int64_t number) {
    *at++ = marker;
    if ((uint64_t)number >= 100)
        return put_line_end(at + number_format_integer(number, at).len);
    if (number >= 10)
        *at++ = (char)('0' + number / 10);
    *at++ = (char)('0' + number % 10);
    return put_line_end(at);
}

static inline void write_header(struct buffer *out, char marker, int64_t number) {
    char *start = buffer_reserve(out, LONGEST_HEADER);
    out->len += (size_t)(put_header(start, marker, number) - start);
}

// A line break in the text would let it pass for further replies.
static void write_line(struct buffer *out, char marker, struct slice text) {
    char *at = buffer_reserve(out, 1 + text.len + LINE_END_LEN);
    *at++ = marker;
    for (size_t i = 0; i < text.len; i++)
        *at++ = text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i];
    put_line_end(at);
    out->len += 1 + text.len + LINE_END_LEN;
}

void resp_write_push(struct buffer *out, size_t count, enum resp_version version) {
    write_header(out, version == RESP3 ? '>' : '*', (int64_t)count);
}

void resp_write_array(struct buffer *out, size_t count) {
    write_header(out, '*', (int64_t)count);
}

static inline void write_bytes(struct buffer *out, struct slice bytes) {
    char *start = buffer_reserve(out, LONGEST_HEADER + bytes.len + LINE_END_LEN);
    char *end = put_line_end(slice_copy_to(put_header(start, '$', (int64_t)bytes.len), bytes));
    out->len += (size_t)(end - start);
}

void resp_write_bytes(struct buffer *out, struct slice bytes) {
    write_bytes(out, bytes);
}

size_t resp_write_around_bytes(struct buffer *out, size_t len) {
    write_header(out, '$', (int64_t)len);
    put_line_end(buffer_extend(out, LINE_END_LEN));
    return out->len - LINE_END_LEN;
}

void resp_write_integer(struct buffer *out, int64_t value) {
    write_header(out, ':', value);
}

void resp_write_null(struct buffer *out, enum resp_version version) {
    buffer_append(out, version == RESP3 ? SLICE("_\r\n") : SLICE("$-1\r\n"));
}

void resp_write_null_array(struct buffer *out, enum resp_version version) {
    buffer_append(out, version == RESP3 ? SLICE("_\r\n") : SLICE("*-1\r\n"));
}

void resp_write_status(struct buffer *out, struct slice text) {
    write_line(out, '+', text);
}

void resp_write_error(struct buffer *out, struct slice text) {
    write_line(out, '-', text);
}

static void write_double(struct buffer *out, double value, enum resp_version version) {
    char digits[NUMBER_TEXT_MAX];
    struct slice text = number_format_double(value, digits);
    if (version == RESP3)
        write_line(out, ',', text);
    else
        write_bytes(out, text);
}

static void write_items(struct buffer *out, struct reply_reader *reader, size_t count,
                        enum resp_version version);

static void write_as_pairs(struct buffer *out, struct reply_reader *reader, size_t children,
                           enum resp_version version) {
    resp_write_array(out, children / 2);
    for (size_t i = 0; i < children / 2; i++) {
        resp_write_array(out, 2);
        write_items(out, reader, 2, version);
    }
}

static void write_as_triples(struct buffer *out, struct reply_reader *reader, size_t children) {
    write_header(out, '%', (int64_t)children / 3);
    for (size_t i = 0; i < children / 3; i++) {
        write_items(out, reader, 1, RESP3);
        resp_write_array(out, 2);
        write_items(out, reader, 2, RESP3);
    }
}

// Writes the header, and returns how many children are still to be written.
static size_t open_container(struct buffer *out, struct reply_reader *reader,
                             struct reply_item container, enum resp_version version) {
    if (container.kind == (version == RESP3 ? REPLY_PAIRS : REPLY_KEYED)) {
        write_as_pairs(out, reader, container.count, version);
        return 0;
    }
    if (version == RESP3 && container.kind == REPLY_TRIPLES) {
        write_as_triples(out, reader, container.count);
        return 0;
    }
    if (version == RESP2 || container.kind == REPLY_ARRAY)
        resp_write_array(out, container.count);
    else if (container.kind == REPLY_SET)
        write_header(out, '~', (int64_t)container.count);
    else
        write_header(out, '%', (int64_t)container.count / 2);
    return container.count;
}

static void write_items(struct buffer *out, struct reply_reader *reader, size_t count,
                        enum resp_version version) {
    for (; count; count--) {
        struct reply_item item = reply_read(reader);
        switch (item.kind) {
        case REPLY_BYTES:
            write_bytes(out, item.bytes);
            break;
        case REPLY_INTEGER:
            write_header(out, ':', item.integer);
            break;
        case REPLY_DOUBLE:
            write_double(out, item.number, version);
            break;
        case REPLY_NULL:
            resp_write_null(out, version);
            break;
        case REPLY_NULL_ARRAY:
            resp_write_null_array(out, version);
            break;
        case REPLY_BOOLEAN:
            if (version == RESP3)
                write_line(out, '#', item.integer ? SLICE("t") : SLICE("f"));
            else
                write_header(out, ':', item.integer);
            break;
        case REPLY_STATUS:
            resp_write_status(out, item.bytes);
            break;
        case REPLY_ERROR:
            resp_write_error(out, item.bytes);
            break;
        default:
            count += open_container(out, reader, item, version);
        }
    }
}

void resp_write(struct buffer *out, struct reply_reader *reader, enum resp_version version) {
    write_items(out, reader, 1, version);
}
