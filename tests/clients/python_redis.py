"""What redis.test.js has python3-redis do. The only argument is the port."""
import sys

import redis

client = redis.Redis(port=int(sys.argv[1]))
binary = bytes(range(256))

assert client.set(binary, binary, ex=100)
assert client.get(binary) == binary
assert client.hset("h", mapping={"a": 1}) == 1
assert client.hgetall("h") == {b"a": b"1"}
assert client.zadd("z", {"a": 1.5}) == 1
assert client.zrange("z", 0, -1, withscores=True) == [(b"a", 1.5)]
assert client.json().set("j", "$", {"tags": ["a"]})
assert client.json().get("j") == {"tags": ["a"]}
assert list(client.scan_iter(match="z")) == [b"z"]
assert client.info()["db0"]["keys"] == 4
assert client.client_info()["id"] == client.client_id()
assert client.command()["get"]["arity"] == 2

client.xgroup_create("s", "g", mkstream=True)
entry = client.xadd("s", {"a": 1})
assert client.xreadgroup("g", "c", {"s": ">"}) == [[b"s", [(entry, {b"a": b"1"})]]]
assert client.xpending("s", "g")["pending"] == 1

assert client.pipeline().incr("n").incr("n").execute() == [1, 2]
with client.pipeline() as watching:
    watching.watch("n")
    client.incr("n")
    watching.multi()
    try:
        watching.incr("n").execute()
        sys.exit("a transaction ran although its watched key had changed")
    except redis.WatchError:
        pass

with client.lock("lock", timeout=100) as lock:
    assert lock.extend(100)
    assert not client.lock("lock").acquire(blocking=False)
assert not client.exists("lock")

assert client.blpop("jobs", timeout=0.01) is None
subscriber = client.pubsub()
subscriber.subscribe("chat")
messages = subscriber.listen()
assert next(messages)["type"] == "subscribe"
assert client.publish("chat", "hello") == 1
assert next(messages)["data"] == b"hello"

client.set("python", "done")
