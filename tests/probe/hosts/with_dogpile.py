"""dogpile.cache, with the settings that `tune` prints."""

import os

from dogpile.cache import make_region
from serve import REDIS_URL, TTL, load, serve

region = make_region()
CODE = {
    "CASE": """SETTINGS""",
}
exec(CODE[f"{os.environ['EXAMPLE']}-{TTL}"], {"region": region, "url": REDIS_URL})  # noqa: S102
serve(lambda key: bytes(region.get_or_create(key, lambda: load(key))))
