-- Runs a unit as src/engine/run.c does.
--
-- The last of ARGV is the plan, in JSON. Before it come the words of each guard and step, those of
-- a guard followed by what it expects, and then the text of any failed condition. KEYS are the keys
-- of each in turn, and then structd's own.
--
-- The result is one string of RESP, which keeps integers exact and is the idempotency record:
--     [outcome, steps applied, failed step, detail, answers...]
-- The failed step is a step's place from 1, a guard's from -1, or 0. A dry run's answers are those
-- of its guards.


local plan = cjson.decode(ARGV[#ARGV])
local undo = plan.undoable_steps and define_undo()
if plan.queue then
    define_queue_commands()
end

local function write(out, item)
    local kind = type(item)
    if kind == 'string' then
        out[#out + 1] = '$' .. #item .. '\r\n'
        out[#out + 1] = item
        out[#out + 1] = '\r\n'
    elseif kind == 'number' then
        out[#out + 1] = string.format(':%.0f\r\n', item)
    elseif not item then
        out[#out + 1] = out.null or '$-1\r\n'
    elseif item.err then
        out[#out + 1] = '-' .. item.err:gsub('[\r\n]', ' ') .. '\r\n'
    elseif item.ok or item.digits then
        out[#out + 1] = (item.ok and '+' .. item.ok or ':' .. item.digits) .. '\r\n'
    elseif item.double then
        out[#out + 1] = ',' .. item.double .. '\r\n'
    else
        out[#out + 1] = (item.is_map and '%' .. #item / 2 or '*' .. #item) .. '\r\n'
        for at = 1, #item do
            write(out, item[at])
        end
    end
    return out
end

local function encode(item, null)
    return table.concat(write({null = null}, item))
end

-- Gives each step its place, its words and the place of its keys. False if one has too many words.
local function unpack_steps()
    local word, key = 0, 0
    for _, steps in ipairs({plan.guards, plan.steps}) do
        for place, step in ipairs(steps) do
            step.place = steps == plan.guards and -place or place
            local words = {ARGV[word + 1]:lower()}
            for at = 2, step.argc do
                words[at] = ARGV[word + at]
            end
            word = word + step.argc + (step.test and 1 or 0)
            step.words, step.expected, step.first_key = words, ARGV[word], key + 1
            key = key + (step.keys or 0)
            if step.argc > MAX_WORDS and not emulated[words[1]] and not splitting_of(words) then
                return false
            end
        end
    end
    return true
end

-- A unit of reads that continues after errors may name a command that the upstream lacks, because a
-- condition reads its key as every type.
local function runs_whole_or_not_at_all()
    local whole = plan.strict
    for _, step in ipairs(plan.steps) do
        whole = whole or step.writes
    end
    return whole
end

-- The place of the first step whose command the upstream lacks, or nil. Before Redis 7.0 it cannot
-- be asked.
local function find_unknown_command()
    local asked = {}
    for place, step in ipairs(plan.steps) do
        local name = step.words[1]
        if not asked[name] and not emulated[name] then
            asked[name] = true
            local _, answer = pcall(redis.acl_check_cmd, name, step.words[2] or '')
            if type(answer) == 'string' and answer:find('Invalid command', 1, true) then
                return place
            end
        end
    end
end

local types = {} -- by key, since the last write

-- The key that has another type than the step expects, and that type; or nil.
local function find_wrong_type(step)
    for at = step.first_key, step.first_key + (step.expects and step.keys or 0) - 1 do
        local key = KEYS[at]
        types[key] = types[key] or redis.call('type', key).ok
        if types[key] ~= 'none' and types[key] ~= step.expects then
            return {key, types[key]}
        end
    end
end

-- Returns the answer, whether that is a failure, and any wait.
local function run_step(step, is_undoable)
    local words = step.words
    if step.restores_ttl_of then
        local deadline = plan.steps[step.restores_ttl_of].answer
        if deadline < 0 then
            return false, false
        end
        words[#words] = string.format('%.0f', deadline)
    end
    local answer, wait
    if is_undoable and step.writes then
        answer = undo.run(step, function() return (run_command(words, plan)) end, plan)
    else
        answer, wait = run_command(words, plan)
    end
    if is_undoable and not step.writes and #encode(answer) > plan.max_reply then
        answer = {err = string.format('TOOLARGE the reply would exceed %.0f bytes; read it in parts',
                                      plan.max_reply)}
    end
    return answer, is_error(answer), wait
end

-- Exact for two integers, which may be too long for a Lua number.
local function is_below(a, b)
    local a_sign, a_digits = a:match('^(%-?)(%d+)$')
    local b_sign, b_digits = b:match('^(%-?)(%d+)$')
    if not a_sign or a_sign ~= b_sign then
        return tonumber(a) < tonumber(b)
    end
    return a_sign == '' and undo.is_less(a_digits, b_digits) or
           a_sign == '-' and undo.is_less(b_digits, a_digits)
end

local function guard_holds(guard, answer)
    if guard.test == 'equal' then -- an error's words depend on where the command ran
        return is_error(answer) and guard.expected:find('^%-') or encode(answer) == guard.expected or
               encode(answer, '*-1\r\n') == guard.expected -- Lua cannot tell RESP2's nulls apart
    elseif guard.test == 'present' then
        return type(answer) == 'string'
    elseif guard.test == 'within' then
        local min, max = guard.expected:match('(%S+) (%S+)')
        local text = type(answer) == 'number' and string.format('%.0f', answer) or
                     type(answer) == 'table' and answer.digits or answer
        return not is_below(text, min) and not is_below(max, text)
    elseif not guard.test then
        return true
    end
    local number, bound = tonumber(answer or 0), tonumber(guard.expected)
    return number and (guard.test == 'below' and number < bound or
                       guard.test == 'above' and number > bound)
end

-- The steps in `postponed` have not run yet. `postponed_on` lists them by key.
local postponed, postponed_on = {}, {}

local function postpone(step)
    local key = step.words[2]
    local on_key = postponed_on[key] or {}
    if step.words[1] ~= 'publish' then
        if step.test or not undo.may_postpone(step, on_key) then
            return false
        end
        on_key[#on_key + 1], on_key.expects = step, on_key.expects or step.expects
        postponed_on[key] = on_key
    end
    postponed[#postponed + 1] = step
    return true
end

-- Runs those of the postponed steps that have not run. Returns the result if one fails.
local function catch_up(steps, is_undoable)
    for _, step in ipairs(steps) do
        if step.answer == nil then
            local failed
            step.answer, failed = run_step(step, is_undoable)
            if failed then
                return {'stopped', 0, step.place, step.answer}
            end
        end
    end
end

-- A step must see the earlier writes to its keys, so those can be postponed no longer.
local function catch_up_for(step)
    for at = step.first_key, step.first_key + (step.keys or 0) - 1 do
        local key = KEYS[at]
        local failure = postponed_on[key] and catch_up(postponed_on[key], true)
        if failure then
            return failure
        elseif postponed_on[key] then
            postponed_on[key], types[key] = nil, nil
        end
    end
end

-- These two return the result if the unit is to stop.
local function check_type(step)
    local wrong_type = find_wrong_type(step)
    return wrong_type and {'type', 0, step.place, wrong_type}
end

local function check_guard(guard)
    local failure = catch_up_for(guard) or check_type(guard)
    if failure then
        return failure
    end
    local failed
    guard.answer, failed = run_step(guard)
    if failed and guard.test ~= 'equal' and not plan.dry_run then
        return {'stopped', 0, guard.place, guard.answer}
    end
    return not guard_holds(guard, guard.answer) and {'guard', 0, guard.place, false}
end

local late_guards, late_guards_run = {}, 0 -- those that run between steps

local function check_preconditions()
    if plan.failed_condition then
        return {'vetoed', 0, 0, ARGV[plan.failed_condition]}
    end
    for _, guard in ipairs(plan.guards) do
        late_guards[#late_guards + 1] = guard.late and guard or nil
        local failure = not guard.late and check_guard(guard)
        if failure then
            return failure
        end
    end
end

-- Before the first step of each request: its guards, and the types of all its keys.
local function check_request(first)
    for _ = 1, first.guards or 0 do
        late_guards_run = late_guards_run + 1
        local failure = check_guard(late_guards[late_guards_run])
        if failure then
            return failure
        end
    end
    for place = first.place, first.place + first.request_steps - 1 do
        local failure = check_type(plan.steps[place])
        if failure then
            return failure
        end
    end
end

local function is_empty(step)
    local answer = step.answer
    if step.words[1] == 'xconsume' and not is_error(answer) then
        return #answer[1] + #answer[2] + #answer[3] == 0
    end
    return step.wait or not answer or (type(answer) == 'table' and next(answer) == nil)
end

-- A script cannot ask whether a command changed anything, so this goes by its answer.
local function may_have_written(step)
    local name = step.words[1]
    if name == 'pexpire' then
        return step.answer ~= 0
    end
    return step.writes and (name == 'set' or name == 'getset' or not is_empty(step))
end

local written = false -- whether anything may have changed

-- Returns the result if the unit is to stop or wait here.
local function take_step(step)
    local is_undoable = step.place <= (plan.undoable_steps or 0)
    local failure = step.request_steps and check_request(step)
    if failure or plan.dry_run and late_guards_run == #late_guards then
        return failure or {'done', 0, 0, false}
    elseif plan.undoable_steps and postpone(step) then
        return nil
    end
    failure = catch_up_for(step) or check_type(step)
    if failure then
        return failure
    end
    local failed
    step.answer, failed, step.wait = run_step(step, is_undoable)
    if failed and plan.strict then
        return {'stopped', 0, step.place, step.answer}
    elseif step.wait and plan.may_wait and not written then
        return {'waits', 0, step.place, step.wait}
    elseif step.test and not guard_holds(step, step.answer) then
        return {'guard', 0, step.place, false}
    elseif may_have_written(step) then
        written, types = true, {}
    end
end

local function run_steps()
    for _, step in ipairs(plan.steps) do
        local result = take_step(step)
        if result then
            return result
        end
    end
    return catch_up(postponed) or {'done', #plan.steps, 0, false}
end

local function is_worth_a_record(result)
    local outcome, first = result[1], plan.steps[1]
    if outcome == 'waits' or result[3] < 0 then
        return false
    elseif outcome == 'done' then
        return not (plan.takes and first and not written and is_empty(first))
    end
    return true
end

local record_key = plan.record and KEYS[plan.record]
local record = record_key and redis.call('get', record_key)
-- The record of a bulk load begins with the line that it is of.
local line_mark = plan.line and string.format('%016.0f', plan.line) or ''
if record and plan.line then
    local line = tonumber(record:sub(1, #line_mark))
    if line > plan.line then
        return encode({'already ran', 0, 0, line})
    end
    record = line == plan.line and record:sub(#line_mark + 1)
end
if record then
    local is_same = record:sub(1, #plan.fingerprint) == plan.fingerprint
    return is_same and record:sub(#plan.fingerprint + 1) or encode({'differs', 0, 0, false})
end
if not unpack_steps() then
    return encode({'refused', 0, 0, {err = 'UNSUPPORTED An upstream script passes at most ' ..
        MAX_WORDS .. ' arguments to this command. Send the items in several requests.'}})
end
local unknown = #plan.steps > 1 and runs_whole_or_not_at_all() and find_unknown_command()
if unknown then
    return encode({'refused', 0, unknown, {err = 'ERR unknown command'}})
end

local result = check_preconditions() or run_steps()
if undo and result[1] == 'done' and not plan.dry_run then
    undo.commit()
elseif undo then
    undo.roll_back(plan)
end
-- A unit that does not stop at an error is read up to where it did stop.
if result[1] == 'done' or plan.dry_run or not plan.strict then
    for _, step in ipairs(plan.dry_run and plan.guards or plan.steps) do
        result[#result + 1] = step.answer
    end
end
local text = encode(result)
if record_key and is_worth_a_record(result) then
    -- A full or read-only upstream refuses this only if nothing was written, so a retry may run.
    redis.pcall('set', record_key, line_mark .. plan.fingerprint .. text,
        'px', string.format('%.0f', plan.ttl))
end
return text
