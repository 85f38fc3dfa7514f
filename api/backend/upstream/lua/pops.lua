-- Blocking pops and moves. Inside a script they never wait: one that finds nothing answers as if
-- its time were up, and adds how long to wait. Redis 7.0 lets a script call only BLMPOP and BZMPOP.

local function wait_for(timeout)
    local seconds = tonumber(timeout)
    if not seconds or seconds ~= seconds or seconds * 1000 >= 2 ^ 63 then
        error('ERR timeout is not a float or out of range', 0)
    elseif seconds < 0 then
        error('ERR timeout is negative', 0)
    end
    return {math.ceil(seconds * 1000), 0}
end

-- As in Redis, a key that took another type during the wait counts as absent.
local function is_ignored(key, words, plan)
    local wanted = words[1]:sub(2, 2) == 'z' and 'zset' or 'list'
    return plan.resumed and call('type', key).ok ~= wanted
end

local function move(words, plan)
    local wait = wait_for(words[#words])
    local moved = not is_ignored(words[2], words, plan)
        and call(words[1]:sub(2), unpack(words, 2, #words - 1))
    return moved, not moved and wait or nil
end

emulated.blmove, emulated.brpoplpush = move, move

local function pop_one(words, plan)
    local wait = wait_for(words[#words])
    for at = 2, #words - 1 do
        local popped = not is_ignored(words[at], words, plan) and call(words[1]:sub(2), words[at])
        if type(popped) == 'string' then
            return {words[at], popped}
        elseif popped and popped[1] then
            return {words[at], popped[1], plan.resp3 and {double = popped[2]} or popped[2]}
        end
    end
    return false, wait
end

emulated.blpop, emulated.brpop = pop_one, pop_one
emulated.bzpopmin, emulated.bzpopmax = pop_one, pop_one

-- Runs a BLMPOP or BZMPOP on the first of its keys that has the right type.
local function resume_pop_many(words, plan)
    local last_key = 3 + words[3]
    for at = 4, last_key do
        if not is_ignored(words[at], words, plan) then
            return call(words[1], words[2], 1, words[at], unpack(words, last_key + 1))
        end
    end
    return false
end

local function pop_many(words, plan)
    local wait = wait_for(words[2])
    local popped
    if plan.resumed then
        popped = resume_pop_many(words, plan)
    else
        popped = call(unpack(words))
    end
    for _, pair in ipairs(popped and plan.resp3 and words[1] == 'bzmpop' and popped[2] or {}) do
        pair[2] = {double = pair[2]}
    end
    return popped, not popped and wait or nil
end

emulated.blmpop, emulated.bzmpop = pop_many, pop_many

