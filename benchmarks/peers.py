"""The Python peers, each as a function from a table with gaps to m filled tables."""

from __future__ import annotations

import numpy as np
import pandas as pd


def categories_of(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes("category"))


def as_codes(table: pd.DataFrame) -> pd.DataFrame:
    codes = {name: table[name].cat.codes.replace(-1, np.nan) for name in categories_of(table)}
    return table.assign(**codes).astype(float)


def from_codes(values: np.ndarray, table: pd.DataFrame) -> pd.DataFrame:
    filled = pd.DataFrame(np.asarray(values, dtype=float), columns=table.columns)
    for name in categories_of(table):
        levels = table[name].cat.categories
        filled[name] = levels[filled[name].round().clip(0, len(levels) - 1).astype(int)]
    return filled


def column_mean(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    modes = {name: table[name].mode()[0] for name in categories_of(table)}
    return [table.fillna(table.mean(numeric_only=True).to_dict() | modes)]


def iterative(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    return [from_codes(IterativeImputer(random_state=0).fit_transform(as_codes(table)), table)]


def forests(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    """Stekhoven and Bühlmann's algorithm on scikit-learn's forests, with the R package's settings."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    missing = table.isna().to_numpy()
    discrete = table.columns.isin(categories_of(table))
    current = as_codes(column_mean(table, 1)[0]).to_numpy(copy=True)
    settings = {"n_estimators": 100, "max_features": "sqrt", "random_state": 0, "n_jobs": -1}
    last_change = np.array([np.inf, np.inf])
    for _ in range(10):
        previous = current.copy()
        for column in np.argsort(missing.sum(0), kind="stable"):
            gaps = missing[:, column]
            if not gaps.any():
                continue
            forest = (
                RandomForestClassifier(**settings)
                if discrete[column]
                else RandomForestRegressor(min_samples_split=6, **settings)
            )
            others = np.delete(current, column, axis=1)
            forest.fit(others[~gaps], current[~gaps, column])
            current[gaps, column] = forest.predict(others[gaps])
        step = current - previous
        change = np.array(
            [
                (step[:, ~discrete] ** 2).sum() / (current[:, ~discrete] ** 2).sum(),
                (step[:, discrete] != 0).sum(),
            ]
        )
        if not (change < last_change).any():
            return [from_codes(previous, table)]
        last_change = change
    return [from_codes(current, table)]


def hyperimpute(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    from hyperimpute.plugins.imputers import Imputers

    return [from_codes(Imputers().get("hyperimpute").fit_transform(as_codes(table)), table)]


def miceforest(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    """Five rounds. A single imputation takes the model's mean; several use its default matching."""
    from miceforest import ImputationKernel

    options = {"mean_match_candidates": 0} if m == 1 else {}
    kernel = ImputationKernel(table, num_datasets=m, random_state=0, **options)
    kernel.mice(5)
    return [kernel.complete_data(index) for index in range(m)]


def gcimpute(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    from gcimpute.gaussian_copula import GaussianCopula

    return [from_codes(GaussianCopula().fit_transform(as_codes(table).to_numpy(copy=True)), table)]


def datafiller(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    from datafiller import MultivariateImputer

    return [MultivariateImputer(rng=0)(table)]


def midas2(table: pd.DataFrame, m: int) -> list[pd.DataFrame]:
    """Inputs standardised, which MIDAS2 leaves to its user; the mean of its five default draws."""
    from midas2.model import MIDAS

    codes = as_codes(table)
    centre, spread = codes.mean(), codes.std()
    model = MIDAS()
    model.fit((codes - centre) / spread, verbose=False, seed=0)
    draws = [draw[table.columns].to_numpy(dtype=float) for draw in model.transform()]
    return [from_codes(np.mean(draws, axis=0) * spread.to_numpy() + centre.to_numpy(), table)]


PEERS = {
    "column mean": column_mean,
    "IterativeImputer": iterative,
    "sklearn forests": forests,
    "HyperImpute": hyperimpute,
    "miceforest": miceforest,
    "gcimpute": gcimpute,
    "datafiller": datafiller,
    "MIDAS2": midas2,
}

# Imported before the clock starts, as avgcode_impute is.
IMPORTS = {
    "IterativeImputer": "sklearn.impute",
    "sklearn forests": "sklearn.ensemble",
    "HyperImpute": "hyperimpute.plugins.imputers",
    "miceforest": "miceforest",
    "gcimpute": "gcimpute.gaussian_copula",
    "datafiller": "datafiller",
    "MIDAS2": "midas2.model",
}
