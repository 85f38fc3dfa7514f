-- A consumer group, with its pending entries in order of time.
--
-- Redis keeps them only in order of ID, so each group has two hidden sorted sets of IDs: `held` by
-- time of delivery, and `delayed` by due time. They are only an index. The group's own pending list
-- is the truth, and they are built again from it whenever they are found to disagree with it, as
-- after RENAME, an eviction, or another client's XREADGROUP.
--
-- A hidden hash, `readers`, serves clients that are sent entries as they come. It has the connection
-- of an entry under its ID, and a connection's count of entries under its number. Under PASSED it has
-- the scores in `held` below which all entries have the same consumer, or the same connection too.

-- As in src/base/stream_delay.h and stream_finished.h.
local FINISHED_GROUP = '__structd__:finished'
local DELAYED_CONSUMER, DELAY_OFFSET_MS = '__structd__:delayed', 1e12
-- So that the index of a deleted stream goes away.
local INDEX_TTL_MS = 24 * 60 * 60 * 1000
-- Entries of one millisecond are this far apart, in the order that they came.
local TIE_STEP = 1 / 4096
local PAGE = 1000
local PASSED = {'consumer', 'connection'}

-- The parts of an item of XPENDING.
local ID, OWNER, IDLE, DELIVERIES = 1, 2, 3, 4

local function digits(number)
    return string.format('%.0f', number)
end

-- Works on the digits, since an ID's parts are too long for a Lua number.
local function id_less(a, b)
    local a_time, a_sequence = a:match('(%d+)-(%d+)')
    local b_time, b_sequence = b:match('(%d+)-(%d+)')
    if a_time == b_time then
        a_time, b_time = a_sequence, b_sequence
    end
    return #a_time < #b_time or (#a_time == #b_time and a_time < b_time)
end

local function now_ms()
    local time = call('time')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- `info` is an item of XINFO GROUPS, as a table.
local function group_of(key, info, plan)
    local prefix = KEYS[plan.spare or 0]
    local name = prefix and prefix:gsub('spare:$', '') .. 'group:' .. #key .. ':' .. key .. info.name
    return {key = key, name = info.name, info = info, last = info['last-delivered-id'],
            read = info['entries-read'], held = name and name .. ':held',
            delayed = name and name .. ':delayed', readers = name and name .. ':readers',
            sweep_from = name and name .. ':sweep'}
end

