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


def frame(text: str, axes: list[str]) -> pd.DataFrame:
    """`axes` are the keys that a sweep has varied. Each has a column."""
    as_text = dict.fromkeys(NAMES, str)
    table = pd.read_csv(io.StringIO(text), dtype=as_text, keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(NAMES):
        # The apostrophe only keeps a spreadsheet from taking the name for a formula.
        table[name] = table[name].str.replace(r"^'(?=\s*[=+@-])", "", regex=True)
    for axis in table.columns.intersection(axes):
        if table[axis].dtype.kind not in "iufb":
            table[axis] = _as_numbers(table, axis)
    return table


def _as_numbers(table: pd.DataFrame, axis: str) -> "pd.Series[Any]":
    """An axis as numbers, if they all have one unit. `none` lifts a limit, so it counts as infinity."""
    is_none = table[axis].str.lower() == "none"
    # The file has a further column for an axis's times, in seconds, and one for its shares.
    further = [table[name] for name in (f"{axis}_s", f"{axis}_share") if name in table]
    for numbers in [*further, pd.to_numeric(table[axis], errors="coerce")]:
        if numbers.notna().any() and (numbers.notna() | is_none).all():
            return numbers.fillna(math.inf)
    return table[axis]
