-- Rollback. Redis has none, so each write first notes the commands that would reverse it. Where
-- there are no such commands, the key is copied, or the write is postponed until nothing can fail.

local undo = {}
local journal = {} -- commands or functions, to be run last first
local saved = {} -- by key: 'deadline', or 'whole' if its later changes need no note
local set_aside = {} -- the hidden keys that hold old values

local function note(...)
    journal[#journal + 1] = {...}
end

local function note_items(name, key, items)
    local words = {name, key}
    for at = 1, #items do
        words[at + 2] = items[at]
    end
    journal[#journal + 1] = #items > 0 and words or nil
end

local function reversed(items)
    local result = {}
    for at = 1, #items do
        result[at] = items[#items + 1 - at]
    end
    return result
end

-- Before any write to the key. Returns whether the change itself has to be noted.
local function touch(key)
    if not saved[key] then
        local deadline = call('pexpiretime', key)
        saved[key] = deadline == -2 and 'whole' or 'deadline'
        if deadline >= 0 then
            note('pexpireat', key, string.format('%.0f', deadline))
        else
            note(deadline == -2 and 'unlink' or 'persist', key)
        end
    end
    return saved[key] ~= 'whole'
end

-- `how` is 'copy', or 'rename' for a value that is about to be deleted or replaced.
local function save_whole(key, how, plan)
    if not touch(key) then
        return
    end
    local aside = plan.aside .. #set_aside + 1
    if call('exists', key) == 0 then
        note('unlink', key)
    elseif not is_error(redis.pcall(how, key, aside)) then
        set_aside[#set_aside + 1] = aside
        note('rename', aside, key)
    else -- COPY refuses some modules' types, and an ACL may not cover the hidden keys
        note('restore', key, 0, call('dump', key), 'replace')
    end
    saved[key] = 'whole'
end

-- By command, for those that write the key in words[2]. `before` runs first, `after` once the
-- command has succeeded; neither is called for a key that is saved whole.
local before, after = {}, {}

local function for_commands(hooks, names, hook)
    for name in names:gmatch('%S+') do
        hooks[name] = hook
    end
end

for_commands(before, 'pexpire pexpireat persist', function() end)

for_commands(before, 'set getdel incrbynumber incrbyfloat pfadd pfmerge', function(key)
    local old = call('get', key)
    journal[#journal + 1] = old and {'set', key, old} or {'unlink', key}
    saved[key] = 'whole'
end)

-- Redis cannot shorten a string, so this rewrites it, but only on a rollback.
local function note_length(key)
    local length = call('strlen', key)
    journal[#journal + 1] = function()
        if call('strlen', key) > length then
            call('set', key, length > 0 and call('getrange', key, 0, length - 1) or '')
        end
    end
end

before.append = note_length

function before.setbit(key, words)
    note_length(key)
    note('setbit', key, words[3], call('getbit', key, words[3]))
end

local has_field_deadlines = true -- since Redis 7.4

local function note_field(key, field)
    local old = call('hget', key, field)
    if not old then
        return note('hdel', key, field)
    end
    local deadlines = has_field_deadlines and redis.pcall('hpexpiretime', key, 'fields', 1, field)
    has_field_deadlines = deadlines and not is_error(deadlines)
    if has_field_deadlines and deadlines[1] >= 0 then
        note('hpexpireat', key, string.format('%.0f', deadlines[1]), 'fields', 1, field)
    end
    note('hset', key, field, old)
end

local function note_set_member(key, member)
    note(call('sismember', key, member) == 1 and 'sadd' or 'srem', key, member)
end

local function note_score(key, member)
    local old = call('zscore', key, member)
    journal[#journal + 1] = old and {'zadd', key, old, member} or {'zrem', key, member}
end

-- A hook that notes every `stride`th word from `first`. Without `first`, those after the options.
local function each_word(note_item, first, stride)
    return function(key, words)
        for at = first or splitting_of(words) + stride, #words, stride do
            note_item(key, words[at])
        end
    end
end

for_commands(before, 'hset hincrbynumber hincrbyfloat', each_word(note_field, 3, 2))
for_commands(before, 'sadd srem', each_word(note_set_member, 3, 1))
before.hdel = each_word(note_field, 3, 1)
before.hpexpire = each_word(note_field, 6, 1)
before.zrem = each_word(note_score, 3, 1)
before.zincrby = each_word(note_score, 4, 1)
before.zadd = each_word(note_score, nil, 2)
before.geoadd = each_word(note_score, nil, 3)

for name, range in pairs({rank = 'zrange', score = 'zrangebyscore', lex = 'zrangebylex'}) do
    before['zremrangeby' .. name] = function(key, words)
        for _, member in ipairs(call(range, key, words[3], words[4])) do
            note_score(key, member)
        end
    end
end

function after.spop(key, _, members)
    note_items('sadd', key, members)
end

function after.lpush(key, words)
    note('lpop', key, #words - 2)
end

function after.rpush(key, words)
    note('rpop', key, #words - 2)
end

function before.lset(key, words)
    local old = call('lindex', key, words[3])
    journal[#journal + 1] = old and {'lset', key, words[3], old} or nil
end

function before.ltrim(key, words)
    local size, start, stop = call('llen', key), tonumber(words[3]), tonumber(words[4])
    start = math.min(start < 0 and math.max(size + start, 0) or start, size)
    stop = math.max(stop < 0 and size + stop or math.min(stop, size - 1), start - 1)
    note_items('lpush', key, start > 0 and reversed(call('lrange', key, 0, start - 1)) or {})
    note_items('rpush', key, call('lrange', key, stop + 1, -1))
end

-- The commands whose written keys are elsewhere. Each calls `run`, and returns the answer.
local around = {}

for_commands(around, 'del unlink', function(words, run, plan)
    local existing = call('exists', unpack(words, 2))
    for at = 2, #words do
        save_whole(words[at], 'rename', plan)
    end
    local answer = run()
    return is_error(answer) and answer or existing
end)

for_commands(around, 'sinterstore sunionstore sdiffstore zinterstore zunionstore zdiffstore bitop',
             function(words, run, plan)
    local place, how = words[1] == 'bitop' and 3 or 2, 'rename'
    for at = place + 1, #words do
        how = words[at] == words[place] and 'copy' or how
    end
    save_whole(words[place], how, plan)
    return run()
end)

function around.copy(words, run, plan)
    if words[4] or call('exists', words[3]) == 0 then -- the fourth word is REPLACE
        save_whole(words[3], 'rename', plan)
    end
    return run()
end

for_commands(around, 'rename renamenx', function(words, run, plan)
    local from, to = words[2], words[3]
    if from == to or words[1] == 'renamenx' and call('exists', to) == 1 then
        return run()
    end
    touch(from)
    save_whole(to, 'rename', plan)
    local answer = run()
    if not is_error(answer) then
        note('rename', to, from)
        saved[from], saved[to] = nil, nil
    end
    return answer
end)

local function end_of(side, operation)
    return side:sub(1, 1):lower() .. operation
end

function around.lmove(words, run)
    local notes_source, notes_target = touch(words[2]), touch(words[3])
    local element = run()
    if type(element) == 'string' then
        journal[#journal + 1] = notes_source and {end_of(words[4], 'push'), words[2], element} or nil
        journal[#journal + 1] = notes_target and {end_of(words[5], 'pop'), words[3]} or nil
    end
    return element
end

for_commands(around, 'lmpop zmpop', function(words, run)
    for at = 3, 2 + words[2] do
        touch(words[at])
    end
    local answer = run()
    if not answer or is_error(answer) or not touch(answer[1]) then
        return answer
    elseif words[1] == 'lmpop' then
        note_items(end_of(words[3 + words[2]], 'push'), answer[1], reversed(answer[2]))
        return answer
    end
    for _, scored in ipairs(answer[2]) do
        note('zadd', answer[1], scored[2], scored[1])
    end
    return answer
end)

function before.vsetattr(key, words)
    note('vsetattr', key, words[3], call('vgetattr', key, words[3]) or '')
end

-- VADD key FP32 vector member ... A stored vector cannot be read back exactly.
function around.vadd(words, run, plan)
    if touch(words[2]) and call('vismember', words[2], words[5]) == 1 then
        save_whole(words[2], 'copy', plan)
    elseif touch(words[2]) then
        note('vrem', words[2], words[5])
    end
    return run()
end

local function run_noted(step, run, plan)
    local words = step.words
    local name, key = words[1], words[2]
    if around[name] then
        return around[name](words, run, plan)
    elseif not before[name] and not after[name] then
        for at = step.first_key, step.first_key + (step.keys or 0) - 1 do
            save_whole(KEYS[at], 'copy', plan)
        end
        for _, index in ipairs(plan.queue and step.expects == 'stream' and
                               index_keys_of(KEYS[step.first_key], plan) or {}) do
            save_whole(index, 'copy', plan)
        end
        return run()
    end
    local needs_note = touch(key)
    if needs_note and before[name] then
        before[name](key, words)
    end
    local answer = run()
    if needs_note and after[name] and not is_error(answer) then
        after[name](key, words, answer)
    end
    return answer
end

-- The notifications of this hidden key tell key_events.c where the script's writes begin and end,
-- and whether they were rolled back. Its TTL ends them if the script dies.
local marker

local function remove_marker(is_rolled_back)
    if marker and is_rolled_back then
        redis.pcall('persist', marker)
    end
    if marker then
        redis.pcall('del', marker)
    end
end

-- Calls `run`, which runs the step's command, so that it can be rolled back. Returns the answer.
function undo.run(step, run, plan)
    if not marker then
        marker = plan.aside .. 'marker'
        redis.pcall('set', marker, '', 'px', 1000)
    end
    local ran, answer = pcall(run_noted, step, run, plan)
    if ran then
        return answer
    end
    return is_error(answer) and answer or {err = tostring(answer)}
end

function undo.commit()
    for _, key in ipairs(set_aside) do
        redis.call('unlink', key)
    end
    remove_marker(false)
end

function undo.roll_back(plan)
    for at = #journal, 1, -1 do
        local entry = journal[at]
        local answer = type(entry) == 'function' and entry() or
                       type(entry) == 'table' and run_command(entry, plan)
        if is_error(answer) then
            error('ERR the rollback failed, and some changes remain: ' .. answer.err, 0)
        end
    end
    remove_marker(true)
end

-- Postponing. A message cannot be taken back, nor can a stream's last ID or what was removed from a
-- stream or a vector set. Such a write runs at the end if it is certain to succeed there.

function undo.is_less(a, b) -- of two integers without signs, as digits
    return #a < #b or #a == #b and a < b
end

-- The stream's last ID after this XADD or XDELAY, given the one before. True stands for an ID that
-- the clock decides. Nil if the command may fail.
local function id_after_xadd(words, last)
    local at = words[1] == 'xdelay' and 4 or 3
    local id = words[words[at]:lower() == 'maxlen' and at + 2 or at]
    if id == '*' then
        return last == true or #last:match('^%d+') < 20 or nil
    end
    local time, sequence = id:match('^([1-9]%d*)%-?(%d*)$')
    if last == true or not time or sequence:find('^0.') then
        return nil
    end
    sequence = sequence == '' and '0' or sequence
    local last_time, last_sequence = last:match('(%d+)-(%d+)')
    local is_above = undo.is_less(last_time, time) or
                     time == last_time and undo.is_less(last_sequence, sequence)
    return is_above and time .. '-' .. sequence or nil
end

-- `key_state` is shared by the steps that are postponed on the key, and empty for the first.
function undo.may_postpone(step, key_state)
    local words = step.words
    local name = words[1]
    if step.expects and (key_state.expects or step.expects) ~= step.expects then
        return false
    elseif name == 'xadd' or name == 'xdelay' then
        local info = not key_state.last_id and stream_info(words[2])
        local last = key_state.last_id or info and info['last-generated-id'] or '0-0'
        key_state.last_id = id_after_xadd(words, last)
        return key_state.last_id ~= nil
    end
    return name == 'xfinish' or name == 'xcancel' or name == 'xtrim' or name == 'vrem' or
           name == 'pexpire' and key_state.expects ~= nil
end

