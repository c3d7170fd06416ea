"""This package's methods, under the names that the benchmark gives them."""

from __future__ import annotations

from collections.abc import Callable
from unittest.mock import patch

import pandas as pd
import torch

from avgcode_impute import impute, multiple_impute  # loaded here, before the clock starts


def without_bfloat16() -> None:
    """From now on, run as on a processor that has no instructions for it."""
    patch.object(torch.cpu, "get_capabilities", dict).start()


def method_named(name: str) -> Callable[[pd.DataFrame, int], list[pd.DataFrame]]:
    """`AVG code`, `conditional`, `conditional float32` or `conditional effort=0.3`."""
    options: dict[str, object] = {"random_state": 0}
    if name == "AVG code":
        options["method"] = "avgcode"
    elif name.endswith("float32"):
        without_bfloat16()
    elif "effort=" in name:
        options["effort"] = float(name.partition("=")[2])

    def fill(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
        if m == 1:
            return [impute(table, plausible=False, **options)]
        return list(multiple_impute(table, m, **options))

    return fill
