-- All that a server holds, one line for each key, in terms that Redis and structd share. Each
-- argument names a feature that the data's first server has.
local has = {}
for _, feature in ipairs(ARGV) do has[feature] = true end
local call, HOUR, words = redis.call, 3600000, {}

local function add(value)
    if type(value) == 'table' then
        for _, item in ipairs(value) do add(item) end
    elseif type(value) == 'number' then
        words[#words + 1] = string.format('%.17g', value)
    else
        local text = tostring(value)
        words[#words + 1] = #text > 99 and redis.sha1hex(text) or (text:gsub('\n', '\\n'))
    end
end

local function sorted(names)
    table.sort(names)
    return ipairs(names)
end

local function add_members(map, names)
    for _, name in ipairs(names) do
        for i = 1, #map, 2 do
            if (type(map[i]) == 'table' and map[i].ok or map[i]) == name then
                add({name, type(map[i + 1]) == 'table' and map[i + 1].ok or map[i + 1]})
            end
        end
    end
end

local types = {}

function types.string(key) add(call('GET', key)) end
function types.list(key) add(call('LRANGE', key, 0, -1)) end
types['ReJSON-RL'] = function(key) add(call('JSON.GET', key)) end

function types.set(key)
    for _, member in sorted(call('SMEMBERS', key)) do add(member) end
end

function types.zset(key)
    for i, word in ipairs(call('ZRANGE', key, 0, -1, 'WITHSCORES')) do
        add(i % 2 == 0 and tonumber(word) or word)
    end
end

function types.hash(key)
    for _, field in sorted(call('HKEYS', key)) do
        add({field, call('HGET', key, field)})
        add(has.redis8 and call('HPEXPIRETIME', key, 'FIELDS', 1, field) or -1)
    end
end

function types.stream(key)
    add_members(call('XINFO', 'STREAM', key),
        {'length', 'last-generated-id', 'max-deleted-entry-id', 'entries-added'})
    if has.redis8 then
        add_members(call('XINFO', 'STREAM', key), {'idmp-duration', 'idmp-maxsize'})
    end
    add(call('XRANGE', key, '-', '+'))
    for _, group in ipairs(call('XINFO', 'GROUPS', key)) do
        add_members(group, {'name', 'last-delivered-id', 'entries-read'})
        for _, consumer in ipairs(call('XINFO', 'CONSUMERS', key, group[2])) do
            add_members(consumer, {'name', 'pending'})
        end
        for _, pending in ipairs(call('XPENDING', key, group[2], '-', '+', 100000)) do
            add({pending[1], pending[2], math.floor(pending[3] / HOUR + 0.5), pending[4]})
        end
    end
end

-- Redis and structd may round the last bit of an 8-bit code's value differently.
function types.vectorset(key)
    add_members(call('VINFO', key), {'quant-type', 'hnsw-m', 'vector-dim'})
    for _, member in ipairs(call('VRANGE', key, '-', '+')) do
        add({member, call('VGETATTR', key, member)})
        for _, part in ipairs(call('VEMB', key, member)) do
            add(has.json and part or string.format('%.4g', part))
        end
    end
end

local lines = {}
for _, key in sorted(call('KEYS', '*')) do
    local kind = call('TYPE', key).ok
    words = {}
    add({kind, key, call('PEXPIRETIME', key)})
    types[kind](key)
    lines[#lines + 1] = table.concat(words, ' ')
end
return table.concat(lines, '\n')
