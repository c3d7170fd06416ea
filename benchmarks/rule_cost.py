"""The time that all six rules together add, on a simulated survey."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
import pandas as pd

import avgcode_impute as ai


def survey(rows: int) -> tuple[pd.DataFrame, dict]:
    rng = np.random.default_rng(0)
    health, smokes = rng.normal(size=rows), rng.random(rows) < 0.4
    height = rng.normal(1.7, 0.09, rows).round(2)
    table = pd.DataFrame(
        {
            "smoker": np.where(smokes, "yes", "no"),
            "cigarettes": np.where(smokes, 1 + rng.poisson(12, rows), np.nan),
            "height": height,
            "weight": ((26 - health + rng.normal(0, 3, rows)) * height**2).round(1),
            "score": (50 + 6 * health + rng.normal(0, 8, rows)).round(),
            **{f"lab {k}": np.exp(0.4 * (health + rng.normal(size=rows))) for k in range(6)},
        }
    )
    table = table.mask(rng.random(table.shape) < 0.2)
    crp = np.exp(0.5 * smokes - 0.5 * health + rng.normal(size=rows)).round(2)
    table = table.assign(crp=np.where(crp < 0.7, np.nan, crp), bmi=table.weight / table.height**2)
    table["note"] = "note " + table.index.astype(
        str
    )  # unmodelled either way, so exclude saves nothing
    return table, {
        "bounds": {"crp": (0, 0.7), "weight": (50, 110)},
        "shift": {"score": -4},
        "only_if": {"cigarettes": lambda t: t.smoker == "yes"},
        "derived": {"bmi": lambda t: t.weight / t.height**2},
        "skip": pd.DataFrame({"score": rng.random(rows) < 0.1}),
        "exclude": ["note"],
    }


def rule_cost() -> pd.DataFrame:
    """The least of several wall times, taken in turn with and without the rules."""
    results = []
    for rows, m, repeats in [(500, 20, 5), (10_000, 5, 2)]:
        table, rules = survey(rows)
        for name, call in [
            ("impute", ai.impute),
            (f"multiple_impute, m={m}", partial(ai.multiple_impute, m=m)),
        ]:
            for _ in range(repeats):
                for label, given in [("without", {}), ("with", rules)]:
                    start = time.perf_counter()
                    call(table, random_state=0, **given)
                    results.append((name, rows, label, time.perf_counter() - start))
    seconds = pd.DataFrame(results, columns=["call", "rows", "rules", "seconds"])
    return seconds.pivot_table("seconds", ["call", "rows"], "rules", "min").reset_index()
