"""The papers' methods: their error at default settings, and the gain from stacking fits.

Run as `python paper_methods.py accuracy` or `python paper_methods.py stacking`.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tables import complete_table, with_gaps

import avgcode_impute as ai
from avgcode_impute.api import make_imputer
from avgcode_impute.codec import Codec, describe_table
from avgcode_impute.runtime import one_thread
from avgcode_impute.training import train

RESULTS = Path(__file__).resolve().parents[2] / "results"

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


def fill(gappy: pd.DataFrame, variant: str) -> pd.DataFrame:
    if variant == "column mean":
        modes = gappy.select_dtypes(exclude="number").mode().head(1).to_dict("records")
        return gappy.fillna(gappy.mean(numeric_only=True).to_dict() | (modes[0] if modes else {}))
    return ai.impute(gappy, plausible=False, random_state=0, progress=False, **VARIANTS[variant])


def accuracy() -> None:
    """Score every variant with 30% of cells missing at random. Rows already written are kept."""
    path = RESULTS / "paper_methods.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    done = {(row["table"], row["method"]) for row in rows}
    for table in TABLES:
        for variant in ["column mean", *VARIANTS]:
            if (table, variant) in done:
                continue
            gappy = with_gaps(table, "mcar", 0.3)
            scores = ai.score(complete_table(table), gappy, fill(gappy, variant))
            rows.append({"table": table, "method": variant, **scores[["nrmse", "wrong"]].round(4)})
            pd.DataFrame(rows).to_csv(path, index=False)
            print(*rows[-1].values(), flush=True)


def time_stacking(
    table: str, variant: str, fits: int, clock: Callable[[], float], **options: object
) -> dict[str, object]:
    """Train on `fits` sets of gaps, stacked and then in turn. A fit of MIDA is one network."""
    truth = complete_table(table)
    gappy = [ai.ampute(truth, "mcar", 0.3, random_state=seed) for seed in range(fits)]
    codec = Codec(describe_table(truth))  # one layout and scale for all the members
    values = torch.stack([codec.encode(each)[0] for each in gappy]).float()
    imputer, layout = make_imputer(**VARIANTS[variant], **options), codec.layout()
    settings, schedule = imputer._plan(values[0], layout)

    row = {"table": table, "method": variant, "fits": fits, "max_steps": schedule.max_steps}
    for how, size in ("stacked", fits), ("in_turn", 1):
        seconds, estimates = 0.0, []
        for seed, group in enumerate(values.split(size)):
            start, generator = clock(), torch.Generator().manual_seed(seed)
            model = imputer.model_class(layout, generator, **settings | {"members": size})
            train(model, group, schedule, generator)
            seconds += clock() - start
            with torch.no_grad():
                estimates += layout.narrow(model(group, seed)).unbind()
        errors = []
        for each, estimate in zip(gappy, estimates, strict=True):
            missing = each.isna().to_numpy()
            filled = codec.decode(each, estimate.T[missing.T], missing, plausible=False)
            errors.append(ai.score(truth, each, filled).nrmse)
        row |= {f"{how}_seconds": round(seconds, 2), f"{how}_nrmse": np.mean(errors).round(4)}
    print(*row.values(), flush=True)
    return row


def stacking() -> None:
    """Time 30 fits on one thread. Run it on an otherwise idle machine.

    No fit stops early within 1000 steps, so both ways then do the same work. At the default of 5000
    the fits stop at different times, and the stack has to run on until the last has stopped.
    """
    with one_thread():
        rows = [
            time_stacking(table, variant, 30, time.perf_counter, max_steps=steps)
            for table, steps in [("diabetes", 1000), ("letter", 1000), ("diabetes", 5000)]
            for variant in ("AVG code", "MIDA", "GAIN", "VAE")
        ]
    pd.DataFrame(rows).to_csv(RESULTS / "stacking.csv", index=False)


if __name__ == "__main__":
    studies = {"accuracy": accuracy, "stacking": stacking}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
