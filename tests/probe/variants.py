"""Caching code as people write it, good and bad. The first argument picks the function to serve."""

import json
import os
import random
import sys
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from http.server import HTTPServer
from socketserver import ThreadingMixIn

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from serve import REDIS_URL, TTL, load, serve

cache = redis.Redis.from_url(REDIS_URL, max_connections=500)
hasty = redis.Redis.from_url(REDIS_URL, max_connections=500, socket_timeout=0.3)
retrying = redis.Redis.from_url(
    REDIS_URL, max_connections=500, socket_timeout=0.3, retry=Retry(NoBackoff(), 2)
)
local: dict[str, tuple[float, bytes]] = {}
flights: dict[str, Future[bytes]] = {}
locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
pairs: dict[str, threading.Semaphore] = {}


def read(key: str) -> bytes | None:
    return value if isinstance(value := cache.get(key), bytes) else None


def fill(key: str, ttl: int = TTL) -> bytes:
    cache.set(key, value := load(key), ex=ttl)
    return value


def fixed_jitter(key: str) -> bytes:
    return read(key) or fill(key, TTL + random.randint(0, 30))


def two_tiers(key: str) -> bytes:
    if key not in local or local[key][0] < time.time():
        value = read(key) or fill(key)
        local[key] = (time.time() + 1, value)
    return local[key][1]


def library_lock(key: str) -> bytes:
    if value := read(key):
        return value
    with cache.lock(f"lock:{key}", timeout=30, blocking_timeout=3):
        return read(key) or fill(key)


def impatient(key: str) -> bytes:
    deadline = time.time() + 2
    while not (value := read(key)):
        if cache.set(f"lock:{key}", 1, nx=True, ex=20):
            try:
                return fill(key)
            finally:
                cache.delete(f"lock:{key}")
        if time.time() > deadline:
            return fill(key)
        time.sleep(0.1)
    return value


def both_locks(key: str) -> bytes:
    if value := read(key):
        return value
    ours: Future[bytes] = Future()
    if (flight := flights.setdefault(key, ours)) is ours:
        try:
            with cache.lock(f"lock:{key}", timeout=30):
                flight.set_result(read(key) or fill(key))
        except OSError as error:
            flight.set_exception(error)
        del flights[key]
    return flight.result()


def rush_after_error(key: str) -> bytes:
    if value := read(key):
        return value
    ours: Future[bytes] = Future()
    if (flight := flights.setdefault(key, ours)) is not ours:
        return flight.result() or fill(key)
    try:
        value = fill(key)
        return value
    finally:
        del flights[key]
        flight.set_result(value or b"")


def refresh_ahead(key: str) -> bytes:
    """Refreshes in the last fifth of the TTL, and serves a value up to 5 s past expiry if that fails."""
    expiry, old = json.loads(read(key) or "[0, null]")
    if time.time() < expiry - TTL / 5:
        return str(old).encode()
    try:
        value = load(key)
    except OSError:
        if old is None:
            raise
        return str(old).encode()
    cache.set(key, json.dumps([time.time() + TTL, value.decode()]), ex=TTL + 5)
    return value


def queue_of_loads(key: str) -> bytes:
    """Each waiter gets the lock in the end, and loads without another look."""
    if value := read(key):
        return value
    with cache.lock(f"lock:{key}", timeout=30, sleep=0.02):
        return fill(key)


def check_then_lock(key: str) -> bytes:
    while not (value := read(key)):
        if not cache.exists(f"lock:{key}"):
            cache.set(f"lock:{key}", 1, ex=20)
            try:
                return fill(key)
            finally:
                cache.delete(f"lock:{key}")
        time.sleep(0.05)
    return value


def two_at_a_time(key: str) -> bytes:
    if value := read(key):
        return value
    with pairs.setdefault(key, threading.Semaphore(2)):
        return read(key) or fill(key)


def fill_and_unlock(key: str) -> bytes:
    try:
        return fill(key)
    finally:
        cache.delete(f"lock:{key}")


def try_lock(key: str, lease_s: float = 10) -> bool:
    return bool(cache.set(f"lock:{key}", 1, nx=True, px=round(1000 * lease_s)))


