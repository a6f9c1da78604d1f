"""redis-py over RESP3: its client-side cache, locks, transactions, pub/sub and streams."""

import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from redis import Redis
from redis.cache import CacheConfig

signal.alarm(120)


def connect(**options):
    return Redis("127.0.0.1", int(sys.argv[1]), protocol=3, decode_responses=True, **options)


def cache_serves_reads_until_a_write(server):
    cached = connect(cache_config=CacheConfig())
    server.set("colour", "red")
    assert cached.get("colour") == "red"
    hits = server.info("stats")["keyspace_hits"]
    assert cached.get("colour") == "red"
    assert server.info("stats")["keyspace_hits"] == hits
    server.set("colour", "blue")
    while cached.get("colour") != "blue":
        time.sleep(0.01)


def locks_and_transactions_lose_no_update(server):
    def transfer(pipeline):
        balance = int(pipeline.get("to") or 0)
        pipeline.multi()
        pipeline.set("to", balance + 1).decr("from")

    def update(_):
        with server.lock("lock", timeout=60, sleep=0.001):
            server.set("guarded", int(server.get("guarded") or 0) + 1)
        server.transaction(transfer, "to")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(100)))
    assert server.mget("guarded", "from", "to") == ["100", "-100", "100"]


def messages_arrive_in_order(server):
    with server.pubsub() as subscriber:
        subscriber.psubscribe("room:*")
        messages = subscriber.listen()
        assert next(messages)["type"] == "psubscribe"
        assert all(server.publish(f"room:{n}", n) == 1 for n in range(20))
        assert [next(messages)["data"] for _ in range(20)] == [str(n) for n in range(20)]


def a_group_tracks_what_is_pending(server):
    server.xgroup_create("events", "workers", mkstream=True)
    ids = [server.xadd("events", {"n": n}) for n in range(5)]
    server.xreadgroup("workers", "first", {"events": ">"}, count=3)
    assert server.xack("events", "workers", ids[0]) == 1
    assert server.xautoclaim("events", "workers", "second", 0, justid=True) == ids[1:3]
    assert server.xpending("events", "workers")["pending"] == 2


for check in (
    cache_serves_reads_until_a_write,
    locks_and_transactions_lose_no_update,
    messages_arrive_in_order,
    a_group_tracks_what_is_pending,
):
    check(connect())
