"""Intervals and speed on grouped rows, beside mice's 2l.pan and jomo."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from grouped_studies import GROUPED, MODELS, random_slopes
from intervals import M, interval_of, summarise
from jobs import HERE
from ours import without_bfloat16

import avgcode_impute as ai

RUNS, PEER_RUNS, REPEATS = 300, 100, 3
TRUTHS = {name: study.truth for name, study in GROUPED.items()}


def completions(
    study: str, method: str, gappy: pd.DataFrame, m: int, seed: int
) -> tuple[list[pd.DataFrame], float]:
    """The tables, and the seconds of the call alone."""
    if method in ("conditional", "without groups"):
        impute, start = ai.multiple_impute, time.perf_counter()
        groups = None if method == "conditional" else False
        tables = list(impute(gappy, m, groups=groups, random_state=seed, progress=False))
        return tables, time.perf_counter() - start
    with TemporaryDirectory() as folder:
        source, filled = Path(folder, "gaps.csv"), Path(folder, "filled.csv")
        gappy.to_csv(source, index=False)
        command = [HERE / "multilevel.R", method, m, source, filled, seed, MODELS[method][study]]
        printed = subprocess.check_output(
            ["Rscript", *map(str, command)], stderr=subprocess.DEVNULL
        )
        long = pd.read_csv(filled)
    tables = [long[start : start + len(gappy)] for start in range(0, len(long), len(gappy))]
    return tables, float(printed.split()[-1])


def measure(study: str, method: str, replicate: int) -> dict[str, float]:
    sample, fit, term, *_ = GROUPED[study]
    whole, gappy = sample(np.random.default_rng(replicate))
    tables = (
        [whole]
        if method == "before the gaps"
        else completions(study, method, gappy, M, replicate)[0]
    )
    return interval_of(tables, fit, term)


def grouped_coverage() -> pd.DataFrame:
    """The peer has fewer runs, so the default is also summarised over those same samples."""
    peers = [
        (study, "2l.pan" if study in MODELS["2l.pan"] else "jomo", PEER_RUNS) for study in GROUPED
    ]
    beside = [
        (study, method, PEER_RUNS)
        for study in GROUPED
        for method in ("conditional", "without groups")
    ]
    ours = [
        (study, method, RUNS) for study in GROUPED for method in ("conditional", "before the gaps")
    ]
    return pd.concat(
        [summarise(plan, "grouped", measure, TRUTHS) for plan in (peers + beside, ours)]
    )


def grouped_speed() -> pd.DataFrame:
    """The median of three calls at m = 20, one at a time."""
    rows = []
    for study, (sample, *_) in GROUPED.items():
        gappy = sample(np.random.default_rng(0))[1]
        for method in ["conditional", *(peer for peer in MODELS if study in MODELS[peer])]:
            seconds = [completions(study, method, gappy, 20, seed)[1] for seed in range(REPEATS)]
            rows.append({"study": study, "method": method, "seconds": np.median(seconds)})
    return pd.DataFrame(rows)


def grouped_scale() -> pd.DataFrame:
    """The random slopes study, with ten times the patients at each step."""
    without_bfloat16()
    rows = []
    for patients in (167, 1667, 16_667, 166_667):
        gappy = random_slopes(np.random.default_rng(0), patients)[1]
        drawing = completions("", "conditional", gappy, 20, 0)[1]
        impute, start = ai.impute, time.perf_counter()
        impute(gappy, random_state=0, progress=False)
        rows.append(
            {"rows": len(gappy), "multiple_impute": drawing, "impute": time.perf_counter() - start}
        )
    return pd.DataFrame(rows)
