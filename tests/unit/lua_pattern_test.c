// Our matcher against Lua's own string library, on random patterns.
#include "tests/support/test.h"

#include <lualib.h>

#include "script/budget.h"
#include "script/libraries.h"

static const char comparison[] =
    "local ours = ...\n"
    "local pieces = {'a', 'b', '1', ' ', '.', '%a', '%D', '%s', '%z', '%.', '[ab]', '[^a]',\n"
    "  '[a-c%d]', '[]-]', '*', '+', '-', '?', '(', ')', '()', '(a*)', '(.)', '^', '$', '%1',\n"
    "  '%b()', '%f[%w]', '%', '['}\n"
    "local letters = {'a', 'a', 'b', '1', ' ', '(', ')', '.', '-', '\\0', '\\255'}\n"
    "local replacements = {'', '<%0%%>', '%1x', '%2', {a = 1, b = false}, string.upper}\n"
    "local function draw(from, most)\n"
    "  local text = ''\n"
    "  for i = 1, math.random(0, most) do text = text .. from[math.random(#from)] end\n"
    "  return text\n"
    "end\n"
    "local function show(...)\n"
    "  local shown = {...}\n"
    "  for i = 1, select('#', ...) do shown[i] = type(shown[i]) .. tostring(shown[i]) end\n"
    "  return table.concat(shown, '|')\n"
    "end\n"
    "local function use(library, text, pattern, start, replacement)\n"
    "  local all = ''\n"
    "  for a, b in library.gmatch(text, pattern) do all = all .. show(a, b) end\n"
    "  return all .. show(library.find(text, pattern, start))\n"
    "    .. show(library.find(text, pattern, start, true))\n"
    "    .. show(library.match(text, pattern, start))\n"
    "    .. show(library.gsub(text, pattern, replacement))\n"
    "    .. show(library.gsub(text, pattern, replacement, start))\n"
    "end\n"
    "math.randomseed(1)\n"
    "local compared = 0\n"
    "for round = 1, 20000 do\n"
    "  local text, pattern, start = draw(letters, 9), draw(pieces, 4), math.random(-11, 11)\n"
    "  local replacement = replacements[math.random(#replacements)]\n"
    "  local fine, expected = pcall(use, string, text, pattern, start, replacement)\n"
    "  local ran, actual = pcall(use, ours, text, pattern, start, replacement)\n"
    // Lua notices a malformed pattern only if matching gets that far; we always do.
    "  if ran or pcall(ours.match, '', pattern) and pcall(ours.gmatch('', pattern)) then\n"
    "    assert(ran == fine and (not ran or actual == expected),\n"
    "      ('%q on %q: %s is not %s'):format(pattern, text, actual, expected))\n"
    "    compared = compared + 1\n"
    "  end\n"
    "end\n"
    "return compared\n";

static void patterns_match_as_in_lua(void **state) {
    struct budget budget;
    lua_State *lua = budget_open(&budget);
    luaL_openlibs(lua);
    assert_int_equal(luaL_loadstring(lua, comparison), 0);
    lua_newtable(lua);
    library_patterns(lua);
    if (lua_pcall(lua, 1, 1, 0))
        fail_msg("%s", lua_tostring(lua, -1));
    assert_in_range(lua_tointeger(lua, -1), 12000, 20000);
    lua_close(lua);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(patterns_match_as_in_lua)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
