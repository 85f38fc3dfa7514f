// MessagePack, with the interface and the choice of forms of Redis's cmsgpack. No packaged library
// fits: libmpack 1.0.5 writes -129 as 127, and msgpack-c allocates outside the script's limit.
#include "script/binary.h"
#include "script/budget.h"
#include "script/libraries.h"

#define MAX_PACKED_DEPTH 16 // deeper tables are packed as nil, which also ends a cycle
#define MAX_UNPACKED_DEPTH 1000
#define MIN_CAPACITY 256
#define STACK_SLOTS 4

// A value's first byte. The wider forms of a type follow the one that is named here.
enum marker {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xa0,
    NIL = 0xc0,
    BOOLEAN_FALSE = 0xc2,
    BOOLEAN_TRUE,
    BIN8,
    FLOAT32 = 0xca,
    UINT8 = 0xcc,
    INT8 = 0xd0,
    STR8 = 0xd9,
    ARRAY16 = 0xdc,
    MAP16 = 0xde,
    NEGATIVE_FIXINT = 0xe0,
};

// The output is a userdata at `slot`, since a luaL_Buffer cannot share the stack with lua_next.
struct packer {
    lua_State *lua;
    int slot;
    char *data;
    size_t len, capacity;
};

static char *extend(struct packer *packer, size_t bytes) {
    if (bytes > packer->capacity - packer->len) {
        packer->capacity = MAX(MIN_CAPACITY, MAX(packer->len + bytes, 2 * packer->capacity));
        char *larger = lua_newuserdata(packer->lua, packer->capacity);
        slice_copy_to(larger, (struct slice){packer->data, packer->len});
        packer->data = larger;
        lua_replace(packer->lua, packer->slot);
    }
    packer->len += bytes;
    return packer->data + packer->len - bytes;
}

static void put(struct packer *packer, uint64_t marker, uint64_t value, size_t size) {
    char *out = extend(packer, 1 + size);
    *out = (char)marker;
    binary_write(out + 1, value, size, true);
}

// Writes `value` in the narrowest form that could hold `magnitude`. `marker` has `size` bytes, and
// each next marker has twice as many.
static void put_narrowest(struct packer *packer, unsigned marker, size_t size, uint64_t magnitude,
                          uint64_t value) {
    for (; size < sizeof magnitude && magnitude >> 8 * size; size *= 2)
        marker++;
    put(packer, marker, value, size);
}

static void pack_number(struct packer *packer, lua_Number number) {
    if (!(number >= -0x1p63 && number < 0x1p63) || number != (lua_Number)(int64_t)number) {
        size_t size = (float)number == number ? sizeof(float) : sizeof(double);
        put(packer, FLOAT32 + (size == sizeof(double)), binary_from_float(number, size), size);
        return;
    }
    uint64_t bits = (uint64_t)(int64_t)number;
    if (number >= -32 && number < FIXMAP)
        put(packer, bits, 0, 0);
    else if (number > 0)
        put_narrowest(packer, UINT8, 1, bits, bits);
    else
        put_narrowest(packer, INT8, 1, ~bits << 1, bits);
}

static void pack_string(struct packer *packer, struct slice text) {
    if (text.len < NIL - FIXSTR)
        put(packer, FIXSTR + text.len, 0, 0);
    else
        put_narrowest(packer, STR8, 1, text.len, text.len);
    slice_copy_to(extend(packer, text.len), text);
}

// Counts the keys of the table on top of the stack, and returns whether they are 1 to `*count`.
static bool is_array(lua_State *lua, size_t *count) {
    bool all_indexes = true;
    lua_Number highest = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), ++*count) {
        lua_Number key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        all_indexes &= key >= 1 && key <= INT32_MAX && key == (int)key;
        highest = MAX(highest, key);
    }
    return all_indexes && highest == (lua_Number)*count;
}

static void pack_value(struct packer *packer, int depth);

static void pack_table(struct packer *packer, int depth) {
    lua_State *lua = packer->lua;
    budget_check(lua);
    luaL_checkstack(lua, STACK_SLOTS, "cmsgpack.pack");
    size_t count = 0;
    bool array = is_array(lua, &count);
    if (count < FIXARRAY - FIXMAP)
        put(packer, (array ? FIXARRAY : FIXMAP) + count, 0, 0);
    else
        put_narrowest(packer, array ? ARRAY16 : MAP16, 2, count, count);
    if (array) {
        for (size_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, -1, (int)i);
            pack_value(packer, depth);
        }
        return;
    }
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        pack_value(packer, depth);
        pack_value(packer, depth);
    }
}

// Packs and pops the value on top of the stack.
static void pack_value(struct packer *packer, int depth) {
    lua_State *lua = packer->lua;
    int type = lua_type(lua, -1);
    if (type == LUA_TNUMBER)
        pack_number(packer, lua_tonumber(lua, -1));
    else if (type == LUA_TSTRING)
        pack_string(packer, script_to_slice(lua, -1));
    else if (type == LUA_TBOOLEAN)
        put(packer, lua_toboolean(lua, -1) ? BOOLEAN_TRUE : BOOLEAN_FALSE, 0, 0);
    else if (type == LUA_TTABLE && depth < MAX_PACKED_DEPTH)
        pack_table(packer, depth + 1);
    else
        put(packer, NIL, 0, 0);
    lua_pop(lua, 1);
}

