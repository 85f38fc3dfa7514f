-- Emulated stream commands. src/commands/stream/ says what each command means.

-- Another client's change to a group wakes no waiter, so they also poll.
local CONSUMER_RECHECK_MS = 1000

-- From a list of names and values.
local function table_of(listed)
    local members = {}
    for at = 1, #listed, 2 do
        members[listed[at]] = listed[at + 1]
    end
    return members
end

-- The fields of XINFO STREAM as a table, or nil if there is no stream.
local function stream_info(key)
    return call('exists', key) == 1 and table_of(call('xinfo', 'stream', key)) or nil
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

-- The hidden keys of a stream's groups. group_index.lua defines it.
local index_keys_of

