-- The unit script is this file, streams.lua and unit.lua, joined. Here: how one command is run.

-- What stands in for a command, by its name in lower case. Each takes the words and the plan, and
-- returns the answer; one that would wait adds {timeout, recheck, IDs to wait after...}.
local equivalents = {}

-- unpack() takes fewer than 8,000 values.
local MOST_WORDS = 7900
local EXACT_INTEGERS = 2 ^ 53

local function is_error(answer)
    return type(answer) == 'table' and answer.err ~= nil
end

-- For equivalents: an error ends one, and becomes its answer.
local function call(...)
    local answer = redis.pcall(...)
    if is_error(answer) then
        error(answer.err, 0)
    end
    return answer
end

-- For a command that can be run in pieces: how many words begin each, and how the answers combine.
local function division_of(words)
    local name = words[1]
    if name == 'zadd' or name == 'geoadd' then
        local head = 2
        while words[head + 1] and not tonumber(words[head + 1]) do
            head = head + 1
        end
        return head, 'sum'
    end
    local divisions = {
        del = {1, 'sum'}, unlink = {1, 'sum'}, exists = {1, 'sum'}, mget = {1, 'join'},
        mset = {1, 'last'}, lpush = {2, 'last'}, rpush = {2, 'last'}, sadd = {2, 'sum'},
        srem = {2, 'sum'}, smismember = {2, 'join'}, hset = {2, 'sum'}, hdel = {2, 'sum'},
        hmget = {2, 'join'}, zrem = {2, 'sum'}, zmscore = {2, 'join'}, pfadd = {2, 'max'},
        xdel = {2, 'sum'}, xack = {3, 'sum'},
    }
    return unpack(divisions[name] or {})
end

local function run_in_pieces(words)
    local head, combination = division_of(words)
    local length, whole = MOST_WORDS - 100, nil -- so that pairs and triples stay together
    for from = head + 1, #words, length do
        local piece = {unpack(words, 1, head)}
        for at = from, math.min(from + length - 1, #words) do
            piece[#piece + 1] = words[at]
        end
        local answer = call(unpack(piece))
        if not whole or combination == 'last' then
            whole = answer
        elseif combination == 'join' then
            for _, item in ipairs(answer) do
                whole[#whole + 1] = item
            end
        else
            whole = combination == 'sum' and whole + answer or math.max(whole, answer)
        end
    end
    return whole
end

-- Lua has rounded a counter this large, so its digits are read back.
local function exactly(words, rounded)
    if words[1] == 'hincrby' then
        return {digits = redis.call('hget', words[2], words[3])}
    elseif words[1]:find('^[id][ne]cr') then
        return {digits = redis.call('get', words[2])}
    end
    return rounded
end

local function run_command(words, plan)
    local equivalent = equivalents[words[1]] or (#words > MOST_WORDS and run_in_pieces)
    if equivalent then
        local ran, answer, wait = pcall(equivalent, words, plan)
        if ran then
            return answer, wait
        end
        return {err = tostring(answer):find('^%u+ ') and answer or 'ERR syntax error'}
    end
    local answer = redis.pcall(unpack(words))
    if type(answer) == 'number' and math.abs(answer) >= EXACT_INTEGERS then
        return exactly(words, answer)
    end
    return answer
end

-- A blocking pop never waits inside a script: it answers as if its time were up.
local function wait_of_pop(words)
    local timeout = words[1]:find('mpop$') and words[2] or words[#words]
    return {math.ceil(tonumber(timeout) * 1000), 0}
end

function equivalents.describe(words)
    local key = words[2]
    local kind = call('type', key).ok
    if kind == 'none' then
        return false
    end
    local measures = {string = 'strlen', hash = 'hlen', list = 'llen', set = 'scard',
                      zset = 'zcard', stream = 'xlen', vectorset = 'vcard'}
    local names = {['ReJSON-RL'] = 'json', vectorset = 'vector'}
    return {names[kind] or kind, call('object', 'encoding', key),
            measures[kind] and call(measures[kind], key) or 0, call('memory', 'usage', key),
            call('pttl', key)}
end

function equivalents.bitopcount(words, plan)
    local spare = KEYS[plan.spare]
    call('bitop', words[2], spare, unpack(words, 3))
    local count = call('bitcount', spare)
    call('unlink', spare)
    return count
end

-- The upstream's other databases are not ours to empty.
function equivalents.flushall(words)
    return call('flushdb', unpack(words, 2))
end

function equivalents.randomkey(_, plan)
    for _ = 1, 1000 do
        local key = call('randomkey')
        if not key or key:sub(1, #plan.hidden) ~= plan.hidden then
            return key
        end
    end
    return false
end

