"""The experiments of Camino et al.: one 90/10 split, three rates and three seeds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import torch
from fitting import Budget, Job, fill_conditional, fit_stacked, rmse, seed_of, stack
from sklearn.model_selection import ParameterSampler, train_test_split

import avgcode_impute as ai
from avgcode_impute.gaps.datasets import CATEGORICAL, REPAYMENT_STATUS
from avgcode_impute.nn.layout import Layout
from avgcode_impute.papers.vae import kl_divergence

TABLES = ["cancer", "letter", "spam", "credit", "news_sample"]
RATES = [0.2, 0.5, 0.8]
SEEDS = [0, 1, 2]
METHODS = ["column mean", "GAIN", "GAIN+vs", "VAE", "VAE+vs", "conditional"]
REFINEMENTS = {"": None, "+it": "iterative", "+bp": "backprop"}  # one VAE serves all three

SEARCH_RATE = 0.5
VAE_GRID = {
    "hidden": [(), (0.5,), (1.0, 0.5)],
    "code_size": [0.1, 0.5, 1.0],
    "batch_size": [64, 128, 256, 512, 1024],
    "learning_rate": [1e-3, 1e-5],
}
TEMPERATURES = [0.1, 0.5, 1.0, 2.0, 10.0]
SETTINGS = {"standardised": {}, "literal": {"standardise": False, "noise": 1.0, "sampled": True}}


def prepare(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The features, with the paper's categories. Credit's six statuses share one set of levels."""
    table = table.drop(columns="target")
    dtypes = dict.fromkeys(table, float) | dict.fromkeys(CATEGORICAL[name], "category")
    if name == "credit":
        statuses = pd.CategoricalDtype(np.unique(table[REPAYMENT_STATUS]))
        dtypes |= dict.fromkeys(REPAYMENT_STATUS, statuses)
    return table.astype(dtypes)


def layout_of(table: pd.DataFrame) -> Layout:
    return Layout([len(getattr(dtype, "categories", ())) for dtype in table.dtypes])


