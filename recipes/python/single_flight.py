"""Single-flight: one reader in each process loads, and the others share its value or its error."""

from concurrent.futures import Future

from forgiving_redis import connect
from serve import REDIS_URL, TTL, load, serve

cache = connect(REDIS_URL)
flights: dict[str, Future[bytes]] = {}


def get(key: str) -> bytes:
    if isinstance(value := cache.get(key), bytes):
        return value
    ours: Future[bytes] = Future()
    # `setdefault` is atomic, so exactly one thread gets its own future back.
    flight = flights.setdefault(key, ours)
    if flight is ours:
        try:
            value = load(key)
            cache.set(key, value, ex=TTL)
            flight.set_result(value)
        except BaseException as error:  # noqa: BLE001
            flight.set_exception(error)
        finally:
            del flights[key]
    return flight.result()


serve(get)
