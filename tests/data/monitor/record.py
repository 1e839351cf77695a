#!/usr/bin/env python3
"""Records MONITOR captures of real caching libraries, each on a private Redis: `record.py [NAME...]`.

Every application reads keys from standard input, caches each for 3 s, and takes 50 ms to load one.
It sends `ECHO load` after each load. `fit` does not use that command, so the tests can count the true loads.
"""

import gzip
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

HERE = Path(__file__).parent
RPS, KEYS, WARM_UP_S, CAPTURE_S = 200, 40, 4, 20
APPS = {
    "rails": [["ruby", "rails.rb"]],
    "rails-race": [["ruby", "rails.rb", "10"]],
    "dogpile": [[sys.executable, "apps.py", "dogpile"]],
    "django": [[sys.executable, "apps.py", "django"]],
    "polling": [[sys.executable, "apps.py", "polling"]],
    "symfony": [["php", "symfony.php"]] * 16,
}


def record(name: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        own_socket, log = folder / "redis.sock", folder / "monitor.log"

        def start(words: list[str], output: int | IO[bytes] = subprocess.DEVNULL) -> IO[bytes]:
            process = subprocess.Popen(words, cwd=HERE, stdin=subprocess.PIPE, stdout=output, bufsize=0)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdin
            return process.stdin

        settings = f"--bind 127.0.0.1 --port {port} --unixsocket {own_socket} --dir {folder}"
        start(["redis-server", *settings.split(), "--save", ""])
        time.sleep(1)
        # The socket appears once the port is bound, so nothing is sent to another server.
        assert own_socket.exists(), "redis-server did not start"
        apps = [start([*words[:2], port, *words[2:]]) for words in APPS[name]]
        time.sleep(4)

        chance, began, at, is_on = random.Random(1), time.monotonic(), 0.0, False
        weights = [1 / rank for rank in range(1, KEYS + 1)]
        while at < WARM_UP_S + CAPTURE_S:
            time.sleep(max(0, began + at - time.monotonic()))
            if at > WARM_UP_S and not is_on:
                start(["redis-cli", "-s", str(own_socket), "monitor"], stack.enter_context(log.open("wb")))
                is_on = True
            apps.append(apps.pop(0))
            apps[0].write(b"product:%d\n" % chance.choices(range(KEYS), weights)[0])
            at += chance.expovariate(RPS)
        (HERE / f"{name}.log.gz").write_bytes(gzip.compress(log.read_bytes(), mtime=0))


if __name__ == "__main__":
    for app in sys.argv[1:] or APPS:
        record(app)
