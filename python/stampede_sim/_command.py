"""Running the `stampede` command, and collecting what it gives."""

import csv
import functools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ._errors import StampedeError
from ._progress import Listener, Progress

PASSED, FAILED, BAD_INPUT, UNDECIDED = range(4)
# The arguments that are not named as their options are.
ARGUMENTS = {"strategy": "strategies", "trouble": "troubles", "metric": "metrics"}


@dataclass(frozen=True)
class Outcome:
    """All that a finished command gave."""

    verb: str
    status: int
    json: dict[str, Any]
    files: dict[str, str]
    is_on_disk: bool
    warnings: list[str]


def binary() -> str:
    return os.environ.get("STAMPEDE_BINARY") or _installed_binary()


@functools.cache
def _installed_binary() -> str:
    # PATH may have another version, or none: a notebook's kernel often runs without its environment's folder.
    files = metadata.files("stampede-sim") or []
    return str(next(file for file in files if file.name in ("stampede", "stampede.exe")).locate())


def perform(
    verb: str, words: list[str], piped: str | None, out: str | os.PathLike[str] | None, listener: Listener
) -> Outcome:
    """Runs the command to its end. `piped` is its standard input."""
    with tempfile.TemporaryDirectory(prefix="stampede-") as scratch:
        given, printed = Path(scratch, "given"), Path(scratch, "printed")
        folder = Path(scratch, "results") if out is None else Path(out)
        # With files for the other two streams, standard error is the only pipe, and so no thread is needed.
        given.write_text(piped or "", encoding="utf-8", errors="surrogateescape", newline="")
        with given.open("rb") as stdin, printed.open("wb") as stdout:
            command = [binary(), verb, "--json", f"--out={folder}", *words]
            environment = os.environ | {"STAMPEDE_MESSAGES": "json"}
            try:
                process = subprocess.Popen(
                    command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env=environment
                )
            except (OSError, ValueError) as error:
                raise StampedeError(f"cannot start stampede {verb}: {error}") from error
        with process:
            try:
                notes, error_fields, other_text = _follow(process.stderr or [], listener)
                status = process.wait()
            except BaseException:
                process.kill()
                process.wait()
                raise
        if status == BAD_INPUT:
            raise _refusal(error_fields, other_text, is_piped=piped is not None)
        if status not in (PASSED, FAILED, UNDECIDED):
            raise RuntimeError(f"stampede {verb} ended with status {status}\n{other_text}")
        warnings = [note.removeprefix("note: ") for note in notes if note.startswith("note: ")]
        warnings += other_text.splitlines()
        files = _read_files(folder, verb)
        return Outcome(verb, status, json.loads(printed.read_bytes()), files, out is not None, warnings)


def _follow(lines: Iterable[bytes], listener: Listener) -> tuple[list[str], dict[str, str], str]:
    """Reads standard error to its end. Gives the notes, the error's fields, and any text that is not JSON."""
    notes, other_text = [], ""
    error_fields: dict[str, str] = {}
    for line in lines:
        fields = json.loads(line) if line.startswith(b'{"') else {}
        if "progress" in fields:
            listener(Progress(fields["progress"], fields["share"]))
        elif "note" in fields:
            notes.append(fields["note"])
        elif "error" in fields:
            error_fields = fields
        else:
            other_text += line.decode(errors="replace")
    return notes, error_fields, other_text


def _refusal(fields: dict[str, str], other_text: str, is_piped: bool) -> StampedeError:
    # A line number would point into a file that the caller has never seen.
    if key := fields.get("key"):
        return StampedeError(f"{key}: {fields['cause']}" if is_piped else fields["error"], key)
    # An option may be refused in plain text, whose later paragraphs are about the command line.
    message = fields.get("error") or other_text.split("\n\n")[0].removeprefix("error: ")
    about = re.fullmatch(r"(?:invalid value '(.*?)' for ')?--([a-z-]+)(?: <.*?')?: (.*)", message, re.DOTALL)
    if not about:
        return StampedeError(message)
    value, option, cause = about.groups()
    key = value.split("=")[0] if value and option in ("set", "vary") else ARGUMENTS.get(option, option)
    return StampedeError(f"{key}: {cause.removeprefix(f'{key}: ')}", key)


def _read_files(folder: Path, verb: str) -> dict[str, str]:
    """The files of this result. The folder may hold those of other verbs too."""
    with (folder / "result-files.csv").open(encoding="utf-8", newline="") as listing:
        names = [row["file"] for row in csv.DictReader(listing) if row["verb"] == verb]
    return {name: (folder / name).read_text(encoding="utf-8") for name in names}
