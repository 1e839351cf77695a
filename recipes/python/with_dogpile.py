"""dogpile.cache: a lock in each process. Its holder refreshes, and the others get the old value.

It catches no error from Redis, so requests fail while Redis is down.
"""

import redis
from dogpile.cache import make_region
from serve import REDIS_URL, TTL, load, serve

region = make_region().configure(
    "dogpile.cache.redis",
    expiration_time=TTL,
    arguments={
        "connection_pool": redis.ConnectionPool.from_url(REDIS_URL, max_connections=500),
        # Without this a key has no TTL in Redis, and `volatile-lru` never evicts it.
        "redis_expiration_time": 2 * TTL,
    },
)


def get(key: str) -> bytes:
    return bytes(region.get_or_create(key, lambda: load(key)))


serve(get)
