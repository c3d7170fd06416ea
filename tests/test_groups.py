"""Repeated visits and centres, through every way in."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit
from test_contract import assert_only_gaps_filled
from threadpoolctl import threadpool_info

import avgcode_impute as ai
from avgcode_impute.cli import command
from avgcode_impute.sampling import setup

QUICK = {"effort": 0.1, "random_state": 0}


def clinic(patients=60, seed=0):
    """Four visits each, whole and with a quarter of four columns hidden."""
    rng = np.random.default_rng(seed)
    patient, visit = np.divmod(np.arange(4 * patients), 4)
    pain = rng.normal(size=patients)[patient] + 0.3 * rng.normal(size=len(visit))
    table = pd.DataFrame(
        {
            "patient_id": [f"P{number:04}" for number in patient],
            "visit": visit,
            "sex": rng.choice(["f", "m"], patients)[patient],
            "height": rng.normal(170, 9, patients).round()[patient],
            "pressure": rng.normal(130, 15, patients)[patient] + rng.normal(0, 4, len(visit)),
            "pain": np.take(["none", "mild", "severe"], np.digitize(pain, [-0.5, 0.5])),
        }
    )
    return table, table.mask((rng.random(table.shape) < 0.25) & (np.arange(6) > 1))


def hospitals(count=30, size=20, seed=0):
    rng, site = np.random.default_rng(seed), np.arange(count * size) // size
    table = pd.DataFrame({"hospital": site, "arm": site % 2, "x": rng.normal(size=len(site))})
    table["beds"] = rng.integers(50, 900, count)[site] * 1.0
    table["y"] = table.x + 1.1 * rng.normal(size=count)[site] + rng.normal(size=len(site))
    hidden = rng.random((3, len(site))) < 0.3
    gappy = table.assign(x=table.x.mask(hidden[0]), y=table.y.mask(hidden[1]))
    return table, gappy.assign(beds=table.beds.mask(hidden[2] | (site < 3)))


def trial(patients=300, seed=0):
    """The drug gains one point a visit on a placebo that gains a half. A third leave after visit 1."""
    rng = np.random.default_rng(seed)
    patient, visit = np.divmod(np.arange(4 * patients), 4)
    drug = patient % 2
    y = (0.5 + drug) * visit + rng.normal(size=patients)[patient] + 0.3 * rng.normal(size=len(drug))
    table = pd.DataFrame({"who": patient, "visit": visit, "y": y})
    return table.assign(arm=np.take(["placebo", "drug"], drug))[(patient % 3 > 0) | (visit < 2)]


def assert_constant(table, label, columns):
    assert (table.groupby(label)[columns].nunique() == 1).all(axis=None)


def error(filled, table, gappy, column):
    return ai.score_columns(table, gappy, filled).loc[column].dropna().iloc[0]


@pytest.mark.parametrize("name", ["patient_id", "k"])
def test_the_other_visits_are_used_in_any_order_and_under_any_name(name):
    table, gappy = (
        t.rename(columns={"patient_id": name}).sample(frac=1, random_state=0) for t in clinic(200)
    )
    imputations = ai.multiple_impute(gappy, 3, random_state=0)
    assert imputations.findings.column.tolist() == [name, "visit", "sex", "height"]
    known = gappy.groupby(name).sex.transform("count") > 0
    for filled in [ai.impute(gappy, random_state=0), *imputations]:
        assert_only_gaps_filled(filled, gappy)
        assert_constant(filled, name, ["sex", "height"])
        assert filled.sex[known].equals(table.sex[known])
        assert (
            error(filled, table, gappy, "pressure") < 0.65
        )  # the mean has 1, and a blind draw 1.4
        assert error(filled, table, gappy, "pain") < 0.5  # a blind guess has 0.67


def test_every_method_reads_the_groups(make):
    _, gappy = clinic()
    filled = make(visits="all").fit_transform(gappy)
    assert_only_gaps_filled(filled, gappy)
    assert_constant(filled, "patient_id", ["sex", "height"])


@pytest.mark.parametrize("name", ["hospital", "hospital_id", "centre_id", "q"])
def test_centres_keep_their_slope_their_correlation_and_their_beds(name):
    table, gappy = (t.rename(columns={"hospital": name}) for t in hospitals())

    def fit(table):
        return smf.mixedlm("y ~ x", table, groups=name).fit()

    imputations, whole = ai.multiple_impute(gappy, 5, random_state=0), fit(table)
    assert abs(imputations.analyze(fit).estimate.x - whole.params.x) < 0.1
    icc = imputations.variance_components(fit).estimate.icc
    assert (
        abs(icc - ai.variance_components([whole]).estimate.icc) < 0.12
    )  # three sd over other samples
    for filled in imputations:
        assert_constant(filled, name, ["beds"])
    assert len({filled.beds[0] for filled in imputations}) > 1


def test_eight_clusters_have_six_degrees_of_freedom():
    imputations = ai.multiple_impute(hospitals(8)[1].drop(columns="beds"), 5, random_state=0)
    for fit in [
        lambda t: smf.mixedlm("y ~ arm + x", t, groups="hospital").fit(),
        lambda t: smf.gee(
            "y ~ arm + x", "hospital", t, cov_struct=sm.cov_struct.Exchangeable()
        ).fit(),
    ]:
        assert 4 < imputations.analyze(fit).df.arm <= 6


@pytest.mark.filterwarnings("error")
def test_patients_within_centres():
    table, gappy = clinic(200)
    rng, site = np.random.default_rng(0), np.arange(800) // 40
    gappy = gappy.assign(site=site, patient_id=np.arange(800) // 4 % 10)  # numbered anew in each
    gappy["pressure"] += 15 * rng.normal(size=20)[site]
    gappy["beds"] = np.where(site > 1, rng.integers(50, 900, 20)[site], np.nan)
    for groups in (None, ["site", "patient_id"]):
        imputations = ai.multiple_impute(gappy, 2, groups=groups, **QUICK)
        assert imputations.findings.column[:3].tolist() == ["site", "patient_id", "visit"]
        assert_constant(imputations[0], ["site", "patient_id"], ["sex", "height"])
        assert_constant(imputations[0], "site", ["beds"])


def test_an_ordinary_table_is_left_alone(table):
    for frame in (table, ai.load_dataset("diabetes").mask(lambda t: t.rank() % 7 == 0)):
        found, told = (ai.multiple_impute(frame, 1, groups=g, **QUICK) for g in (None, False))
        assert "groups=False" not in found.findings.override.tolist()
        assert_frame_equal(found[0], told[0])


def test_a_fitted_imputer_reads_no_later_visit_and_keeps_no_patient(tmp_path):
    (_, train), (_, new) = clinic(), clinic(seed=1)
    imputer = ai.ConditionalImputer(**QUICK).fit(train)
    early, filled = new.visit < 2, imputer.transform(new)
    assert_frame_equal(imputer.transform(new[early]), filled[early], atol=1e-3)
    assert_frame_equal(imputer.transform(new[:1]), filled[:1], atol=1e-3)
    assert "visits='all'" in imputer.findings_.override.tolist()
    imputer.save(tmp_path / "saved")
    assert b"P00" not in (tmp_path / "saved").read_bytes()
    assert [prototypes.count for prototypes in imputer.model_.prototypes] == [1]
    assert_frame_equal(ai.load(tmp_path / "saved").transform(new), filled)
    every = ai.ConditionalImputer(visits="all", **QUICK).fit(train)
    assert not np.allclose(
        every.transform(new[early]).pressure, every.transform(new)[early].pressure
    )


def test_without_a_time_a_fitted_imputer_shares_only_constants():
    table = clinic()[1].drop(columns="visit")
    imputer = ai.ConditionalImputer(**QUICK).fit(table)
    filled, changed = (
        imputer.transform(t) for t in (table, table.assign(pressure=table.pressure + 9))
    )
    assert_constant(filled, "patient_id", ["sex", "height"])
    assert_frame_equal(filled[table.pressure.isna()], changed[table.pressure.isna()])


def test_numpys_threads_are_put_back():
    ai.impute(table := clinic()[1], **QUICK)  # loads every library
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda m: ai.multiple_impute(table, m, **QUICK), [1, 4]))
    assert threadpool_info() == before


def test_saved_imputations_keep_their_findings(tmp_path):
    (imputations := ai.multiple_impute(clinic()[1], 2, **QUICK)).save(tmp_path / "saved")
    assert_frame_equal(ai.load(tmp_path / "saved").findings, imputations.findings)
    assert "'patient_id' names 60 groups" in repr(imputations)


def test_rules_and_an_analysis_keep_the_constants():
    table, gappy = clinic()
    gappy.loc[:15, ["sex", "height"]] = np.nan
    rules = {"bounds": {"pressure": (100, 150)}, "shift": {"height": 10.5}}
    known = gappy.groupby("patient_id").height.transform("count") > 0
    imputations = ai.multiple_impute(
        gappy,
        2,
        analysis="pressure ~ sex * visit + pain",
        **QUICK,
        **rules | {"shift": {"height": 10.5, "sex": 3}},
    )
    for filled in [ai.impute(gappy, **QUICK, **rules), *imputations]:
        assert_constant(filled, "patient_id", ["sex", "height"])
        assert filled.height[known].equals(table.height[known])
        assert filled.pressure[gappy.pressure.isna()].between(100, 150).all()


def test_a_table_longer_than_its_sample(monkeypatch):
    monkeypatch.setattr(setup, "MOST_ROWS", 400)
    monkeypatch.setattr(setup, "LEAST_ROWS", 20)
    table, gappy = clinic(400)
    for filled in ai.multiple_impute(gappy, 2, **QUICK):
        assert_constant(filled, "patient_id", ["sex", "height"])
        assert error(filled, table, gappy, "pressure") < 0.65


def test_on_dask_a_patients_rows_are_filled_together():
    table, gappy = (t.sample(frac=1, random_state=0, ignore_index=True) for t in clinic(100))
    lazy = dd.from_pandas(gappy, npartitions=4)
    for filled in [ai.impute(lazy, random_state=0), *ai.multiple_impute(lazy, 2, **QUICK)]:
        filled = filled.compute(scheduler="sync")
        assert_only_gaps_filled(filled, lazy.compute(scheduler="sync"))
        assert_constant(filled, "patient_id", ["sex", "height"])
        assert error(filled, table, gappy, "pressure") < 0.65


def test_the_command(tmp_path, capsys):
    clinic()[1].to_csv(source := tmp_path / "in.csv", index=False)

    def run(options):
        status = command.main(
            [str(source), "-o", str(tmp_path / "out.csv"), "--effort", "0.05", *options.split()]
        )
        return status, capsys.readouterr().err

    for options in ("", "--groups patient_id --time visit"):
        assert "To overrule: --independent, --no-time" in run(options)[1]
        assert_constant(pd.read_csv(tmp_path / "out.csv"), "patient_id", ["sex", "height"])
    assert "names 60 groups" in run("--m 2")[1] and "groups" not in run("--independent")[1]
    assert "--visits all" in run(f"--save-model {tmp_path / 'model'}")[1]
    assert "Did you mean 'visit'" in run("--time Visit")[1]
    assert run("--independent --time visit")[0] == 2


def test_checks_hide_no_label_and_no_time():
    _, gappy = clinic()
    assert "visit" not in ai.calibration(gappy, 5, **QUICK)
    scores = ai.compare(gappy, ["mean", "conditional"], repeats=1, random_state=0).scores
    errors = scores[scores.column == "pressure"].set_index("method").nrmse
    assert errors["conditional"] < 0.6 * errors["column mean"]


@pytest.mark.parametrize(
    ("strategy", "expected"), [(None, 4.5), ("jump", 1.5), ("increments", 2.5), ("last_mean", 1.5)]
)
def test_the_strategies_by_hand(strategy, expected):
    table = ai.complete_visits(trial())
    reference = strategy and ai.Reference("y", arm="arm", level="placebo", strategy=strategy)
    tables = ai.multiple_impute(table, 5, reference=reference, random_state=0)
    left = table[table.y.isna() & (table.visit == 3) & (table.arm == "drug")].index
    level = table.y[left - 3].mean()
    assert abs(np.mean([t.y[left] for t in tables]) - level - expected) < 0.25


def test_a_change_from_baseline_that_starts_at_zero():
    table = ai.complete_visits(trial())
    table["y"] -= table.groupby("who").y.transform("first")
    last = (table.visit == 3) & (table.arm == "drug")
    drawn = np.array(
        [t.y[last & table.y.isna()] for t in ai.multiple_impute(table, 5, random_state=0)]
    )
    assert abs(drawn.mean() - 4.5) < 0.15 and abs(drawn.std() / table.y[last].std() - 1) < 0.25


def at_last_visit(table):
    return smf.ols("y ~ arm", table[table.visit == 3]).fit()


def test_a_grid_of_deltas_that_grow_with_each_missed_visit():
    table = ai.complete_visits(trial())
    grid = ai.tipping_point(
        table,
        at_last_visit,
        "arm[T.placebo]",
        column="y",
        shifts={"drug": [-6, -3], "placebo": [3]},
        by="arm",
        where=table.y.isna().groupby(table.who).cumsum(),
        m=3,
        **QUICK,
    )
    moved = (grid.estimate - grid.estimate[0, 0]).unstack()
    assert np.allclose(moved, (moved.columns.to_numpy() - moved.index.to_numpy()[:, None]) * 2 / 3)
    drug, placebo = grid.attrs["tipping_points"][0]
    assert 3 < placebo - drug < 4.5  # where the estimate of -3 would reach zero
    assert (
        grid.attrs["tipping_points"]
        and ai.plot_tipping_point(grid).get_xlabel() == "shift where arm = drug"
    )


def test_a_shift_of_a_yes_or_no_is_an_odds_ratio():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=3000), "y": rng.choice([0, 0, 1, np.nan, np.nan], 3000)}
    )
    curve = ai.tipping_point(
        table,
        lambda t: smf.ols("y ~ 1", t[table.y.isna()]).fit(),
        "Intercept",
        column="y",
        shifts=[0.25, 4],
        m=5,
        **QUICK,
    )
    assert np.allclose(
        curve.estimate, expit(logit(curve.estimate[1]) + np.log(curve.index)), atol=0.02
    )


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 10**6),
    st.integers(2, 80),
    st.floats(0, 0.8),
    st.sampled_from([None, "visit", False]),
)
def test_any_ragged_table_is_filled(seed, rows, rate, time):
    rng = np.random.default_rng(seed)
    table = clinic(20, seed)[0].sample(rows, random_state=seed, replace=seed % 4 == 0)
    hidden = rng.random(table.shape) < rate * np.array([0, 0.1, 1, 1, 1, 1])
    hidden[0] = False
    gappy, options = table.mask(hidden), {"groups": "patient_id", "time": time, "effort": 0.02}
    options["kinds"] = dict.fromkeys(["sex", "pain"], "categorical")
    options["kinds"] |= dict.fromkeys(["visit", "height", "pressure"], "numeric")
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        imputer = ai.ConditionalImputer(random_state=0, **options)
        for filled in [
            imputer.fit_transform(gappy),
            *ai.multiple_impute(gappy, 2, random_state=0, **options),
        ]:
            assert_only_gaps_filled(filled, gappy)