-- FINISHED_GROUP is not in the list, but is its `marks`.
local function groups_of(key, plan)
    local groups = {key = key, plan = plan}
    for _, listed in ipairs(call('exists', key) == 1 and call('xinfo', 'groups', key) or {}) do
        local group = group_of(key, table_of(listed), plan)
        groups[group.name == FINISHED_GROUP and 'marks' or #groups + 1] = group
    end
    return groups
end

function index_keys_of(key, plan)
    local names = {}
    for at, group in ipairs(groups_of(key, plan)) do
        names[3 * at - 2], names[3 * at - 1], names[3 * at] = group.held, group.delayed, group.readers
    end
    return names
end

local function remove_index(group)
    call('unlink', group.held, group.delayed, group.readers)
end

-- Returns the group or nil, and then all the groups.
local function find_group(key, name, plan)
    assert(name ~= FINISHED_GROUP)
    local groups = groups_of(key, plan)
    for _, group in ipairs(groups) do
        if group.name == name then
            return group, groups
        end
    end
    return nil, groups
end

local function need_group(key, name, plan)
    local group, groups = find_group(key, name, plan)
    if not group then
        error("NOGROUP No such key '" .. key .. "' or consumer group '" .. name .. "'", 0)
    end
    return group, groups
end

local function find_pending(group, id)
    return call('xpending', group.key, group.name, id, id, 1)[1]
end

local function count_pending(group, consumer)
    for _, item in ipairs(call('xpending', group.key, group.name)[4] or {}) do
        if item[1] == consumer then
            return item[2] + 0
        end
    end
    return 0
end

local function index_of(group, consumer)
    return consumer == DELAYED_CONSUMER and group.delayed or group.held
end

local function keep_alive(index)
    local ttl = call('pttl', index)
    if ttl ~= -2 and ttl < INDEX_TTL_MS / 2 then
        call('pexpire', index, INDEX_TTL_MS)
    end
end

-- Most groups have no such hash, and are spared the commands that keep it up to date.
local function has_readers(group)
    if group.has_readers == nil then
        group.has_readers = call('exists', group.readers) == 1
    end
    return group.has_readers
end

local function set_reader_field(group, field, value)
    call('hset', group.readers, field, value)
    group.has_readers = true
end

local function connection_of(group, id)
    return has_readers(group) and call('hget', group.readers, id)
end

-- `connection` is nil for none.
local function set_connection(group, id, connection)
    local old = connection_of(group, id)
    if old and call('hincrby', group.readers, old, -1) <= 0 then
        call('hdel', group.readers, old)
    end
    if connection then
        set_reader_field(group, id, connection)
        call('hincrby', group.readers, connection, 1)
    elseif old then
        call('hdel', group.readers, id)
    end
end

-- Call it before an entry is given this time in `held`.
local function forget_passed_after(group, time)
    for at, score in ipairs(has_readers(group) and call('hmget', group.readers, unpack(PASSED)) or {}) do
        if score and time < score + 0 then
            call('hdel', group.readers, PASSED[at])
        end
    end
end

-- At most PAGE IDs.
local function index_add(index, time, ids)
    local tie = call('zrevrangebyscore', index, '(' .. digits(time + 1), digits(time), 'withscores',
                     'limit', 0, 1)[2]
    local score, words = tie and tie + TIE_STEP or time, {}
    for at, id in ipairs(ids) do
        words[2 * at - 1] = string.format('%.17g', math.min(score, time + 1 - TIE_STEP))
        words[2 * at] = id
        score = score + TIE_STEP
    end
    call('zadd', index, unpack(words))
    keep_alive(index)
end

-- Redis 8 says that an entry which XNACK released is idle for -1.
local function idle_of(pending)
    return pending[IDLE] < 0 and math.huge or pending[IDLE]
end

local function delivered_at(pending, now)
    return math.max(now - idle_of(pending), 0)
end

local function repair_index(group, now)
    if call('zcard', group.held) + call('zcard', group.delayed) ~= group.info.pending then
        call('unlink', group.held, group.delayed)
        local from = '-'
        repeat
            local page = call('xpending', group.key, group.name, from, '+', PAGE)
            for _, pending in ipairs(page) do
                call('zadd', index_of(group, pending[OWNER]), digits(delivered_at(pending, now)),
                     pending[ID])
                from = '(' .. pending[ID]
            end
        until #page < PAGE
        forget_passed_after(group, -1)
        for _, field in ipairs(has_readers(group) and call('hkeys', group.readers) or {}) do
            if field:find('-', 1, true) and not find_pending(group, field) then
                set_connection(group, field, nil)
            end
        end
    end
    keep_alive(group.held)
    keep_alive(group.delayed)
end

-- The pending entry that has `passed` others before it in the index, counting from the score
-- `since`, if any; and its score. Nil if there is none. Corrects the index where it is out of date.
local function index_seek(group, index, since, passed, now)
    local CLOCK_SLACK_MS = 100 -- Redis 7.0's clock moves while a script runs
    while true do
        local rank = (since and call('zcount', index, '-inf', '(' .. since) or 0) + passed
        local found = call('zrange', index, rank, rank, 'withscores')
        if not found[1] then
            return nil
        end
        local pending, time = find_pending(group, found[1]), math.floor(found[2])
        if not pending or index_of(group, pending[OWNER]) ~= index then
            call('zrem', index, found[1])
        elseif delivered_at(pending, now) > time + CLOCK_SLACK_MS then
            call('zadd', index, digits(delivered_at(pending, now)), found[1])
        else
            return pending, found[2]
        end
    end
end

-- Makes at most PAGE entries, which must exist, pending for the consumer as of `time`. Their counts
-- of deliveries stay as they are if `deliveries` is nil.
local function assign(group, ids, consumer, time, deliveries)
    local words = {'xclaim', group.key, group.name, consumer, 0, unpack(ids)}
    for _, word in ipairs({'force', 'justid', 'time', digits(time),
                           deliveries and 'retrycount', deliveries and digits(deliveries)}) do
        words[#words + 1] = word
    end
    call(unpack(words))
    forget_passed_after(group, consumer == DELAYED_CONSUMER and math.huge or time)
    call('zrem', consumer == DELAYED_CONSUMER and group.held or group.delayed, unpack(ids))
    index_add(index_of(group, consumer), time, ids)
end

local function delay(group, id, due, now, deliveries)
    set_connection(group, id, nil)
    assign(group, {id}, DELAYED_CONSUMER, math.min(due - DELAY_OFFSET_MS, now), deliveries)
end

local function acknowledge(group, pending)
    call('xack', group.key, group.name, pending[ID])
    call('zrem', index_of(group, pending[OWNER]), pending[ID])
    set_connection(group, pending[ID], nil)
end

-- `read` is false if it is not known.
local function move_group(group, last, read)
    if last ~= group.last or read ~= group.read then
        group.last, group.read = last, read
        call('xgroup', 'setid', group.key, group.name, last, 'entriesread', digits(read or -1))
    end
end