def encode(rows: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    """Level codes, and numbers scaled by the range of the whole table, as in the paper."""
    columns = []
    for name, cells in rows.items():
        if cells.dtype == "category":
            columns.append(cells.cat.codes.where(cells.notna()))
        else:
            columns.append((cells - table[name].min()) / (np.ptp(table[name]) or 1))
    return np.column_stack(columns).astype(float)


def split(table: pd.DataFrame, rate: float, seed: int) -> tuple[pd.DataFrame, ...]:
    """The training and test rows with gaps, and the test rows without. The seed moves the gaps."""
    parts = train_test_split(table, test_size=0.1, random_state=seed_of("split"))
    rng = np.random.default_rng(seed_of(rate, seed))
    return *(ai.ampute(part, "mcar", rate, random_state=rng) for part in parts), parts[1]


def make_imputer(method: str, **options: object) -> ai.GAINImputer | ai.VAEImputer:
    options["variable_split"] = method.endswith("+vs")
    if method.startswith("GAIN"):
        return ai.GAINImputer(activation="tanh", batch_size=64, learning_rate=1e-3, **options)
    return ai.VAEImputer(activation="relu", keep_best=False, **options)


def search(table: pd.DataFrame, method: str, count: int, steps: int) -> tuple[dict, list[dict]]:
    """The best settings, judged on validation cells hidden in the training rows, and all trials.

    A VAE tries the same `count` random settings with the split and without, so that the luck of
    the draw does not pass for an effect of the split. The temperatures are tried on the best.
    """
    values, trials = stack([encode(split(table, SEARCH_RATE, 0)[0], table)]), []

    def best_after(candidates) -> dict:
        for options in candidates:  # one seed, so all are judged on the same cells
            imputer = make_imputer(method, **options)
            _, history = fit_stacked(imputer, layout_of(table), values, steps, seed_of("search"))
            trials.append((history.held_out_error.min(), options))
        return min(trials, key=lambda trial: trial[0])[1]

    best, splits = {}, method.endswith("+vs")
    if method.startswith("VAE"):
        drawn = ParameterSampler(VAE_GRID, count, random_state=seed_of("VAE"))
        best = best_after(options | ({"temperature": 1.0} if splits else {}) for options in drawn)
    if splits:
        untried = [value for value in TEMPERATURES if value != best.get("temperature")]
        best = best_after([best | {"temperature": value} for value in untried[:count]])
    rows = [
        {"method": method, "candidate": number, "chosen": options is best, "validation": error}
        | {name: str(value) for name, value in options.items()}
        for number, (error, options) in enumerate(trials)
    ]
    return dict(best), rows


def fill_by_network(imputer, layout: Layout, training, test, steps: int) -> Iterator[tuple]:
    """Per variant: its suffix, the wide fills, and the nats in a VAE's code for each member."""
    model, _ = fit_stacked(imputer, layout, training, steps, seed_of("fit"))
    with torch.no_grad():
        if isinstance(imputer, ai.GAINImputer):
            yield "", model(test, seed_of("fill")), None
            return
        nats = kl_divergence(*model.encode(model.inputs(layout.widen(test), None))).mean(1)
        for suffix, refine in REFINEMENTS.items():
            yield suffix, model.refined(refine=refine)(test, seed_of("fill")), nats


def errors(layout: Layout, filled, gappy, truth) -> dict[str, float]:
    """One member's RMSE over one-hot features, in each of the ways it can be counted."""
    hard = layout.widen(layout.narrow(filled)).numpy()
    filled, truth = filled.numpy(), layout.widen(truth).numpy()
    missing = layout.widen(gappy).isnan().numpy()
    return {
        "rmse": rmse(filled, truth, missing),
        "rmse_all_cells": rmse(np.where(missing, filled, truth), truth, np.ones_like(missing)),
        "rmse_hard_levels": rmse(hard, truth, missing),
        "rmse_numbers": rmse(filled, truth, missing & ~layout.one_hot.numpy()),
    }


def score(table: pd.DataFrame, method: str, cells: list[tuple], **budget) -> list[dict]:
    """One method on each (rate, seed), after its search, whose trials are returned too."""
    layout, parts = layout_of(table), [split(table, *cell) for cell in cells]
    training, test, truth = (
        stack([encode(rows, table) for rows in group]) for group in zip(*parts, strict=True)
    )
    rows = []
    if method == "column mean":
        means = layout.widen(training).nanmean(1, keepdim=True).expand(-1, test.shape[1], -1)
        answers = [("standardised", "", means, None)]
    elif method == "conditional":
        tables = [
            fill_conditional(*part[:2], budget["effort"], seed_of(*cell))
            for part, cell in zip(parts, cells, strict=True)
        ]
        filled = layout.widen(stack([encode(each, table) for each in tables]))
        answers = [("standardised", "", filled, None)]
    else:
        options, rows = search(table, method, budget["candidates"], budget["steps"])
        if method.startswith("VAE"):
            options |= {"max_iterations": budget["iterations"]}
        answers = [
            (setting, *answer)
            for setting, changes in SETTINGS.items()
            for answer in fill_by_network(
                make_imputer(method, **options, **changes), layout, training, test, budget["steps"]
            )
        ]
    for (setting, suffix, filled, nats), (member, (rate, seed)) in product(
        answers, enumerate(cells)
    ):
        row = {"setting": setting, "rate": rate, "seed": seed, "method": method + suffix}
        row |= errors(layout, filled[member], test[member], truth[member])
        rows.append(row | {"nats": np.nan if nats is None else float(nats[member])})
    return rows


def jobs(tables: dict, methods: list[str], budget: Budget, rates: list[float]) -> Iterator[Job]:
    """A network's rates and seeds are one stack. The split needs a table with categories."""
    cells = list(product(rates, SEEDS))
    for method, (name, table) in product(methods, tables.items()):
        if method == "conditional":
            for cell in cells:
                options = {"method": method, "cells": [cell], "effort": budget.effort}
                yield Job(name, table, score, options)
        elif not method.endswith("+vs") or any(layout_of(table).levels):
            limits = {key: getattr(budget, key) for key in ("steps", "candidates", "iterations")}
            yield Job(name, table, score, {"method": method, "cells": cells, **limits})


def files(rows: pd.DataFrame) -> Iterator[tuple[str, list[str], pd.DataFrame]]:
    """Each file of results: its name, the columns that identify a row, and its rows."""
    keys = ["dataset", "rate", "seed", "method"]
    scores = rows[rows.rmse.notna()].astype({"seed": int})
    yield "camino", keys, scores.loc[scores.setting == "standardised", [*keys, "rmse"]]
    measures = [*scores.filter(like="rmse"), "nats"]
    yield "camino_details", ["setting", *keys], scores[["setting", *keys, *measures]]
    if "candidate" in rows:
        trials = rows[rows.candidate.notna()].astype({"candidate": int})
        keys = ["dataset", "method", "candidate"]
        columns = [*keys, *VAE_GRID, "temperature", "validation", "chosen"]
        yield "camino_search", keys, trials.reindex(columns=columns)
