"""A regression on the logarithm of a marker, 30% of whose values are under its detection limit."""

from __future__ import annotations

import numpy as np
import pandas as pd
from intervals import M, interval_of, summarise
from scipy import stats
from scipy.special import expit
from studies import covariates, ols

import avgcode_impute as ai

MARKERS = {"log-normal": stats.lognorm(1), "gamma": stats.gamma(2)}
AS_PREDICTOR = ols("y ~ np.log(marker) + z"), "np.log(marker)"
STUDIES = {
    "predictor": AS_PREDICTOR,
    "predictor, z has gaps": AS_PREDICTOR,
    "outcome": (ols("np.log(marker) ~ z"), "z"),
    "gamma predictor": AS_PREDICTOR,
}
METHODS = ["before the gaps", "bounds", "half the limit", "complete cases"]


def measure(study: str, method: str, replicate: int) -> dict[str, float]:
    """Every true coefficient is 0.5. Where z has gaps, they depend on y."""
    rng, (fit, term) = np.random.default_rng(replicate), STUDIES[study]
    x, z = covariates(rng)
    distribution = MARKERS["gamma" if "gamma" in study else "log-normal"]
    marker, limit = distribution.ppf(stats.norm.cdf(x)), distribution.ppf(0.3)
    y = 0.5 * np.log(marker) + 0.5 * z + rng.normal(size=len(z))
    whole = pd.DataFrame({"y": y, "marker": marker, "z": z})
    gappy = whole.assign(marker=whole.marker.where(marker >= limit))
    if "gaps" in study:
        gappy["z"] = gappy.z.mask(rng.random(len(z)) < expit(-1.5 - 0.5 * stats.zscore(y)))
    match method:
        case "before the gaps":
            tables = [whole]
        case "complete cases":
            tables = [gappy.dropna()]
        case "half the limit":
            tables = [gappy.fillna({"marker": limit / 2}).dropna()]
        case _:
            bounds = {"marker": (0, limit)}
            tables = list(ai.multiple_impute(gappy, M, bounds=bounds, random_state=replicate))
    return interval_of(tables, fit, term)


def detection() -> pd.DataFrame:
    plan = [(study, method, 300) for study in STUDIES for method in METHODS]
    return summarise(plan, "detection", measure, dict.fromkeys(STUDIES, 0.5))
