"""Jitter: each value lives a little longer, at random, so that keys stored together expire apart."""

import random

from forgiving_redis import connect
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)
JITTER = 0.2


def get(key: str) -> bytes:
    value = cache.get(key)
    if not isinstance(value, bytes):
        value = load(key)
        cache.set(key, value, px=round(1000 * TTL * random.uniform(1, 1 + JITTER)))
    return value


serve(get)
