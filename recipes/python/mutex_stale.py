"""A mutex with stale serving: one reader refreshes in the background, and all get the old value meanwhile."""

import threading
import time

from forgiving_redis import connect
from redis_lock import try_lock
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)
POLL_S = 0.05
STALE_FOR = TTL


def refresh(key: str) -> bytes | None:
    """The fresh value, unless another reader is loading it."""
    with try_lock(cache, key) as is_ours:
        if not is_ours:
            return None
        # The last holder may have stored the value since our first read.
        value = cache.get(key)
        if not isinstance(value, bytes):
            value = load(key)
            cache.set(key, value, ex=TTL)
            cache.set(f"stale:{key}", value, ex=TTL + STALE_FOR)
        return value


def get(key: str) -> bytes:
    while not isinstance(value := cache.get(key), bytes):
        if isinstance(old := cache.get(f"stale:{key}"), bytes):
            threading.Thread(target=refresh, args=[key]).start()
            return old
        if (value := refresh(key)) is not None:
            break
        time.sleep(POLL_S)
    return value


serve(get)
