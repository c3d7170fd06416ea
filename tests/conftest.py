"""What the contract suite runs on: every imputer, and a table of awkward columns."""

import datetime as dt
from functools import partial

import numpy as np
import pandas as pd
import pytest

from avgcode_impute.api import make_imputer

# Each entry gets the whole suite. Training is cut short: these tests are about the contract.
BRIEF = {"max_steps": 10}
SPLIT = {"variable_split": True}
ITERATIVE = {"refine": "iterative", "max_iterations": 2}
BACKPROP = {"refine": "backprop", "max_iterations": 2}
VARIANTS = {
    "conditional": ("conditional", {"effort": 0.1}),
    "avgcode": ("avgcode", BRIEF),
    "mida": ("mida", BRIEF | {"networks": 2}),
    "gain": ("gain", BRIEF),
    "gain+vs": ("gain", BRIEF | SPLIT),
    "vae": ("vae", BRIEF),
    "vae+it": ("vae", BRIEF | ITERATIVE),
    "vae+bp": ("vae", BRIEF | BACKPROP),
    "vae+vs": ("vae", BRIEF | SPLIT),
    "vae+vs+it": ("vae", BRIEF | SPLIT | ITERATIVE),
    "vae+vs+bp": ("vae", BRIEF | SPLIT | BACKPROP),
}


@pytest.fixture(params=VARIANTS, scope="session")
def make(request):
    method, options = VARIANTS[request.param]
    return partial(make_imputer, method, **options, random_state=0)


def awkward_table(rows=60, seed=0, rate=0.2):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)
    days = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    ward = rng.choice(["A", "B", "$11-$25k"], rows)
    table = pd.DataFrame(
        {
            "Na [mmol/L]": 140 + 3 * size,
            "crp": np.exp(2 * size + rng.normal(size=rows)),
            "pH": (7.4 + 0.05 * size).round(2),
            "single": (size * 10).astype("float32"),
            "debt": -np.exp(size),
            "died": (size > 0.5) * 1.0,
            "constant": 3.5,
            "zeros": rng.poisson(0.2, rows) * 1.0,
            "Int64": pd.array(rng.poisson(40, rows), dtype="Int64"),
            "UInt8": pd.array(rng.integers(200, 256, rows), dtype="UInt8"),
            "Float64": pd.array(size, dtype="Float64"),
            "arrow int": pd.array(rng.integers(0, 9, rows), dtype="int64[pyarrow]"),
            "arrow text": pd.array(ward, dtype="large_string[pyarrow]"),
            "boolean": pd.array(size > 0, dtype="boolean"),
            "python bool": pd.Series(size > 0, dtype=object),
            "sex": pd.Series(rng.choice(["f", "m"], rows), dtype=object),
            "string": pd.array(ward, dtype="string"),
            "category": pd.Categorical(ward, categories=["B", "unused", "A", "$11-$25k"]),
            "band": pd.cut(size, [-9, -0.5, 0.5, 9]),
            "day": days.tz_localize("Europe/Madrid"),
            "moment": days + pd.to_timedelta(rng.integers(0, 86_400, rows), "s"),
            "date": [dt.date(1950 + int(year), 1, 1) for year in rng.integers(0, 50, rows)],
            "date text": days.strftime("%Y-%m-%d"),
            "stay": pd.to_timedelta(rng.integers(1, 99, rows), "h"),
        }
    )
    hidden = rng.random(table.shape) < rate
    hidden[0] = False
    return table.mask(hidden)


@pytest.fixture
def table():
    return awkward_table()


@pytest.fixture(scope="session")
def fitted(make):
    return make().fit(awkward_table())