static int pack(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua), 0, "MessagePack pack needs input.");
    lua_pushnil(lua);
    struct packer packer = {lua, lua_gettop(lua)};
    for (int i = 1; i < packer.slot; i++) {
        lua_pushvalue(lua, i);
        pack_value(&packer, 0);
    }
    lua_pushlstring(lua, packer.data, packer.len);
    return 1;
}

static void require_input(lua_State *lua, struct slice input, size_t len) {
    if (len > input.len)
        luaL_error(lua, "Missing bytes in input.");
}

static struct slice take(lua_State *lua, struct slice *input, size_t len) {
    require_input(lua, *input, len);
    struct slice taken = slice_head(*input, len);
    *input = slice_skip(*input, len);
    return taken;
}

static uint64_t take_number(lua_State *lua, struct slice *input, size_t size) {
    return binary_read(take(lua, input, size), true);
}

static void unpack_value(lua_State *lua, struct slice *input, int depth);

static void unpack_table(lua_State *lua, struct slice *input, size_t count, bool array, int depth) {
    require_input(lua, *input, count); // so that a false count allocates nothing
    if (depth == MAX_UNPACKED_DEPTH)
        luaL_error(lua, "the input is nested more than %d deep", MAX_UNPACKED_DEPTH);
    lua_createtable(lua, array ? (int)count : 0, 0);
    for (size_t i = 1; i <= count; i++) {
        if (array)
            lua_pushinteger(lua, (lua_Integer)i);
        else
            unpack_value(lua, input, depth + 1);
        unpack_value(lua, input, depth + 1);
        lua_rawset(lua, -3);
    }
}

// If the marker is one of the `forms` that start at `first`, which has `size` bytes, reads the
// number that follows it. Returns the size of that number, or 0 for another marker.
static size_t take_form(lua_State *lua, struct slice *input, unsigned marker, unsigned first,
                        unsigned forms, size_t size, uint64_t *number) {
    if (marker - first >= forms)
        return 0;
    size <<= marker - first;
    *number = take_number(lua, input, size);
    return size;
}

static void unpack_value(lua_State *lua, struct slice *input, int depth) {
    luaL_checkstack(lua, STACK_SLOTS, "too many values; use unpack_one or unpack_limit");
    if (++budget_of(lua)->ticks % KIB == 0)
        budget_check(lua);
    unsigned marker = (unsigned)take_number(lua, input, 1);
    uint64_t number;
    size_t size;
#define IS(first, forms, bytes) (size = take_form(lua, input, marker, first, forms, bytes, &number))
    if (marker < FIXMAP || marker >= NEGATIVE_FIXINT)
        lua_pushnumber(lua, (int8_t)marker);
    else if (marker < FIXSTR)
        unpack_table(lua, input, marker % (FIXARRAY - FIXMAP), marker >= FIXARRAY, depth);
    else if (marker < NIL)
        script_push_slice(lua, take(lua, input, marker - FIXSTR));
    else if (marker == NIL)
        lua_pushnil(lua);
    else if (marker == BOOLEAN_FALSE || marker == BOOLEAN_TRUE)
        lua_pushboolean(lua, marker == BOOLEAN_TRUE);
    else if (IS(UINT8, 4, 1))
        lua_pushnumber(lua, (lua_Number)number);
    else if (IS(INT8, 4, 1))
        lua_pushnumber(lua, (lua_Number)binary_to_signed(number, size));
    else if (IS(FLOAT32, 2, 4))
        lua_pushnumber(lua, binary_to_float(number, size));
    else if (IS(STR8, 3, 1) || IS(BIN8, 3, 1))
        script_push_slice(lua, take(lua, input, number));
    else if (IS(ARRAY16, 2, 2) || IS(MAP16, 2, 2))
        unpack_table(lua, input, number, marker < MAP16, depth);
    else
        luaL_error(lua, "Bad data format in input.");
#undef IS
}

static int unpack_values(lua_State *lua, struct slice *input, lua_Integer limit) {
    int count = 0;
    for (; input->len && count < limit; count++)
        unpack_value(lua, input, 0);
    return count;
}

static int unpack(lua_State *lua) {
    struct slice input = script_check_slice(lua, 1);
    return unpack_values(lua, &input, INT32_MAX);
}

// Returns the offset of the next value, or -1 at the end, and then the values.
static int unpack_part(lua_State *lua, lua_Integer limit, lua_Integer offset) {
    struct slice whole = script_check_slice(lua, 1);
    if (limit == 0 && offset == 0)
        return unpack(lua);
    if (limit < 0 || offset < 0 || (size_t)offset > whole.len)
        return luaL_error(lua, "the limit or the offset is out of range");
    struct slice input = slice_skip(whole, (size_t)offset);
    int count = unpack_values(lua, &input, limit);
    lua_pushinteger(lua, input.len ? input.data - whole.data : -1);
    lua_insert(lua, -count - 1);
    return count + 1;
}

static int unpack_one(lua_State *lua) {
    return unpack_part(lua, 1, luaL_optinteger(lua, 2, 0));
}

static int unpack_limit(lua_State *lua) {
    return unpack_part(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

void library_cmsgpack(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack},
                                         {"unpack", unpack},
                                         {"unpack_one", unpack_one},
                                         {"unpack_limit", unpack_limit},
                                         {NULL, NULL}};
    luaL_register(lua, NULL, functions);
}