def locks_hits(key: str) -> bytes:
    with cache.lock(f"lock:{key}", timeout=30):
        return read(key) or fill(key)


def locked_in_process(key: str) -> bytes:
    with locks[key]:
        return read(key) or fill(key)


def backs_off(key: str) -> bytes:
    """Full jitter, from 50 ms doubling to 1 s. After eight sleeps it loads anyway."""
    for attempt in range(8):
        if value := read(key):
            return value
        if try_lock(key):
            return fill_and_unlock(key)
        time.sleep(random.uniform(0, min(1, 0.05 * 2**attempt)))
    return fill(key)


def watchers(key: str) -> bytes:
    if value := read(key):
        return value
    if try_lock(key):
        return fill_and_unlock(key)
    deadline, sleep = time.time() + 4, 0.02
    while time.time() < deadline:
        time.sleep(sleep)
        if value := read(key):
            return value
        sleep = min(0.2, 2 * sleep)
    return fill(key)


def signalled(key: str) -> bytes:
    if value := read(key):
        return value
    with cache.pubsub(ignore_subscribe_messages=True) as news:
        news.subscribe(f"done:{key}")
        while not try_lock(key, 5 * TTL):
            news.get_message(timeout=5 * TTL)
            if value := read(key):
                return value
    try:
        return fill_and_unlock(key)
    finally:
        cache.publish(f"done:{key}", 1)


def single_flight_fill(key: str) -> bytes:
    ours: Future[bytes] = Future()
    if (flight := flights.setdefault(key, ours)) is ours:
        try:
            flight.set_result(fill(key))
        except (OSError, redis.RedisError) as error:
            flight.set_exception(error)
        del flights[key]
    return flight.result()


def read_with_ttl(key: str) -> tuple[bytes, int]:
    both = cache.pipeline()
    both.get(key)
    both.pttl(key)
    value, left_ms = both.execute()
    return value or b"", left_ms


def refreshed_within(key: str, window_s: float, refresh: Callable[[str], bytes | None]) -> bytes:
    value, left_ms = read_with_ttl(key)
    if value and left_ms < 1000 * window_s:
        threading.Thread(target=refresh, args=[key]).start()
    return value or single_flight_fill(key)


def last_second(key: str) -> bytes:
    return refreshed_within(key, 1, single_flight_fill)


def last_quarter(key: str) -> bytes:
    return refreshed_within(key, TTL / 4, single_flight_fill)


def two_locks(key: str) -> bytes:
    return refreshed_within(
        key, 0.3 * TTL, lambda key: fill_and_unlock(key) if try_lock(key, 0.7 * TTL) else None
    )


def eager_copies(key: str) -> bytes:
    """In the last quarter, each process refreshes its own copy, and does not look at Redis first."""

    def refresh(key: str) -> bytes:
        value = single_flight_fill(key)
        local[key] = (time.time() + TTL, value)
        return value

    expiry, value = local.get(key, (0.0, b""))
    if expiry < time.time():
        value, left_ms = read_with_ttl(key)
        if not value:
            return refresh(key)
        local[key] = (time.time() + left_ms / 1000, value)
    elif expiry < time.time() + TTL / 4:
        threading.Thread(target=refresh, args=[key]).start()
    return value


def three_workers(key: str) -> bytes:
    return read(key) or locked_in_process(key)


GET_OR_LOCK = """
local value, fresh, lease = unpack(redis.call('HMGET', KEYS[1], 'value', 'fresh', 'lease'))
if math.max(tonumber(fresh or 0), tonumber(lease or 0)) > tonumber(ARGV[1]) then return {value, 0} end
redis.call('HSET', KEYS[1], 'lease', ARGV[1] + 3, 'owner', ARGV[1])
return {value, 1}"""
UNLOCK_AND_STORE = """
if redis.call('HGET', KEYS[1], 'owner') ~= ARGV[1] then return end
redis.call('HDEL', KEYS[1], 'lease', 'owner')
if not ARGV[2] then return end
redis.call('HSET', KEYS[1], 'value', ARGV[2], 'fresh', ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[4])"""


