"""This package's methods, under the names that the benchmark gives them."""

from __future__ import annotations

from collections.abc import Callable
from unittest.mock import patch

import pandas as pd
import torch

import avgcode_impute as ai


def method_named(name: str) -> Callable[[pd.DataFrame, int], list[pd.DataFrame]]:
    """`AVG code`, `conditional`, `conditional float32` or `conditional effort=0.3`."""
    options: dict[str, object] = {"random_state": 0}
    if name == "AVG code":
        options["method"] = "avgcode"
    elif name.endswith("float32"):  # as on a processor without bfloat16
        patch.object(torch.cpu, "get_capabilities", dict).start()
    elif "effort=" in name:
        options["effort"] = float(name.partition("=")[2])

    def fill(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
        if m == 1:
            return [ai.impute(table, plausible=False, **options)]
        return list(ai.multiple_impute(table, m, **options))

    return fill
