"""Simulates cache stampedes, and compares, tunes and tests their cures.

Each function runs the `stampede` command of the same name. docs/python.md is the manual.
"""

from ._errors import StampedeError, StampedeWarning
from ._progress import Progress
from ._results import Fit, Result, Tuning, Verdict
from ._verbs import Options, Scenario, breakpoint, check, drill, fit, flash_sale, run, sweep, tune

__all__ = [
    "Fit",
    "Options",
    "Progress",
    "Result",
    "Scenario",
    "StampedeError",
    "StampedeWarning",
    "Tuning",
    "Verdict",
    "breakpoint",
    "check",
    "drill",
    "fit",
    "flash_sale",
    "run",
    "sweep",
    "tune",
]
