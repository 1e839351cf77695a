"""XFetch: each read may refresh the value early, the likelier the nearer its expiry and the slower its load.

From Vattani, Chierichetti and Lowenstein, "Optimal Probabilistic Cache Stampede Prevention", VLDB 2015.
"""

import random
import time

from forgiving_redis import connect
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)
BETA = 1.0


def get(key: str) -> bytes:
    if isinstance(entry := cache.get(key), bytes):
        expiry, load_time, value = entry.split(b" ", 2)
        if time.time() + BETA * float(load_time) * random.expovariate(1) < float(expiry):
            return value
    began = time.time()
    value = load(key)
    now = time.time()
    cache.set(key, b"%f %f %b" % (now + TTL, now - began, value), ex=TTL)
    return value


serve(get)
