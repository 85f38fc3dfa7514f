-- Emulated stream commands. src/commands/stream/ says what each command means.

-- Neither an acknowledgement nor the passing of time wakes a waiter, so it polls.
local CONSUMER_RECHECK_MS, FULL_WINDOW_RECHECK_MS = 1000, 200
local MAX_CLEARED = 1000

-- The fields of XINFO STREAM as a table, or nil if there is no stream.
local function stream_info(key)
    if call('exists', key) == 0 then
        return nil
    end
    local listed, info = call('xinfo', 'stream', key), {}
    for at = 1, #listed, 2 do
        info[listed[at]] = listed[at + 1]
    end
    return info
end

-- Works on the digits, since an ID's parts are too long for a Lua number.
local function id_before(id)
    local function decrement(digits)
        local front, last, zeros = digits:match('^(%d-)([1-9])(0*)$')
        return ((front .. (last - 1) .. ('9'):rep(#zeros)):gsub('^0(%d)', '%1'))
    end
    local time, sequence = id:match('(%d+)-(%d+)')
    if sequence == '0' then
        return decrement(time) .. '-18446744073709551615'
    end
    return time .. '-' .. decrement(sequence)
end

-- Redis does not keep the highest ID that was trimmed. This answers the highest that it can be, and
-- adds the number of entries removed, from which a follower can tell whether it missed any.
function emulated.xbounds(words)
    local info = stream_info(words[2])
    if not info then
        return {0, '0-0', '0-0'}
    end
    local last, trimmed = info['last-generated-id'], '0-0'
    if info['entries-added'] > info.length then
        trimmed = info.length == 0 and last or id_before(info['first-entry'][1])
    end
    return {info.length, trimmed, last, info['entries-added'] - info.length}
end

-- As RESP3 has it: one map, in place of a pair for each stream.
local function map_of(streams)
    local map = {is_map = true}
    for at, pair in ipairs(streams) do
        map[2 * at - 1], map[2 * at] = pair[1], pair[2]
    end
    return map
end

function emulated.xread(words, plan)
    local kept, timeout, at = {words[1]}, nil, 2
    while words[at]:lower() ~= 'streams' do
        local option = words[at]:lower()
        local length = option == 'group' and 3 or option == 'noack' and 1 or 2
        if option == 'block' then
            timeout = tonumber(words[at + 1]:match('^%d+$'))
            assert(timeout)
        else
            for i = at, at + length - 1 do
                kept[#kept + 1] = words[i]
            end
        end
        at = at + length
    end
    for i = at, #words do
        kept[#kept + 1] = words[i]
    end
    local answer = call(unpack(kept))
    if answer or not timeout then
        return answer and plan.resp3 and map_of(answer) or answer
    end
    local wait = {timeout, words[1] == 'xread' and 0 or CONSUMER_RECHECK_MS}
    local count = (#words - at) / 2
    for i = 1, count do
        local id = words[at + count + i]
        if id == '$' or id == '+' then
            local info = stream_info(words[at + i])
            id = info and info['last-generated-id'] or '0-0'
        end
        wait[2 + i] = id
    end
    return false, wait
end

emulated.xreadgroup = emulated.xread

local function consumption_options(words)
    local options, holding, at = {}, {}, 6
    while words[at] and words[at]:lower() ~= 'holding' do
        options[words[at]:lower()] = assert(words[at + 1])
        at = at + 2
    end
    for i = at + 1, #words do
        holding[#holding + 1] = words[i]
    end
    return options, holding
end

function emulated.xconsume(words)
    local key, group, consumer, capacity = words[2], words[3], words[4], words[5] + 0
    local options, holding = consumption_options(words)
    local min_idle = options.claim and options.claim + 0
    local max_deliveries = options.deadletter and options.maxdeliveries + 0
    local delivered, lost, held, seen, cleared = {}, {}, {}, {}, 0
    call('xpending', key, group, '-', '+', 1) -- for its NOGROUP
    if options.deadletter then
        call('xlen', options.deadletter) -- for its WRONGTYPE
    end
    call('xgroup', 'createconsumer', key, group, consumer)

    local function deliver(entry, deliveries)
        delivered[#delivered + 1] = {entry[1], entry[2], deliveries}
        capacity = math.max(capacity - 1, 0)
    end

    -- A pending entry is {ID, consumer, idle milliseconds, deliveries}.
    local function retry(pending)
        local id = pending[1]
        local entry = call('xrange', key, id, id)[1]
        if not entry then
            lost[#lost + 1] = id
        elseif max_deliveries and pending[4] >= max_deliveries then
            call('xadd', options.deadletter, '*', unpack(entry[2]))
        else
            call('xclaim', key, group, consumer, 0, id, 'retrycount', pending[4] + 1, 'justid')
            return deliver(entry, pending[4] + 1)
        end
        call('xack', key, group, id)
        cleared = cleared + 1
    end

    local function retry_those(idle, from, ...)
        while capacity > 0 and cleared < MAX_CLEARED do
            local page = call('xpending', key, group, 'idle', idle, from, '+', 100, ...)
            for _, pending in ipairs(page) do
                if capacity > 0 and not seen[pending[1]] then
                    seen[pending[1]] = true
                    retry(pending)
                end
            end
            if #page < 100 then
                return
            end
            from = '(' .. page[#page][1]
        end
    end

    for _, id in ipairs(holding) do
        local pending = call('xpending', key, group, id, id, 1, consumer)[1]
        seen[id] = pending ~= nil
        if pending and min_idle and min_idle > 0 and pending[3] >= min_idle then
            retry(pending)
        elseif pending then
            held[#held + 1] = id
            capacity = math.max(capacity - 1, 0)
        end
    end
    if options.pending then
        retry_those(0, '(' .. options.pending, consumer)
    end
    if min_idle then
        retry_those(options.claim, '-')
    end
    if capacity > 0 and not options.pending then
        local unread = call('xreadgroup', 'group', group, consumer, 'count',
                            math.min(capacity, 2 ^ 31), 'streams', key, '>')
        for _, entry in ipairs(unread and unread[1][2] or {}) do
            deliver(entry, 1)
        end
    end

    local answer = {delivered, lost, held}
    if not options.block or #delivered + #lost > 0 or #held ~= #holding or
        (options.pending and capacity > 0) then
        return answer
    end
    local recheck = capacity > 0 and CONSUMER_RECHECK_MS or FULL_WINDOW_RECHECK_MS
    if min_idle then
        recheck = math.min(recheck, math.max(math.ceil(min_idle / 4), 10))
    end
    return answer, {options.block + 0, recheck}
end

