-- The unit script is the files of this folder, joined. Here: how one command is run.

-- Commands that are implemented here, by their names in lower case.
-- Each takes the words and the plan, and
-- returns the answer; one that would wait adds {timeout, recheck, IDs to wait after...}.
local emulated = {}

-- unpack() takes fewer than 8,000 values.
local MAX_WORDS = 7900
local EXACT_INTEGERS = 2 ^ 53

local function is_error(answer)
    return type(answer) == 'table' and answer.err ~= nil
end

-- For emulated commands: an error ends the command, and becomes its answer.
local function call(...)
    local answer = redis.pcall(...)
    if is_error(answer) then
        error(answer.err, 0)
    end
    return answer
end

-- For a command that can be run in pieces: how many leading words each piece repeats, and how the
-- answers combine.
local function splitting_of(words)
    local name = words[1]
    if name == 'zadd' or name == 'geoadd' then
        local head = 2
        while words[head + 1] and not tonumber(words[head + 1]) do
            head = head + 1
        end
        return head, 'sum'
    end
    local splittings = {
        del = {1, 'sum'}, unlink = {1, 'sum'}, exists = {1, 'sum'}, mget = {1, 'join'},
        mset = {1, 'last'}, lpush = {2, 'last'}, rpush = {2, 'last'}, sadd = {2, 'sum'},
        srem = {2, 'sum'}, smismember = {2, 'join'}, hset = {2, 'sum'}, hdel = {2, 'sum'},
        hmget = {2, 'join'}, zrem = {2, 'sum'}, zmscore = {2, 'join'}, pfadd = {2, 'max'},
        xdel = {2, 'sum'}, xack = {3, 'sum'},
    }
    return unpack(splittings[name] or {})
end

local function run_in_pieces(words)
    local head, combination = splitting_of(words)
    local length, whole = MAX_WORDS - 100, nil -- so that pairs and triples stay together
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
local function exact_counter(words, rounded)
    if words[1] == 'hincrby' then
        return {digits = redis.call('hget', words[2], words[3])}
    elseif words[1]:find('^[id][ne]cr') then
        return {digits = redis.call('get', words[2])}
    end
    return rounded
end

local function run_command(words, plan)
    local implementation = emulated[words[1]] or (#words > MAX_WORDS and run_in_pieces)
    if implementation then
        local ran, answer, wait = pcall(implementation, words, plan)
        if ran then
            return answer, wait
        end
        return {err = tostring(answer):find('^%u+ ') and answer or 'ERR syntax error'}
    end
    local answer = redis.pcall(unpack(words))
    if type(answer) == 'number' and math.abs(answer) >= EXACT_INTEGERS then
        return exact_counter(words, answer)
    end
    return answer
end

local function increment_number(words)
    local name = #words == 4 and 'hincrby' or 'incrby'
    local answer = run_command({name, unpack(words, 2)})
    if not is_error(answer) or not answer.err:find('value is not an integer') then
        return answer
    elseif not words[#words]:find('^%-?%d+$') then
        return answer
    end
    local stored = call(#words == 4 and 'hget' or 'get', unpack(words, 2, #words - 1))
    if stored and stored:find('^%-?[1-9]%d*$') then -- a float would round it
        return {err = 'ERR increment or decrement would overflow'}
    end
    return call(name .. 'float', unpack(words, 2))
end

emulated.incrbynumber, emulated.hincrbynumber = increment_number, increment_number

function emulated.describe(words)
    local key, option = words[2], words[3]
    if option and (option:lower() ~= 'deadline' or words[4]) then
        return {err = 'ERR syntax error'}
    end
    local kind = call('type', key).ok
    if kind == 'none' then
        return false
    end
    local name, size_command = unpack(TYPES[kind] or {kind})
    return {name, call('object', 'encoding', key),
            size_command and call(size_command, key) or 0, call('memory', 'usage', key),
            call(option and 'pexpiretime' or 'pttl', key)}
end

function emulated.bitopcount(words, plan)
    local spare = KEYS[plan.spare]
    call('bitop', words[2], spare, unpack(words, 3))
    local count = call('bitcount', spare)
    call('unlink', spare)
    return count
end

-- The upstream's other databases are not ours to empty.
function emulated.flushall(words)
    return call('flushdb', unpack(words, 2))
end

function emulated.randomkey(_, plan)
    for _ = 1, 1000 do
        local key = call('randomkey')
        if not key or key:sub(1, #plan.hidden) ~= plan.hidden then
            return key
        end
    end
    return false
end

-- src/commands/keys/await.c says what these two mean. A hash field's expiry is found by polling.
local function wait_for_change(words)
    local ttl = call('pttl', words[2])
    return {assert(tonumber(words[3]:match('^%d+$'))), ttl >= 0 and math.min(ttl + 1, 1000) or 1000}
end

function emulated.awaitabsent(words, plan)
    if not plan.is_behind and call('exists', words[2]) == 0 then
        return 1
    end
    return 0, wait_for_change(words)
end

function emulated.awaitchange(words)
    return false, wait_for_change(words)
end

