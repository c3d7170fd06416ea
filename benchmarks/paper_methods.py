"""The papers' methods: their error at default settings, and the gain from stacking fits."""

from __future__ import annotations

import time

import numpy as np
import pandas as pd
import torch
from jobs import resumed
from peers import column_mean
from tables import complete_table, with_gaps

import avgcode_impute as ai
from avgcode_impute.api import make_imputer
from avgcode_impute.nn.training import train
from avgcode_impute.tables.codec import Codec, describe_table

# The defaults were chosen on the first three tables, ISLR::Auto and palmerpenguins::penguins.
TABLES = ["cancer", "letter", "credit", "DAAG::ais", "Ecdat::Computers"]
SPLITS = {"": False, "+vs": True}
REFINEMENTS = {"": None, "+it": "iterative", "+bp": "backprop"}
VARIANTS = {
    "AVG code": {"method": "avgcode"},
    "MIDA": {"method": "mida"},
    **{f"GAIN{vs}": {"method": "gain", "variable_split": split} for vs, split in SPLITS.items()},
    **{
        f"VAE{vs}{suffix}": {"method": "vae", "variable_split": split, "refine": refine}
        for vs, split in SPLITS.items()
        for suffix, refine in REFINEMENTS.items()
    },
}


def measure(table: str, method: str) -> dict[str, float]:
    gappy = with_gaps(table, "mcar", 0.3)
    if method == "column mean":
        typed = gappy.astype(dict.fromkeys(gappy.select_dtypes(exclude="number"), "category"))
        filled = column_mean(typed, 1)[0]
    else:
        filled = ai.impute(gappy, plausible=False, random_state=0, **VARIANTS[method])
    return ai.score(complete_table(table), gappy, filled)[["nrmse", "wrong"]].to_dict()


def accuracy() -> pd.DataFrame:
    """Score every variant with 30% of cells missing at random."""
    cases = [
        {"table": table, "method": method}
        for table in TABLES
        for method in ["column mean", *VARIANTS]
    ]
    return resumed("paper_methods", measure, cases)


def time_stacking(table: str, method: str, max_steps: int, fits: int = 30) -> dict[str, float]:
    """Train on `fits` sets of gaps, stacked and then in turn. A fit of MIDA is one network."""
    truth = complete_table(table)
    gappy = [ai.ampute(truth, "mcar", 0.3, random_state=seed) for seed in range(fits)]
    codec = Codec(describe_table(truth))  # one layout and scale for all the members
    values = torch.stack([codec.encode(each)[0] for each in gappy]).float()
    imputer, layout = make_imputer(**VARIANTS[method], max_steps=max_steps), codec.layout()
    settings, schedule = imputer._plan(values[0], layout)

    row = {"fits": fits}
    for how, size in ("stacked", fits), ("in_turn", 1):
        seconds, estimates = 0.0, []
        for seed, group in enumerate(values.split(size)):
            start, generator = time.perf_counter(), torch.Generator().manual_seed(seed)
            model = imputer.model_class(layout, generator, **settings | {"members": size})
            train(model, group, schedule, generator)
            seconds += time.perf_counter() - start
            with torch.no_grad():
                estimates += layout.narrow(model(group, seed)).unbind()
        errors = []
        for each, estimate in zip(gappy, estimates, strict=True):
            missing = each.isna().to_numpy()
            filled = codec.decode(each, estimate.T[missing.T], missing, plausible=False)
            errors.append(ai.score(truth, each, filled).nrmse)
        row |= {f"{how}_seconds": round(seconds, 2), f"{how}_nrmse": np.mean(errors).round(4)}
    return row


def stacking() -> pd.DataFrame:
    """Time 30 fits on one thread. Run it on an otherwise idle machine.

    No fit stops early within 500 steps, so both ways then do the same work. At the default of 5000
    the fits stop at different times, and the stack has to run on until the last has stopped.
    """
    cases = [
        {"table": table, "method": method, "max_steps": 500}
        for table in ("diabetes", "letter")
        for method in ("AVG code", "MIDA", "GAIN", "VAE")
    ]
    return resumed("stacking", time_stacking, [*cases, cases[0] | {"max_steps": 5000}])
