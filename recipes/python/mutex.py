"""A mutex: one reader in the whole fleet loads, and the others poll until the value is there."""

import time

from forgiving_redis import connect
from redis_lock import try_lock
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)
POLL_S = 0.05


def get(key: str) -> bytes:
    while not isinstance(value := cache.get(key), bytes):
        with try_lock(cache, key) as is_ours:
            if is_ours:
                # The last holder may have stored the value since our first read.
                value = cache.get(key)
                if not isinstance(value, bytes):
                    value = load(key)
                    cache.set(key, value, ex=TTL)
                return value
        time.sleep(POLL_S)
    return value


serve(get)
