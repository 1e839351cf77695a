"""A Redis client whose errors never reach the request, so that a service outlives its cache."""

import redis

# Without a timeout, a frozen Redis holds every worker. A request may wait this long for each of its commands.
TIMEOUT_S = 1.0


class ForgivingRedis(redis.Redis):
    """When Redis fails, a read misses, a write is dropped, and everybody gets the lock."""

    def execute_command(self, *words: object, **options: object) -> object:
        try:
            return super().execute_command(*words, **options)  # type: ignore[no-untyped-call]
        except redis.RedisError:
            return True if words[0] == "SET" else None


def connect(url: str) -> redis.Redis:
    return ForgivingRedis.from_url(
        url, max_connections=500, socket_timeout=TIMEOUT_S, socket_connect_timeout=TIMEOUT_S
    )
