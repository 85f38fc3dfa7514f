// The `struct` library of Redis's scripts: packs values into C structures, by a format string.
#include <ctype.h>

#include "script/binary.h"
#include "script/budget.h"
#include "script/libraries.h"

#define MAX_INTEGER_SIZE 32

struct format {
    lua_State *lua;
    const char *next;
    bool big_endian;
    size_t alignment;

    // The field that was read last.
    char letter;
    size_t size; // 0 for "s" and "c0", whose data decides
    size_t padding;
};

static struct format open_format(lua_State *lua) {
    return (struct format){lua, luaL_checkstring(lua, 1), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                           1};
}

static size_t read_count(struct format *format, size_t otherwise) {
    if (!isdigit((unsigned char)*format->next))
        return otherwise;
    size_t count = 0;
    while (isdigit((unsigned char)*format->next)) {
        count = count * 10 + (size_t)(*format->next++ - '0');
        if (count > INT32_MAX)
            luaL_error(format->lua, "integral size overflow");
    }
    return count;
}

static size_t read_size(struct format *format) {
    static const uint8_t fixed[UINT8_MAX + 1] = {
        ['b'] = 1, ['B'] = 1, ['x'] = 1, ['h'] = 2, ['H'] = 2,
        ['f'] = 4, ['l'] = 8, ['L'] = 8, ['T'] = 8, ['d'] = 8};
    char letter = format->letter;
    size_t size = fixed[(uint8_t)letter];
    if (letter == 'c')
        return read_count(format, 1);
    if (letter == 'i' || letter == 'I')
        size = read_count(format, sizeof(int));
    else if (!size && letter != 's')
        luaL_argerror(format->lua, 1,
                      lua_pushfstring(format->lua, "invalid format option '%c'", letter));
    if (size > MAX_INTEGER_SIZE)
        luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)size,
                   MAX_INTEGER_SIZE);
    return size;
}

// Reads the next field, which follows `offset` bytes of data. Returns false at the format's end.
static bool next_field(struct format *format, size_t offset) {
    while ((format->letter = *format->next)) {
        format->next++;
        if (++budget_of(format->lua)->ticks % KIB == 0)
            budget_check(format->lua);
        if (format->letter == '<' || format->letter == '>') {
            format->big_endian = format->letter == '>';
        } else if (format->letter == '!') {
            format->alignment = read_count(format, sizeof(double));
            if (__builtin_popcountll(format->alignment) != 1)
                luaL_error(format->lua, "alignment %d is not a power of 2", (int)format->alignment);
        } else if (format->letter != ' ') {
            format->size = read_size(format);
            size_t unit = format->letter == 'c' ? 1 : MAX(1, MIN(format->size, format->alignment));
            format->padding = (unit - (offset & (unit - 1))) & (unit - 1);
            return true;
        }
    }
    return false;
}

static bool is_string(const struct format *format) {
    return format->letter == 'c' || format->letter == 's';
}

static bool is_float(const struct format *format) {
    return format->letter == 'f' || format->letter == 'd';
}

// What no 64-bit integer holds gives the highest bit alone, as in Redis on x86-64.
static uint64_t integer_bits(lua_Number number) {
    if (number >= 0 && number < 0x1p64)
        return (uint64_t)number;
    return (uint64_t)(number < 0 && number > -0x1p63 ? (int64_t)number : INT64_MIN);
}

// Returns the field's size.
static size_t pack_field(const struct format *format, int argument, luaL_Buffer *out) {
    lua_State *lua = format->lua;
    if (is_string(format)) {
        struct slice text = script_check_slice(lua, argument);
        luaL_argcheck(lua, text.len >= format->size, argument, "string too short");
        size_t size = format->size ? format->size : text.len + (format->letter == 's');
        luaL_addlstring(out, text.data, size); // a Lua string ends with a NUL
        return size;
    }
    lua_Number number = format->letter == 'x' ? 0 : luaL_checknumber(lua, argument);
    uint64_t bits =
        is_float(format) ? binary_from_float(number, format->size) : integer_bits(number);
    char bytes[MAX_INTEGER_SIZE];
    binary_write(bytes, bits, format->size, format->big_endian);
    luaL_addlstring(out, bytes, format->size);
    return format->size;
}

static int pack(lua_State *lua) {
    struct format format = open_format(lua);
    lua_pushnil(lua); // so that a missing argument is not read from the buffer's part of the stack
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    size_t len = 0;
    for (int argument = 2; next_field(&format, len); argument += format.letter != 'x') {
        for (size_t i = 0; i < format.padding; i++)
            luaL_addchar(&out, '\0');
        len += format.padding + pack_field(&format, argument, &out);
    }
    luaL_pushresult(&out);
    return 1;
}

// The size of the field that `data` begins with. That of "c0" is the previous value, which it pops.
static size_t field_size(const struct format *format, struct slice data, int base) {
    lua_State *lua = format->lua;
    if (format->letter == 's') {
        const char *end = memchr(data.data, '\0', data.len);
        return (size_t)(end ? end - data.data + 1 : luaL_error(lua, "unfinished string in data"));
    }
    if (format->letter != 'c' || format->size)
        return format->size;
    if (lua_gettop(lua) == base || !lua_isnumber(lua, -1))
        luaL_error(lua, "format 'c0' needs a previous size");
    size_t size = integer_bits(lua_tonumber(lua, -1));
    lua_pop(lua, 1);
    return size;
}

static void push_field(const struct format *format, struct slice bytes) {
    if (is_string(format)) {
        script_push_slice(format->lua, slice_head(bytes, bytes.len - (format->letter == 's')));
        return;
    }
    uint64_t bits = binary_read(bytes, format->big_endian);
    lua_pushnumber(format->lua, is_float(format) ? binary_to_float(bits, bytes.len)
                                : islower(format->letter)
                                    ? (lua_Number)binary_to_signed(bits, bytes.len)
                                    : (lua_Number)bits);
}

// Returns the values, and then the position that follows them.
static int unpack(lua_State *lua) {
    struct format format = open_format(lua);
    struct slice data = script_check_slice(lua, 2);
    lua_Integer start = luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, start > 0, 3, "offset must be 1 or greater");
    size_t at = (size_t)start - 1;
    int base = lua_gettop(lua);
    while (next_field(&format, at)) {
        at += format.padding;
        luaL_argcheck(lua, at <= data.len, 2, "data string too short");
        struct slice rest = slice_skip(data, at);
        size_t size = field_size(&format, rest, base);
        luaL_argcheck(lua, size <= rest.len, 2, "data string too short");
        luaL_checkstack(lua, 2, "too many results");
        if (format.letter != 'x')
            push_field(&format, slice_head(rest, size));
        at += size;
    }
    lua_pushnumber(lua, (lua_Number)at + 1);
    return lua_gettop(lua) - base;
}

static int total_size(lua_State *lua) {
    struct format format = open_format(lua);
    size_t len = 0;
    for (; next_field(&format, len); len += format.padding + format.size)
        luaL_argcheck(lua, format.size || !is_string(&format), 1,
                      "options 'c0' - 's' have undefined sizes");
    lua_pushnumber(lua, (lua_Number)len);
    return 1;
}

void library_struct(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack}, {"unpack", unpack}, {"size", total_size}, {NULL, NULL}};
    luaL_register(lua, NULL, functions);
}
