"""redis-py over RESP3."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from redis import Redis
from redis.cache import CacheConfig

from support import HOST, PATIENCE, eventually


def connect(port: int, **options: Any) -> Any:
    return Redis(HOST, port, protocol=3, decode_responses=True, socket_timeout=PATIENCE, **options)


def test_the_client_side_cache_serves_reads_until_a_key_changes(port: int) -> None:
    writer, cached = connect(port), connect(port, cache_config=CacheConfig())
    writer.set("motd", "old")
    assert [cached.get("motd") for _ in range(10)] == ["old"] * 10
    assert writer.info("commandstats")["cmdstat_get"]["calls"] == 1

    writer.set("motd", "new")
    eventually(lambda: cached.get("motd") == "new")
    writer.pexpire("motd", 50)
    eventually(lambda: cached.get("motd") is None)

    writer.hset("user", "name", "ann")
    assert cached.hgetall("user") == {"name": "ann"}
    writer.flushall()
    eventually(lambda: cached.hgetall("user") == {})


def test_optimistic_transfers_lose_nothing(port: int) -> None:
    client = connect(port)
    client.mset({"savings": 100, "spending": 0})

    def transfer(pipeline: Any) -> None:
        savings, spending = map(int, pipeline.mget("savings", "spending"))
        assert savings + spending == 100
        pipeline.multi()
        pipeline.set("savings", savings - 1).set("spending", spending + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: client.transaction(transfer, "savings"), range(100)))
    assert client.mget("savings", "spending") == ["0", "100"]


def test_a_lock_lets_one_thread_in_at_a_time(port: int) -> None:
    client = connect(port)

    def count(_: int) -> None:
        with client.lock("guard", timeout=PATIENCE, sleep=0.005, blocking_timeout=PATIENCE):
            client.set("count", int(client.get("count") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(60)))
    assert client.get("count") == "60"


def test_a_subscriber_hears_messages_and_expiries(port: int) -> None:
    client = connect(port)
    client.config_set("notify-keyspace-events", "Ex")
    with client.pubsub() as subscriber:
        subscriber.psubscribe("room:*", "__keyevent@0__:expired")
        assert [subscriber.get_message(timeout=PATIENCE)["data"] for _ in range(2)] == [1, 2]
        assert client.publish("room:1", "hello") == 1
        client.set("session", "ann", px=10)
        heard = [subscriber.get_message(timeout=PATIENCE)["data"] for _ in range(2)]
    assert heard == ["hello", "session"]
