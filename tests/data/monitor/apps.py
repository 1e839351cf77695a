"""dogpile.cache with its lock in Redis, Django beside its sessions, or a mutex: `apps.py PORT NAME`."""

import random
import sys
import threading
import time
from collections.abc import Callable

import redis

PORT = int(sys.argv[1])
counter = redis.Redis("127.0.0.1", PORT)


def load() -> str:
    time.sleep(0.05)
    counter.echo("load")
    return "v"


def dogpile() -> Callable[[str], object]:
    from dogpile.cache import make_region

    arguments = {"host": "127.0.0.1", "port": PORT, "distributed_lock": True, "thread_local_lock": False}
    region = make_region().configure("dogpile.cache.redis", expiration_time=3, arguments=arguments)
    return lambda key: region.get_or_create(key, load)


def polling() -> Callable[[str], object]:
    """The holder of the lock reads again before it loads, and the others poll every 10 ms."""
    cache = redis.Redis("127.0.0.1", PORT)

    def serve(key: str) -> None:
        counter.echo("request")
        while cache.get(key) is None:
            if cache.set(f"lock:{key}", "mine", nx=True, px=5000):
                if cache.get(key) is None:
                    cache.set(key, load(), ex=3)
                cache.delete(f"lock:{key}")
                return
            time.sleep(0.01)

    return serve


def django() -> Callable[[str], object]:
    from django.conf import settings

    backend = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": f"redis://127.0.0.1:{PORT}",
    }
    settings.configure(CACHES={"default": backend})
    from django.contrib.sessions.backends.cache import SessionStore
    from django.core.cache import caches

    cache = caches["default"]
    caches.create_connection = lambda _: cache
    visitors: list[str | None] = [None] * 200

    def serve(key: str) -> None:
        visitor = random.randrange(len(visitors))
        session = SessionStore(visitors[visitor])
        views = session.get("views", 0)
        cache.get_or_set(key, load, 3)
        if not views or random.random() < 0.1:
            session["views"] = views + 1
            session.save()
            visitors[visitor] = session.session_key

    return serve


if __name__ == "__main__":
    handler = {"dogpile": dogpile, "django": django, "polling": polling}[sys.argv[2]]()
    for line in sys.stdin:
        threading.Thread(target=handler, args=[line.strip()]).start()