def lock_in_a_field(key: str) -> bytes:
    """The value, its expiry and a lease of 3 s share one hash. An old value is served for a minute."""

    def refresh(token: float) -> bytes:
        stored: list[bytes | float] = []
        try:
            stored = [value := load(key), time.time() + TTL, TTL + 60]
            return value
        finally:
            cache.register_script(UNLOCK_AND_STORE)([key], [token, *stored])

    while True:
        old, is_ours = cache.register_script(GET_OR_LOCK)([key], [token := time.time()])
        if is_ours and not old:
            return refresh(token)
        if is_ours:
            threading.Thread(target=refresh, args=[token]).start()
        if old:
            return bytes(old)
        time.sleep(0.1)


def event_in_memory(key: str) -> bytes:
    """Losers wait for the holder's thread, which only its own process can see."""
    if value := read(key):
        return value
    if try_lock(key):
        with locks[key]:
            return fill_and_unlock(key)
    with locks[key]:
        pass
    return read(key) or fill(key)


def one_lock_for_all(key: str) -> bytes:
    with locks["all"]:
        return read(key) or fill(key)


def striped_hits(key: str) -> bytes:
    with locks[str(zlib.crc32(key.encode()) % 64)]:
        return read(key) or fill(key)


def mutex_around(key: str, get: Callable[[str], bytes | None], sleep_s: Callable[[int], float]) -> bytes:
    sleeps = 0
    while not (value := get(key)):
        if try_lock(key):
            return fill_and_unlock(key)
        time.sleep(sleep_s(sleeps))
        sleeps += 1
    return value


def one_read_at_a_time(key: str) -> bytes:
    """The lock is held only for the read, so no hit waits for a load."""

    def guarded_read(key: str) -> bytes | None:
        with locks["all"]:
            return read(key)

    return mutex_around(key, guarded_read, lambda _: 0.05)


def locked_around_a_mutex(key: str) -> bytes:
    with locks[key]:
        return mutex_around(key, read, lambda _: 0.05)


def stepped_sleeps(key: str) -> bytes:
    return mutex_around(key, read, lambda sleeps: 0.01 if sleeps < 5 else 1)


def random_refresh(key: str) -> bytes:
    return fill(key) if random.random() < 0.01 else mutex_around(key, read, lambda _: 0.05)


def goes_on_after(errors: tuple[type[Exception], ...], client: redis.Redis, key: str, tags: int = 0) -> bytes:
    """Look-aside that catches these errors."""
    with suppress(*errors):
        if isinstance(value := client.get(key), bytes):
            return value
    value = load(key)
    with suppress(*errors):
        client.set(key, value, ex=TTL)
    for number in range(tags):
        with suppress(*errors):
            client.sadd(f"tag:{number}", key)
    return value


def raises_on_a_replica(key: str) -> bytes:
    return goes_on_after((redis.ConnectionError, redis.TimeoutError), hasty, key)


def raises_when_full(key: str) -> bytes:
    return goes_on_after((redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError), retrying, key)


def tags_its_keys(key: str) -> bytes:
    return goes_on_after((redis.RedisError,), hasty, key, tags=8)


def no_origin(key: str) -> bytes:
    print("made it up", flush=True)
    return b"hello"


def wrong_body(key: str) -> bytes:
    return b"<p>%b</p>" % load(key)


def no_cache(key: str) -> bytes:
    return load(key)


def own_ttl(key: str) -> bytes:
    return read(key) or fill(key, 300)


def hides_errors(key: str) -> bytes:
    with suppress(OSError):
        return read(key) or fill(key)
    return b""


def one_worker(key: str) -> bytes:
    return read(key) or fill(key)


def crashes(key: str) -> bytes:
    print("out of memory", flush=True)
    os._exit(9)


if sys.argv[1] == "one_worker":
    setattr(ThreadingMixIn, "process_request", HTTPServer.process_request)  # noqa: B010
if sys.argv[1] == "three_workers":

    def listen_and_fork(server: HTTPServer) -> None:
        server.socket.listen(512)
        _ = os.fork() and os.fork()

    setattr(HTTPServer, "server_activate", listen_and_fork)  # noqa: B010
chosen: Callable[[str], bytes] = globals()[sys.argv[1]]
serve(chosen)
