"""Python values, spelled as in a scenario file or an option. The command checks their meaning."""

import csv
import io
import json
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from ._errors import StampedeError


def toml(value: object, key: str) -> str:
    """`value` as TOML on one line. `key` says where it is, for an error."""
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        value = _from_numpy(value)
    match value:
        case None:
            return '"none"'
        case bool():
            return str(value).lower()
        case numbers.Integral():
            if int(value).bit_length() > 63:
                raise StampedeError("this number is too large", key)
            return str(value)
        case numbers.Real():
            return repr(float(value))
        case timedelta():
            return f'"{value.total_seconds():f}'.rstrip("0").rstrip(".") + 's"'
        case str() | os.PathLike():
            return json.dumps(os.fspath(value), ensure_ascii=False)
        case Mapping():
            return "{" + ", ".join(_pairs(value, f"{key}.")) + "}"
        case Iterable() if not isinstance(value, bytes):
            return "[" + ", ".join(toml(item, key) for item in value) + "]"
    raise StampedeError(f"a scenario cannot hold a value of type {type(value).__name__}", key)


def _from_numpy(value: Any) -> object:  # noqa: ANN401
    # `tolist` turns a time in nanoseconds into a bare number, and one in microseconds into a timedelta.
    return (value.astype("timedelta64[us]") if value.dtype.kind == "m" else value).tolist()


def _pairs(table: Mapping[str, object], prefix: str) -> list[str]:
    return [f"{toml(str(name), prefix)} = {toml(value, f'{prefix}{name}')}" for name, value in table.items()]


def scenario_file(table: Mapping[str, object]) -> str:
    return "\n".join(_pairs(table, ""))


def word(value: object, key: str) -> str:
    """A value for an option. Plain text loses its quotes, which would otherwise show in tables and charts."""
    text = toml(value, key)
    return text[1:-1] if re.fullmatch(r'"[\w%+-]+(\.[\w%+-]+)*"', text) else text


def axis(key: str, values: str | Iterable[object]) -> str:
    """A value for `--vary`. Text is taken to be in the command's own spelling, such as "1..4:5:log"."""
    if isinstance(values, str):
        return f"{key}={values}"
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise StampedeError("needs a list of values, or a range such as '1..4:5'", key)
    return f"{key}={','.join(word(value, key) for value in values)}"


def csv_file(columns: Mapping[str, Iterable[object]]) -> str:
    text = io.StringIO()
    try:
        csv.writer(text).writerows([list(columns), *zip(*(columns[name] for name in columns), strict=True)])
    except (TypeError, ValueError) as error:
        raise StampedeError("each column must be a list, and all must have the same length") from error
    return text.getvalue()
