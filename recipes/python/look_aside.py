"""Look-aside: read, and on a miss load and store. Everybody who misses loads."""

from forgiving_redis import connect
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)


def get(key: str) -> bytes:
    value = cache.get(key)
    if not isinstance(value, bytes):
        value = load(key)
        cache.set(key, value, ex=TTL)
    return value


serve(get)
