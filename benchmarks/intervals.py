"""How often 95% intervals hold the truth, with m = 5 imputations."""

from __future__ import annotations

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from jobs import HERE, resumed
from studies import DESIGNED_ON, FAINT, KEPT_ASIDE, STUDIES

import avgcode_impute as ai

M = 5
TRUTHS = {name: study.truth for name, study in STUDIES.items()}


def from_model(gappy: pd.DataFrame, imputer, draws) -> list[pd.DataFrame]:
    """The tables that `draws` makes of a fitted imputer's model and the encoded rows."""
    codec = imputer.fit(gappy).codec_
    values, missing = codec.encode(gappy)
    with torch.no_grad():
        wide = draws(imputer.model_, values.float().expand(imputer.model_.members, -1, -1))
    return [codec.decode(gappy, rows.T[missing.T], missing) for rows in codec.layout().narrow(wide)]


def samples(model, values):
    return torch.cat([model.sample(values, seed) for seed in range(M)])


def from_mice(gappy: pd.DataFrame, method: str) -> list[pd.DataFrame]:
    """A two-valued column goes to R as a factor, so that mice's default for it is logistic."""
    binary = [name for name in gappy if gappy[name].nunique() == 2]
    with TemporaryDirectory() as folder:
        source, filled = Path(folder, "gaps.csv"), Path(folder, "filled.csv")
        gappy.assign(**{name: gappy[name].map({0: "no", 1: "yes"}) for name in binary}).to_csv(
            source, index=False
        )
        subprocess.run(
            ["Rscript", HERE / "worker.R", method, str(M), source, filled],
            check=True,
            capture_output=True,
        )
        long = pd.read_csv(filled)
    long = long.assign(**{name: (long[name] == "yes") * 1.0 for name in binary})
    return [long[start : start + len(gappy)] for start in range(0, len(long), len(gappy))]


def tables_by(
    method: str, whole: pd.DataFrame, gappy: pd.DataFrame, seed: int, analysis: str | None
) -> list[pd.DataFrame]:
    match method:
        case "before the gaps":
            return [whole]
        case "complete cases":
            return [gappy.dropna()]
        case "one best guess":
            return [ai.impute(gappy, random_state=seed)]
        case "conditional":
            return list(ai.multiple_impute(gappy, M, random_state=seed))
        case "declared":
            return list(ai.multiple_impute(gappy, M, analysis=analysis, random_state=seed))
        case "m tables averaged":
            return [sum(ai.multiple_impute(gappy, M, random_state=seed)) / M]
        case "MIDA":
            return from_model(
                gappy,
                ai.MIDAImputer(networks=M, random_state=seed),
                lambda model, rows: model(rows, 0),
            )
        case "GAIN":
            return from_model(gappy, ai.GAINImputer(random_state=seed), samples)
        case "VAE":
            return from_model(gappy, ai.VAEImputer(random_state=seed), samples)
    return from_mice(gappy, method)


def interval_of(tables: list[pd.DataFrame], fit, term: str) -> dict[str, float]:
    fits = [fit(table) for table in tables]
    # a single table is pooled with itself, which leaves its own interval
    pooled = ai.pool(fits if len(fits) > 1 else fits * 2, had_gaps=False)
    return pooled.loc[term, ["estimate", "ci_low", "ci_high"]].to_dict()


def measure(study: str, method: str, replicate: int) -> dict[str, float]:
    sample, fit, term, _, analysis = STUDIES[study]
    tables = tables_by(method, *sample(np.random.default_rng(replicate)), replicate, analysis)
    return interval_of(tables, fit, term)


def summarise(
    plan: list[tuple[str, str, int]], name="intervals", measure=measure, truths=TRUTHS
) -> pd.DataFrame:
    cases = [
        {"study": study, "method": method, "replicate": r}
        for study, method, count in plan
        for r in range(count)
    ]
    runs = resumed(name, measure, sorted(cases, key=lambda case: case["replicate"]))
    runs["truth"] = runs.study.map(truths)
    runs["coverage"] = (runs.ci_low <= runs.truth) & (runs.truth <= runs.ci_high)
    runs["width"] = runs.ci_high - runs.ci_low
    groups = runs.groupby(["study", "method"], sort=False)
    return (
        groups[["truth", "estimate", "coverage", "width"]]
        .mean()
        .assign(replicates=groups.size())
        .reset_index()
    )


def coverage() -> pd.DataFrame:
    methods = "conditional", "before the gaps"
    return summarise(
        [(study, method, 300) for study in DESIGNED_ON | KEPT_ASIDE for method in methods]
    )


def declared() -> pd.DataFrame:
    """With `analysis=`, and on the faint interactions also without."""
    studies = ["interaction", "marker", "subgroup", "large", "hinge", *FAINT]
    plan = [(study, method, 300) for study in studies for method in ("declared", "before the gaps")]
    return summarise(plan + [(study, "conditional", 300) for study in FAINT])


def mice_coverage() -> pd.DataFrame:
    return summarise([(study, "mice-cart", 50) for study in list(STUDIES)[:4]])


def shortcuts() -> pd.DataFrame:
    methods = ["complete cases", "one best guess", "m tables averaged", "MIDA", "GAIN", "VAE"]
    return summarise([("linear", method, 40) for method in methods])
