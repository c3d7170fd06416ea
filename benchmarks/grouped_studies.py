"""Simulated studies whose rows come in groups. The imputer is told nothing of them."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from statsmodels.genmod.families import Binomial
from studies import Study, drop_out, hidden, ols


def long_drop_out(rng):
    """The drop-out study with a row for each visit."""
    patient, visit = np.divmod(np.arange(1000), 5)
    rows = pd.DataFrame({"patient_id": patient, "visit": visit, "arm": patient % 2})
    return tuple(rows.assign(y=wide.iloc[:, :5].to_numpy().ravel()) for wide in drop_out(rng))


def cluster_trial(rng, sites=30, effect=0.4):
    site = np.arange(20 * sites) // 20
    s, u = rng.normal(size=(2, sites))[:, site]
    x = rng.normal(size=len(site)) + 0.4 * s
    y = effect * (site % 2) + 0.5 * x + 0.5 * u + rng.normal(size=len(site))
    table = pd.DataFrame({"site_id": site, "arm": site % 2, "x": x, "y": y})
    return table, table.assign(y=hidden(y, expit(-0.5 + 0.7 * x), rng))


def random_slopes(rng, patients=150):
    """Six visits at uneven times. A high value makes all later ones likely to be missing."""
    years = np.c_[np.zeros(patients), rng.uniform(0.2, 1, (patients, 5))].cumsum(1)
    arm, (level, slope) = np.arange(patients)[:, None] % 2, rng.normal(size=(2, patients, 1))
    y = level + (0.3 - 0.4 * arm + 0.1 * level + 0.4 * slope) * years
    y += 0.5 * rng.normal(size=y.shape)
    left = (rng.random((patients, 5)) < expit(-2.8 + 0.8 * y[:, :5])).cumsum(1) > 0
    table = pd.DataFrame({"who": np.arange(patients).repeat(6), "arm": arm.repeat(6)})
    table = table.assign(years=years.ravel(), y=y.ravel())
    return table, table.assign(y=table.y.mask(np.pad(left, [(0, 0), (1, 0)]).ravel()))


def within_centres(rng):
    centre = np.arange(600) // 15
    s, u = rng.normal(size=(2, 40))[:, centre]
    x = 0.7 * s + rng.normal(size=600)
    y = 0.5 * x + 0.8 * u + rng.normal(size=600)
    table = pd.DataFrame({"centre": centre, "x": x, "y": y})
    return table, table.assign(x=hidden(x, expit(-0.9 + 0.7 * y), rng))


def of_centres(rng):
    """A centre with high outcomes is likely to lack its covariate on every row."""
    centre, (w, u), x = np.arange(600) // 10, rng.normal(size=(2, 60)), rng.normal(size=600)
    y = (0.5 * w + 0.5 * u)[centre] + 0.5 * x + rng.normal(size=600)
    table = pd.DataFrame({"centre": centre, "w": w[centre], "x": x, "y": y})
    return table, table.assign(w=hidden(w, expit(-1 + y.reshape(60, 10).mean(1)), rng)[centre])


def binary(rng):
    centre, x = np.arange(1000) // 20, rng.normal(size=1000)
    chance = expit(-0.7 + centre % 2 + 0.8 * rng.normal(size=50)[centre] + 0.6 * x)
    table = pd.DataFrame({"centre": centre, "arm": centre % 2, "x": x})
    table["y"] = (rng.random(1000) < chance) * 1.0
    return table, table.assign(y=hidden(table.y, expit(-1.1 + x + 0.6 * table.arm), rng))


def marginal_log_odds_ratio() -> float:
    """The binary study's. Its centre and covariate add up to a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    return float(np.diff(logit(expit(np.c_[[-0.7, 0.3]] + points) @ weights / weights.sum()))[0])


def on_site_means(table: pd.DataFrame) -> Any:
    return smf.ols("I(y - 0.5 * x) ~ arm", table.groupby("site_id").mean()).fit()


def on_slopes(table: pd.DataFrame) -> Any:
    """Each patient's least-squares slope, compared between the arms."""
    time = table.years - table.groupby("who").years.transform("mean")
    means = table.assign(along=time * table.y, size=time**2).groupby("who").mean()
    return smf.ols("I(along / size) ~ arm", means).fit()


def within_slope(table: pd.DataFrame) -> Any:
    fit = smf.ols("y ~ x - 1", table - table.groupby("centre").transform("mean"))
    fit.df_resid -= table.centre.nunique()
    return fit.fit()


GROUPED = {
    "drop-out, long": Study(
        long_drop_out, lambda t: ols("y ~ arm")(t[t.visit == 4]), "Intercept", 0.0
    ),
    "cluster trial": Study(cluster_trial, on_site_means, "arm", 0.4),
    "random slopes": Study(random_slopes, on_slopes, "arm", -0.4),
    "covariate within centres": Study(within_centres, within_slope, "x", 0.5),
    "covariate of centres": Study(
        of_centres, lambda t: ols("y ~ w + x")(t.groupby("centre").mean()), "w", 0.5
    ),
    "binary outcome": Study(
        binary,
        lambda t: smf.gee("y ~ arm", "centre", t, family=Binomial()).fit(),
        "arm",
        marginal_log_odds_ratio(),
    ),
    "eight clusters": Study(partial(cluster_trial, sites=8, effect=1), on_site_means, "arm", 1.0),
}
# What R is told by hand. In mice's codes, -2 names the groups, 2 has a random slope, and 3 adds
# the group's mean. 2l.pan takes neither a yes or no nor a centre's covariate.
MODELS = {
    "2l.pan": {
        "drop-out, long": "c(patient_id = -2, visit = 2, arm = 1, `arm * visit` = 1)",
        "cluster trial": "c(site_id = -2, arm = 1, x = 1)",
        "random slopes": "c(who = -2, years = 2, arm = 1, `arm * years` = 1)",
        "covariate within centres": "c(centre = -2, y = 3)",
        "eight clusters": "c(site_id = -2, arm = 1, x = 1)",
    },
    "jomo": {
        "drop-out, long": "y ~ arm * visit + (1 + visit | patient_id)",
        "cluster trial": "y ~ arm + x + (1 | site_id)",
        "random slopes": "y ~ arm * years + (1 + years | who)",
        "covariate within centres": "x + y ~ 1 + (1 | centre)",
        "covariate of centres": "list(y ~ x + (1 | centre), w ~ 1)",
        "binary outcome": "y ~ arm + x + (1 | centre)",
        "eight clusters": "y ~ arm + x + (1 | site_id)",
    },
}
