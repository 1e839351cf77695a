"""CSV files as pandas frames. Only this module imports pandas, and only a frame's first use imports it."""

import io
import math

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
            _make_numeric(table, axis)
    return table


def _make_numeric(table: pd.DataFrame, axis: str) -> None:
    """Turns an axis into numbers, if one unit holds all its values. `none` lifts a limit, so it is infinity.

    Otherwise 0.2 could be 200 ms or 20%, so the axis stays text, beside a column of numbers for each unit.
    """
    plain = pd.to_numeric(table[axis], errors="coerce")
    is_none = table[axis].str.lower() == "none"
    # The file has a further column for an axis's times, in seconds, and one for its shares.
    seconds, shares = (table.get(f"{axis}_{unit}", plain * math.nan) for unit in ("s", "share"))
    # A plain number is a share too, and zero is zero in any unit.
    numbers = shares.fillna(plain)
    for unit in (numbers.mask(seconds == 0, 0.0), seconds.mask(numbers == 0, 0.0)):
        if table.empty or (unit.notna().any() and (unit.notna() | is_none).all()):
            table[axis] = unit.fillna(math.inf)
            return
    if plain.notna().any():
        table[f"{axis}_number"] = plain
