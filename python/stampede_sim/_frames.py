"""CSV files as pandas frames. Only this module imports pandas, and only a frame's first use imports it."""

import io
import math
from typing import Any

try:
    import pandas as pd
except ModuleNotFoundError as error:
    error.add_note("Frames need pandas: pip install pandas. `.json`, `.files` and verdicts work without it.")
    raise

# Users choose these names, so "1" or "NA" must stay text.
NAMES = ["strategy", "class"]


def frame(text: str, axes: list[dict[str, Any]]) -> pd.DataFrame:
    """`axes` are those of a sweep's JSON. Each has a column."""
    as_text = dict.fromkeys(NAMES, str)
    table = pd.read_csv(io.StringIO(text), dtype=as_text, keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(NAMES):
        # The apostrophe only keeps a spreadsheet from taking the name for a formula.
        table[name] = table[name].str.replace(r"^'(?=\s*[=+@-])", "", regex=True)
    for axis in axes:
        if axis["numbers"] and axis["path"] in table and table[axis["path"]].dtype.kind not in "iuf":
            table[axis["path"]] = _on_scale(table[axis["path"]], axis)
    return table


def _on_scale(column: "pd.Series[str]", axis: dict[str, Any]) -> "pd.Series[float]":
    """Times become seconds, and `none`, which lifts a limit, becomes infinity."""
    numbers = (math.inf if number is None else number for number in axis["numbers"])
    scale = dict(zip(axis["values"], numbers, strict=True))
    return column.map(lambda text: scale.get(text, text)).astype(float)
