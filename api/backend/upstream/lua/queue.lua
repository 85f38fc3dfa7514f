-- The job queue's commands. src/commands/stream/{consume,finish,queue}.c say what they mean, and
-- tests/http/queue_twin_test.c checks that both give the same answers.

local HIGHEST_ID = '18446744073709551615-18446744073709551615'
local EXTRA_SWEEP, WALKED_PER_ACK = 16, 2
local LONGEST_DELAY_MS = 10 * 365 * 24 * 60 * 60 * 1000
-- An acknowledgement does not wake a waiter, so one whose window is full has to poll.
local FULL_WINDOW_RECHECK_MS, CLAIM_RETRY_MS = 200, 50

-- These check arguments. A script cannot undo a change, so they all come before the first.

local function count_in(word, most)
    local count = tonumber(word:match('^%d+$'))
    assert(count and count <= (most or count))
    return count
end

local function consumer_in(word)
    assert(word ~= DELAYED_CONSUMER)
    return word
end

local function ids_in(words, first)
    local ids = {}
    for at = first, #words do
        local time, sequence = words[at]:match('^0*(%d+)-0*(%d+)$')
        time, sequence = time or words[at]:match('^0*(%d+)$'), sequence or '0'
        local id = time and time .. '-' .. sequence
        if not id or id_less(HIGHEST_ID, id) or
            id_less('0-18446744073709551615', '0-' .. sequence) then
            error('ERR Invalid stream ID specified as stream command argument', 0)
        end
        ids[#ids + 1] = id
    end
    return ids
end

local function find_entry(key, id)
    return call('xrange', key, id, id)[1]
end

-- A copy of an entry's fields, without those named.
local function fields_without(fields, first, names)
    local kept = {}
    for at = first, #fields, 2 do
        if not names[fields[at]] then
            kept[#kept + 1], kept[#kept + 2] = fields[at], assert(fields[at + 1])
        end
    end
    return kept
end

local function append(list, ...)
    for _, item in ipairs({...}) do
        list[#list + 1] = item
    end
    return list
end

local function is_awaited(groups, id)
    for _, group in ipairs(groups) do
        if id_less(group.last, id) or find_pending(group, id) then
            return true
        end
    end
    return false
end

-- Deletes a marked entry, unless a group still needs it. Returns whether the mark has gone.
local function settle(groups, id)
    if is_awaited(groups, id) and find_entry(groups.key, id) then
        return false
    end
    call('xdel', groups.key, id)
    call('xack', groups.key, FINISHED_GROUP, id)
    return true
end

local function add_mark(groups, id)
    if not groups.marks then
        call('xgroup', 'create', groups.key, FINISHED_GROUP, HIGHEST_ID)
        groups.marks = group_of(groups.key, {name = FINISHED_GROUP}, groups.plan)
    end
    call('xclaim', groups.key, FINISHED_GROUP, FINISHED_GROUP, 0, id, 'force', 'justid', 'retrycount', 0)
end

local function after_acknowledgement(groups, id, deletes)
    if groups.marks and find_pending(groups.marks, id) then
        settle(groups, id)
    elseif deletes and not is_awaited(groups, id) then
        call('xdel', groups.key, id)
    elseif deletes and find_entry(groups.key, id) then
        add_mark(groups, id)
    end
end

local function first_mark(groups, from)
    local mark = groups.marks and call('xpending', groups.key, FINISHED_GROUP, from, '+', 1)[1]
    return mark and mark[ID]
end

-- Looks at up to `effort` marks from `from` on, and returns the next one, if any.
local function settle_from(groups, from, effort)
    local id = first_mark(groups, from)
    while id and effort > 0 do
        settle(groups, id)
        id, effort = id ~= HIGHEST_ID and first_mark(groups, '(' .. id), effort - 1
    end
    return id
end

local function walk_marks(groups, effort)
    local cursor = groups.marks.sweep_from
    local next_id = settle_from(groups, call('get', cursor) or '-', effort)
    if next_id then
        call('set', cursor, next_id, 'px', INDEX_TTL_MS)
    else
        call('del', cursor)
    end
end

local function sweep(groups, acks)
    for _ = 1, acks + EXTRA_SWEEP do
        local oldest = first_mark(groups, '-')
        if not oldest then
            return
        elseif not settle(groups, oldest) then
            return walk_marks(groups, WALKED_PER_ACK * acks)
        end
    end
end

-- `groups` are all of the stream's.
local function finish(group, groups, ids, owner, deletes)
    local finished = 0
    for _, id in ipairs(ids) do
        local pending = find_pending(group, id)
        if pending and (pending[OWNER] == owner or not owner and
                        (pending[OWNER] ~= DELAYED_CONSUMER or pending[DELIVERIES] > 0)) then
            acknowledge(group, pending)
            after_acknowledgement(groups, id, deletes)
            finished = finished + 1
        end
    end
    if finished > 0 then
        sweep(groups, finished)
    end
    return finished
end

function emulated.xfinish(words, plan)
    local owner = words[4]:lower() == 'consumer' and words[5] and consumer_in(words[5])
    local at = owner and 6 or 4
    local deletes = words[at] and words[at]:lower() == 'delete'
    local ids = ids_in(words, deletes and at + 1 or at)
    local group, groups = find_group(words[2], words[3], plan)
    return group and finish(group, groups, ids, owner, deletes) or 0
end

function emulated.xdelgroup(words, plan)
    local key, effort = words[2], words[4] and count_in(words[4]) or math.huge
    local resume_at = ids_in(words, 5)[1]
    assert(effort > 0 and not words[6])
    local group = find_group(key, words[3], plan)
    if not resume_at and not group then
        return 0
    elseif not resume_at then
        call('xgroup', 'destroy', key, group.name)
        remove_index(group)
    end
    local groups = groups_of(key, plan)
    local id = settle_from(groups, resume_at or '-', effort)
    if not id and groups.marks and not first_mark(groups, '-') then
        call('xgroup', 'destroy', key, FINISHED_GROUP)
    end
    return id or 1
end

function emulated.xdelay(words, plan)
    local key, now = words[2], now_ms()
    local due = now + count_in(words[3], LONGEST_DELAY_MS)
    local id_at = words[4]:lower() == 'maxlen' and 6 or 4
    assert(words[id_at]:find('^[%d*]') and words[id_at + 2])
    local fields = fields_without(words, id_at + 1, {['$due'] = true})
    append(fields, '$due', string.format('%.0f.%03d', math.floor(due / 1000), due % 1000))
    local before = stream_info(key)
    local id = call(unpack(append({'xadd', key, unpack(words, 4, id_at)}, unpack(fields))))
    if due == now or call('xlen', key) == 0 then
        return id
    end
    for _, group in ipairs(groups_of(key, plan)) do
        if id_less(group.last, id) then
            delay(group, id, due, now, 0)
            if not id_less(group.last, before['last-generated-id']) then
                move_group(group, id, group.read and group.read + 1)
            end
        end
    end
    return id
end

function emulated.xcancel(words, plan)
    local key, id = words[2], ids_in(words, 3)[1]
    if call('xdel', key, id) == 0 then
        return 0
    end
    call('xack', key, FINISHED_GROUP, id)
    for _, group in ipairs(groups_of(key, plan)) do
        local pending = find_pending(group, id)
        if pending and pending[OWNER] == DELAYED_CONSUMER then
            acknowledge(group, pending)
        end
        if id_less(group.last, id) then
            move_group(group, group.last, group.read and group.read + 1)
        end
    end
    return 1
end

local function reschedule_held(words, plan, first_id, delay_ms)
    local consumer, ids = consumer_in(words[4]), ids_in(words, first_id)
    local group, now, changed = need_group(words[2], words[3], plan), now_ms(), 0
    for _, id in ipairs(ids) do
        local pending = find_pending(group, id)
        if pending and pending[OWNER] == consumer and find_entry(group.key, id) then
            if delay_ms then
                delay(group, id, now + delay_ms, now)
            else
                assign(group, {id}, consumer, now)
            end
            changed = changed + 1
        end
    end
    return changed
end

function emulated.xextend(words, plan)
    return reschedule_held(words, plan, 5)
end

-- Redis does not count a change to a group as a change to its key, so it would wake no waiter.
-- Setting the key's TTL to what it is does count.
local function wake_waiters(key)
    local deadline = call('pexpiretime', key)
    if deadline > 0 then
        call('pexpireat', key, digits(deadline))
    else
        call('pexpire', key, INDEX_TTL_MS)
        call('persist', key)
    end
end

function emulated.xretry(words, plan)
    local released = reschedule_held(words, plan, 6, count_in(words[5], LONGEST_DELAY_MS))
    if released > 0 then
        wake_waiters(words[2])
    end
    return released
end

local function count_after(key, info, id)
    if info.length == 0 or id_less(id, info['first-entry'][1]) then
        return info.length
    end
    local count = 0
    while id_less(id, info['last-entry'][1]) do
        local page = call('xrange', key, '(' .. id, '+', 'count', PAGE)
        count, id = count + #page, page[#page][1]
    end
    return count
end

function emulated.xaddgroup(words, plan)
    local key, name, start = words[2], words[3], words[4]
    local info = stream_info(key)
    local read = info and info['entries-added'] or 0
    if find_group(key, name, plan) then
        return false
    elseif info and start ~= '$' then
        read = read - count_after(key, info, ids_in(words, 4)[1])
    end
    local answer = call('xgroup', 'create', key, name, start, 'mkstream', 'entriesread', digits(read))
    remove_index(group_of(key, {name = name}, plan)) -- that of an earlier group of this name
    return answer
end

local function is_all_unread(group, info)
    return info.length > 0 and id_less(group.last, info['first-entry'][1])
end

local function is_all_read(group, info)
    return info.length == 0 or not id_less(group.last, info['last-entry'][1])
end

function emulated.xgroups(words, plan)
    local info, answer = stream_info(words[2]), {}
    for at, group in ipairs(groups_of(words[2], plan)) do
        local delayed, consumers = count_pending(group, DELAYED_CONSUMER), 0
        for _, listed in ipairs(call('xinfo', 'consumers', group.key, group.name)) do
            consumers = consumers + (listed[2] == DELAYED_CONSUMER and 0 or 1)
        end
        local lag = is_all_unread(group, info) and info.length or is_all_read(group, info) and 0 or
                    group.read and not id_less(group.last, info['max-deleted-entry-id']) and
                    info['entries-added'] - group.read
        answer[at] = {group.name, consumers, group.info.pending - delayed, delayed, group.last, lag}
    end
    return answer
end

local function take_skipped(group)
    local info = stream_info(group.key)
    local read = group.read or (group.last == '0-0' and 0)
    local removed, last_id = info['entries-added'] - info.length, info['last-generated-id']
    local was_overtaken = is_all_unread(group, info) or
                          (info.length == 0 and id_less(group.last, last_id))
    if is_all_unread(group, info) then
        move_group(group, group.last, removed)
    elseif is_all_read(group, info) then
        move_group(group, id_less(group.last, last_id) and last_id or group.last,
                   info['entries-added'])
    end
    return was_overtaken and read and math.max(removed - read, 0) or 0
end

local function due_of(fields)
    for at = 1, #fields, 2 do
        if fields[at] == '$due' then
            local seconds, decimals = fields[at + 1]:match('^(%d+)%.(%d*)$')
            seconds, decimals = seconds or fields[at + 1]:match('^%d+$'), decimals or ''
            if not seconds or #seconds > 12 then
                return 0
            end
            local round_up = decimals:find('[1-9]', 4) and 1 or 0
            return seconds * 1000 + (decimals .. '000'):sub(1, 3) + round_up
        end
    end
    return 0
end

local function consume_options(words)
    local options, at = {acks = {}, acked = 0, effort = math.huge, window = 0}, 6
    while words[at] do
        local name = words[at]:lower()
        if name == 'ack' then
            options.acked, options.acks = count_in(words[at + 1]), ids_in(words, at + 2)
            break
        elseif name == 'pending' then
            options.pending = ids_in({words[at + 1]}, 1)[1]
        elseif name == 'connection' then -- too long for a Lua number
            options.connection = count_in(words[at + 1]) > 0 and words[at + 1] or nil
        else
            options[name] = name == 'deadletter' and assert(words[at + 1]) or count_in(words[at + 1])
        end
        at = at + 2
    end
    assert(not options.deadletter == not options.maxdeliveries and options.deadletter ~= words[2])
    if options.deadletter then
        call('xlen', options.deadletter) -- for its WRONGTYPE
    end
    return options
end

-- One run of XCONSUME.
local Consumption = {}

function Consumption.may_go_on(self)
    return self.room > 0 and self.effort > 0
end

function Consumption.note_delivery(self, entry, deliveries)
    self.delivered[#self.delivered + 1] = {entry[1], entry[2], deliveries}
    self.room = self.room - 1
    if self.options.connection then
        set_connection(self.group, entry[1], self.options.connection)
    end
end

function Consumption.retry(self, pending)
    local group, options, id = self.group, self.options, pending[ID]
    local entry = find_entry(group.key, id)
    if not entry then
        self.lost[#self.lost + 1] = id
        acknowledge(group, pending)
    elseif options.deadletter and pending[DELIVERIES] >= options.maxdeliveries then
        local fields = fields_without(entry[2], 1, {['$stream'] = true, ['$id'] = true,
                                                    ['$group'] = true, ['$deliveries'] = true})
        append(fields, '$stream', group.key, '$id', id, '$group', group.name,
               '$deliveries', digits(pending[DELIVERIES]))
        call('xadd', options.deadletter, '*', unpack(fields))
        finish(group, self.groups, {id}, nil, options.delete == 1)
    else
        if pending[OWNER] ~= self.consumer then
            set_connection(group, id, nil)
        end
        assign(group, {id}, self.consumer, self.now, pending[DELIVERIES] + 1)
        return Consumption.note_delivery(self, entry, pending[DELIVERIES] + 1)
    end
    self.effort = self.effort - 1
end

-- Another client's XCLAIM leaves a connection's count too high, but not its consumer's.
function Consumption.count_held(self)
    local held, connection = count_pending(self.group, self.consumer), self.options.connection
    if connection then
        held = math.min(held, (call('hget', self.group.readers, connection) or 0) + 0)
    end
    self.released = self.options.window - held
    self.room = math.max(self.room - held, 0)
end

function Consumption.is_on_connection(self, pending)
    return self.options.connection and connection_of(self.group, pending[ID]) == self.options.connection
end

function Consumption.goes_by_connection(self)
    return self.options.connection and not self.options.pending
end

function Consumption.was_sent(self, pending)
    if Consumption.goes_by_connection(self) then
        return pending[OWNER] == self.consumer and Consumption.is_on_connection(self, pending)
    end
    return pending[OWNER] == self.consumer and (self.options.pending or self.options.window > 0)
end

function Consumption.reread_own(self)
    local group, after = self.group, self.options.pending
    while Consumption.may_go_on(self) do
        local pending = call('xpending', group.key, group.name, '(' .. after, '+', 1, self.consumer)[1]
        if not pending then
            return
        elseif not Consumption.is_on_connection(self, pending) then
            Consumption.retry(self, pending)
        end
        after = pending[ID]
    end
end

function Consumption.claim_idle(self)
    local group, options, passed, claimed = self.group, self.options, 0, {}
    local field = PASSED[Consumption.goes_by_connection(self) and 2 or 1]
    local since = has_readers(group) and call('hget', group.readers, field)
    local oldest = since and index_seek(group, group.held, nil, 0, self.now)
    since = oldest and Consumption.was_sent(self, oldest) and since
    self.recheck = math.max(options.claim, CLAIM_RETRY_MS)
    while Consumption.may_go_on(self) do
        local pending, score = index_seek(group, group.held, since, passed, self.now)
        if not pending or claimed[pending[ID]] then
            break
        elseif idle_of(pending) < options.claim then
            self.recheck = options.claim - pending[IDLE]
            break
        elseif Consumption.was_sent(self, pending) then
            passed = passed + 1
            set_reader_field(group, field, score)
        else
            claimed[pending[ID]] = true
            Consumption.retry(self, pending)
        end
    end
end

local function time_to_next_due(group, now)
    local pending = index_seek(group, group.delayed, nil, 0, now)
    return pending and DELAY_OFFSET_MS - idle_of(pending) or math.huge, pending
end

function Consumption.take_due(self)
    while Consumption.may_go_on(self) do
        local left, pending = time_to_next_due(self.group, self.now)
        if left > 0 then
            return
        elseif id_less(self.group.last, pending[ID]) then
            acknowledge(self.group, pending)
            self.effort = self.effort - 1
        else
            Consumption.retry(self, pending)
        end
    end
end

function Consumption.take_unread(self)
    local group, last, count = self.group, self.group.last, 0
    while Consumption.may_go_on(self) and last ~= HIGHEST_ID do
        local wanted, ready = math.min(self.room + count, PAGE), {}
        local page = call('xrange', group.key, '(' .. last, '+', 'count', wanted)
        for _, entry in ipairs(page) do
            if not Consumption.may_go_on(self) then
                break
            end
            local due = due_of(entry[2])
            last, count = entry[1], count + 1
            if due <= self.now then
                ready[#ready + 1] = last
                Consumption.note_delivery(self, entry, 1)
            else
                if not find_pending(group, last) then
                    delay(group, last, due, self.now, 0)
                end
                self.effort = self.effort - 1
            end
        end
        if #ready > 0 then
            assign(group, ready, self.consumer, self.now, 1)
        end
        if #page < wanted then
            break
        end
    end
    move_group(group, last, group.read and group.read + count)
end

function Consumption.has_new_result(self)
    return #self.delivered + #self.lost + self.skipped > 0 or self.released ~= 0 or self.effort == 0 or
           (self.options.pending and self.room > 0)
end

-- The wait's last items replace the last words, so that later runs acknowledge nothing more.
function Consumption.wait(self, acked)
    local recheck = FULL_WINDOW_RECHECK_MS
    if self.room > 0 then
        recheck = math.min(self.recheck or math.huge, CONSUMER_RECHECK_MS,
                           math.max(time_to_next_due(self.group, self.now), 1))
    end
    local wait = {self.options.block, recheck}
    for at = 1, #self.options.acks do
        wait[3], wait[3 + at] = digits(acked), '0-0'
    end
    return wait
end

function emulated.xconsume(words, plan)
    local self = {consumer = consumer_in(words[4]), room = count_in(words[5]), now = now_ms(),
                  options = consume_options(words), delivered = {}, lost = {}, released = 0}
    local options, group, groups = self.options, need_group(words[2], words[3], plan)
    self.group, self.groups, self.effort = group, groups, options.effort
    call('xgroup', 'createconsumer', group.key, group.name, self.consumer)
    repair_index(group, self.now)
    local acked = options.acked + finish(group, groups, options.acks, self.consumer, options.delete == 1)
    self.skipped = take_skipped(group)
    if options.window > 0 then
        Consumption.count_held(self)
    end
    if options.pending then
        Consumption.reread_own(self)
    end
    if options.claim then
        Consumption.claim_idle(self)
    end
    if not options.pending then
        Consumption.take_due(self)
        Consumption.take_unread(self)
    end
    if group.has_readers then
        keep_alive(group.readers)
    end

    local numbers = {}
    for _, number in ipairs({{'acked', acked}, {'skipped', self.skipped},
                             {'released', self.released},
                             {'unfinished', self.effort == 0 and 1 or 0}}) do
        if number[2] ~= 0 then
            append(numbers, number[1], number[2])
        end
    end
    local waits = options.block and not Consumption.has_new_result(self)
    return {self.delivered, self.lost, numbers}, waits and Consumption.wait(self, acked) or nil
end

