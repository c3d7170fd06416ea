"""How fast a fitted imputer fills rows, and how a busy machine slows a fit."""

from __future__ import annotations

import subprocess
import sys
import timeit

import numpy as np
import pandas as pd
import torch
from tables import with_gaps

import avgcode_impute as ai
from avgcode_impute.support.runtime import one_thread


def median_seconds(call, repeats: int) -> float:
    return float(np.median(timeit.repeat(call, number=1, repeat=repeats)))


def serving() -> pd.DataFrame:
    letter, small = with_gaps("letter", "mcar", 0.3), with_gaps("icu_renal", "mcar", 0.3)
    imputer = ai.ConditionalImputer(random_state=0).fit(letter)
    results = {
        "one row of letter (ms)": 1000 * median_seconds(lambda: imputer.transform(letter[:1]), 200)
    }
    label = f"rows of letter per second, {torch.get_num_threads()} cores"
    results[label] = len(letter) / median_seconds(lambda: imputer.transform(letter), 5)
    with one_thread():
        results["rows of letter per second, one core"] = len(letter) / median_seconds(
            lambda: imputer.transform(letter), 5
        )
    idle = median_seconds(lambda: ai.impute(small, random_state=0), 3)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            busy = median_seconds(lambda: ai.impute(small, random_state=0), 3)
        finally:
            spinner.kill()
    results["slowdown of impute on icu_renal beside a busy core"] = busy / idle
    return pd.DataFrame(results.items(), columns=["measure", "value"])
