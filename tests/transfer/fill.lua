-- Fills a server with awkward data of every type. Each argument names a feature that it has.
local has = {}
for _, feature in ipairs(ARGV) do has[feature] = true end
local call, BINARY, FAR = redis.call, 'a\0\255\r\n"/%', 4102444800000
local LONG = string.rep('\1\2\3\4', 100000) -- each byte takes six in JSON

for i = 1, 600 do call('SET', 'plain:' .. i, i) end
call('SET', '', '')
call('SET', BINARY, BINARY, 'PXAT', FAR + 1)
call('SET', 'long', LONG .. BINARY, 'PXAT', FAR + 2)
call('SETBIT', 'sparse', 9000000, 1)
call('SETBIT', 'zeros', 4194303, 0)
call('PFADD', 'visitors', 'a', 'b', 'c')

for i = 1, 2500 do
    call('RPUSH', 'list', i % 7)
    call('SADD', 'set', BINARY .. i)
    call('ZADD', 'zset', string.format('%.17g', i / 7), BINARY .. i)
    call('HSET', 'hash', BINARY .. i, i)
    call('XADD', 'stream', i .. '-1', 'n', i, BINARY, '', 'n', 'again')
end
for i = 1, 1000 do call('RPUSH', 'one page', i) end
call('RPUSH', 'list', LONG, '', LONG .. BINARY)
call('SADD', 'set', LONG, '')
call('SADD', 'integers', 1, -5, '9007199254740993')
call('ZADD', 'zset', '-inf', 'least', 'inf', 'most', '5e-324', '', '1e308', LONG)
call('GEOADD', 'places', 10.75, 59.91, 'Oslo')
call('HSET', 'hash', '', LONG, LONG, '', '$base64', 'x')
for i, key in ipairs({'list', 'set', 'zset', 'hash', 'stream'}) do
    call('PEXPIREAT', key, FAR + i)
end

call('XGROUP', 'CREATE', 'stream', BINARY, '0')
call('XGROUP', 'CREATE', 'stream', 'second', '0')
call('XGROUP', 'CREATE', 'stream', 'late', '$')
call('XGROUP', 'CREATECONSUMER', 'stream', 'late', 'idle')
call('XREADGROUP', 'GROUP', BINARY, BINARY, 'COUNT', 1200, 'STREAMS', 'stream', '>')
call('XREADGROUP', 'GROUP', 'second', 'one', 'COUNT', 20, 'STREAMS', 'stream', '>')
call('XACK', 'stream', 'second', '7-1')
call('XCLAIM', 'stream', 'second', 'two', 0, '12-1', 'IDLE', 7200000, 'RETRYCOUNT', 9)
local FINISHED = '__structd__:finished' -- as src/base/stream_finished.h has it
call('XGROUP', 'CREATE', 'stream', FINISHED, '18446744073709551615-18446744073709551615')
call('XCLAIM', 'stream', FINISHED, FINISHED, 0, '7-1', 'FORCE', 'JUSTID', 'RETRYCOUNT', 0)
call('XADD', 'stream', '3000-1', 'long', LONG)
call('XADD', 'stream', '3001-1', 'soon', 'deleted')
call('XDEL', 'stream', '15-1', '3001-1') -- this and the trim take entries that are pending
call('XTRIM', 'stream', 'MINID', '5-0')
call('XADD', 'emptied', 'MAXLEN', 0, '9-9', 'a', 'b')
call('XGROUP', 'CREATE', 'unused', 'group', '$', 'MKSTREAM')
call('XADD', 'exhausted', '18446744073709551615-18446744073709551615', 'a', 'b')

if has.redis8 then
    call('XNACK', 'stream', 'second', 'FATAL', 'IDS', 1, '18-1')
    call('XCFGSET', 'stream', 'IDMP-DURATION', 900, 'IDMP-MAXSIZE', 3)
    for i = 1, 2500, 100 do call('HPEXPIREAT', 'hash', FAR + i, 'FIELDS', 1, BINARY .. i) end
    for i = 1, 1100 do call('VADD', 'codes', 'VALUES', 3, i, -70, i % 13, BINARY .. i, 'M', 4) end
    call('VADD', 'floats', 'VALUES', 2, 0.25, -3, '', 'NOQUANT', 'SETATTR', '{"year": 1815}')
    call('PEXPIREAT', 'floats', FAR)
end

if has.json then
    call('JSON.SET', 'document', '$', '{"z":[1,2.0,null,"é\\u0000"],"a":9007199254740993}')
    call('JSON.SET', 'long document', '$', '["' .. string.rep('x', 100000) .. '"]')
    call('JSON.SET', 'null', '$', 'null')
end
