"""The experiments of Macias et al.: three mechanisms, six rates and five folds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import torch
from fitting import Budget, Job, fill_conditional, fit_stacked, rmse, seed_of, stack
from sklearn.model_selection import KFold

import avgcode_impute as ai
from avgcode_impute.nn.layout import Layout
from avgcode_impute.nn.networks import Autoencoder, dropout
from avgcode_impute.papers.avgcode import AVGCode
from avgcode_impute.papers.mida import MIDA, squared_loss

TABLES = ["diabetes", "cancer", "liver", "spam", "letter", "icu_renal"]
MECHANISMS = ["mcar", "mar", "mnar"]
RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
CHECK_RATE = 0.3


class WideAVGCode(AVGCode):
    """AVG code with 2F and F hidden units in place of F/2 and F/4."""

    def __init__(self, layout, generator, members, copies, dropout):
        super().__init__(layout, generator, members, copies, dropout)
        sizes = [layout.width, 2 * layout.width, layout.width]
        self.network = Autoencoder(members, sizes, generator, torch.nn.functional.elu, dropout)


class LiteralMIDA(MIDA):
    """MIDA on [0, 1], corrupted by dropout, and trained to rebuild the mean-filled table."""

    def loss(self, batch, generator):
        filled = self.first_fill(batch)
        return squared_loss(self.network(dropout(filled, self.corruption, generator)), filled)

    def forward(self, values, seed):
        return self.network(self.first_fill(values)).clamp(0, 1)


class WideAVGCodeImputer(ai.AVGCodeImputer):
    model_class = WideAVGCode


class LiteralMIDAImputer(ai.MIDAImputer):
    model_class = LiteralMIDA


LITERAL_GAIN = dict(
    standardise=False, noise=0.01, sampled=True, activation="tanh", learning_rate=1e-3
)
# name: (the imputer, its share of the cap on steps, whether it stops on held-out cells)
NETWORKS = {
    "AVG code": (ai.AVGCodeImputer(), 1, True),
    "MIDA": (ai.MIDAImputer(), 1, True),
    "GAIN": (ai.GAINImputer(), 1, True),
    "AVG code, longer": (ai.AVGCodeImputer(), 10 / 3, True),
    "AVG code, wider": (WideAVGCodeImputer(), 1, True),
    "MIDA, literal": (LiteralMIDAImputer(), 1, True),
    "GAIN, literal": (ai.GAINImputer(**LITERAL_GAIN), 10 / 3, False),
}
CHECKS = [name for name in NETWORKS if "," in name]  # run at CHECK_RATE only, to find causes
METHODS = ["column mean", *NETWORKS, "conditional"]


def prepare(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The complete rows, with every attribute as one number."""
    table = table.drop(columns=["target", *["gender"] * (name == "liver")], errors="ignore")
    table = table.dropna().reset_index(drop=True)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        codes, levels = table[column].factorize(sort=True)
        if len(levels) > 2:
            raise ValueError(
                f"column {column!r} is text with {len(levels)} values; drop it or code it as numbers"
            )
        table[column] = codes
    table = table.astype(float)
    if len(table) < 50 or table.shape[1] < 2:
        raise ValueError(f"it needs 50 complete rows and 2 columns, and has {table.shape}")
    if infinite := list(table.columns[np.isinf(table).any()]):
        raise ValueError(f"the columns {infinite} hold infinite values; remove those rows")
    return table


def folds(table: pd.DataFrame, mechanism: str, rate: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Per fold: the training and held-out rows with gaps, the held-out truth, and the ranges."""
    truth = table.to_numpy()
    splits = KFold(5, shuffle=True, random_state=seed_of("folds")).split(truth)
    for fold, (training, held_out) in enumerate(splits):
        seed = seed_of(mechanism, rate, fold)
        gappy = ai.ampute(truth, mechanism, rate, scheme="lowest", random_state=seed)
        ranges = np.ptp(truth[training], axis=0)
        yield gappy[training], gappy[held_out], truth[held_out], np.where(ranges > 0, ranges, 1)


def fill_by_network(method: str, training: list, held_out: list, steps: int, seed: int) -> list:
    """All the fits as one stack. Each is scaled by its own training cells, as the codec does."""
    imputer, length, stop = NETWORKS[method]
    networks = getattr(imputer, "networks", 1)
    lows = [np.nanmin(rows, axis=0) for rows in training]
    spans = [np.nanmax(rows, axis=0) - low for rows, low in zip(training, lows, strict=True)]

    def members(tables):
        parts = zip(tables, lows, spans, strict=True)
        scaled = [(rows - low) / np.where(span > 0, span, np.inf) for rows, low, span in parts]
        return stack(scaled).repeat_interleave(networks, dim=0)

    layout = Layout([0] * len(lows[0]))
    model, _ = fit_stacked(imputer, layout, members(training), round(steps * length), seed, stop)
    with torch.no_grad():
        outputs = model(members(held_out), seed).unflatten(0, (-1, networks)).mean(1).numpy()
    parts = zip(outputs, held_out, lows, spans, strict=True)
    return [low + output[: len(rows)] * span for output, rows, low, span in parts]


def score(table: pd.DataFrame, method: str, cells: list[tuple], amount: float | None) -> list[dict]:
    """One method on the five folds of each (mechanism, rate). `amount` is its steps or effort."""
    parts = [fold for cell in cells for fold in folds(table, *cell)]
    training, held_out, truths, ranges = zip(*parts, strict=True)
    seed = seed_of(*cells[0])
    if method == "column mean":
        fills = [np.nanmean(rows, axis=0) for rows in training]
    elif method == "conditional":
        fills = [
            fill_conditional(pd.DataFrame(part[0]), pd.DataFrame(part[1]), amount, seed + number)
            for number, part in enumerate(parts)
        ]
    else:
        fills = fill_by_network(method, training, held_out, amount, seed)
    errors = (
        rmse(np.asarray(fill) / scale, truth / scale, np.isnan(gappy))
        for fill, truth, gappy, scale in zip(fills, truths, held_out, ranges, strict=True)
    )
    return [
        {"mechanism": mechanism, "rate": rate, "fold": fold, "method": method, "rmse": error}
        for ((mechanism, rate), fold), error in zip(product(cells, range(5)), errors, strict=True)
    ]


def jobs(tables: dict, methods: list[str], budget: Budget, rates: list[float]) -> Iterator[Job]:
    """Stacks of at most 30 networks: larger ones save nothing more, and outgrow the cache."""
    for method, (name, table) in product(methods, tables.items()):
        groups = [list(product([mechanism], rates)) for mechanism in MECHANISMS]
        if method in CHECKS:
            groups = [list(product(MECHANISMS, [CHECK_RATE]))]
        if method.startswith(("MIDA", "conditional")):
            groups = [[cell] for group in groups for cell in group]
        amount = {"column mean": None, "conditional": budget.effort}.get(method, budget.steps)
        for cells in groups:
            yield Job(name, table, score, {"method": method, "cells": cells, "amount": amount})


def files(rows: pd.DataFrame) -> Iterator[tuple[str, list[str], pd.DataFrame]]:
    """Each file of results: its name, the columns that identify a row, and its rows."""
    keys, check = ["dataset", "mechanism", "rate", "fold", "method"], rows.method.isin(CHECKS)
    yield "macias", keys, rows.loc[~check, [*keys, "rmse"]]
    yield "macias_checks", keys, rows.loc[check, [*keys, "rmse"]]
