"""Multiple imputation: the draws, the container, and a small coverage study."""

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import awkward_table
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from test_contract import assert_only_gaps_filled, global_state

import avgcode_impute as ai
from avgcode_impute.sampling import state, sweeps


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(data=st.data(), rows=st.integers(1, 40), rate=st.floats(0, 0.95))
def test_every_imputation_keeps_the_contract(data, rows, rate):
    table = awkward_table(rows, data.draw(st.integers(0, 999)), rate)
    table = table[data.draw(st.lists(st.sampled_from(list(table)), min_size=1, unique=True))]
    imputations = ai.multiple_impute(table, m=2, effort=0.1, random_state=0)
    for filled in imputations:
        assert_only_gaps_filled(filled, table)
    assert imputations._repr_html_().startswith("<p><b>2 imputations")


def test_one_seed_one_result_on_any_number_of_threads(table):
    before, threads, results = global_state(), torch.get_num_threads(), []
    for count in (1, 2):
        torch.set_num_threads(count)
        results.append(ai.multiple_impute(table, m=12, effort=0.1, random_state=0).to_long())
    torch.set_num_threads(threads)
    assert_frame_equal(*results, check_exact=True)
    assert global_state() == before
    assert results[0][table.crp.isna().tolist() * 13].groupby(".id").crp.nunique().min() > 6


def test_save_load_and_isolation(table, tmp_path):
    table.index = [f"p{row}" for row in range(len(table))]
    imputations = ai.multiple_impute(table, m=3, effort=0.1, random_state=0)
    imputations.save(tmp_path / "imputations")
    loaded = ai.load(tmp_path / "imputations")
    first = imputations[0]
    first.iloc[0, 0] = table.iloc[0, 0] = -1
    assert len(loaded) == 3 and len(loaded[::-2]) == 2
    assert_frame_equal(loaded.table, imputations.table, check_exact=True)
    for saved, original in zip(loaded, imputations, strict=True):
        assert_frame_equal(saved, original, check_exact=True)
        assert original.iloc[0, 0] > 0


def test_users_text_stays_text_in_the_summary():
    table = pd.DataFrame({"<script>": ["<i>", "<i>", "b", None] * 5})
    html = ai.multiple_impute(table, m=2, effort=0.1)._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html and "<i>" not in html


def test_draws_keep_shares_spikes_and_bounds():
    rng, rows = np.random.default_rng(0), 1500
    truth = pd.DataFrame(
        {
            "level": rng.choice(["a", "b", "c"], rows, p=[0.7, 0.2, 0.1]),
            "spike": rng.lognormal(size=rows) * (rng.random(rows) < 0.2),
            "lab": rng.lognormal(size=rows),
            "flag": (rng.random(rows) < 0.3) * 1.0,
        }
    )
    gappy = ai.ampute(truth, "mcar", 0.3, random_state=0)
    drawn = pd.concat(
        [table.where(gappy.isna()) for table in ai.multiple_impute(gappy, 4, random_state=0)]
    )
    shares = [table.level.value_counts(normalize=True) for table in (drawn, gappy)]
    assert np.allclose(*shares, atol=0.03)
    assert abs((drawn.spike.dropna() == 0).mean() - 0.8) < 0.04 and drawn.spike.min() == 0
    assert drawn.lab.min() > 0 and (drawn.lab.dropna() == drawn.lab.min()).mean() < 0.01
    assert set(drawn.flag.dropna()) == {0, 1} and abs(drawn.flag.mean() - 0.3) < 0.04


def test_an_empty_row_does_not_spoil_the_joint_draws_of_others():
    rng = np.random.default_rng(0)
    array = rng.normal(size=(400, 50))
    array[:, 1] = array[:, 0] + 0.2 * rng.normal(size=400)
    array[300:, :2] = array[0] = np.nan
    for filled in ai.multiple_impute(array, 2, effort=0.1, random_state=0):
        assert filled[0][300:].corr(filled[1][300:]) > 0.85 and filled.notna().all(axis=None)


def coverage(replicates=40):
    """How often 95% intervals hold the mean and the variance of y, three quarters of which is missing."""
    held = []
    for seed in range(replicates):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=400)
        table = pd.DataFrame({"x": x, "y": 0.6 * x + 0.8 * rng.normal(size=400)})
        table.loc[100:, "y"] = np.nan
        y = np.stack(
            [filled.y for filled in ai.multiple_impute(table, 10, effort=0.03, random_state=seed)]
        )
        moments = np.stack([y, y**2], axis=1)
        pooled = ai.pool_estimates(moments.mean(2), moments.var(2, ddof=1) / 400, dfcom=399)
        held.append((pooled.ci_low < [0, 1]) & (pooled.ci_high > [0, 1]))
    return np.mean(held, axis=0)


def test_intervals_hold():
    assert coverage().min() >= 0.87


def test_intervals_fail_without_model_uncertainty(monkeypatch):
    def without_doubt(x, y, last, generator, doubt, draw=state.draw_linear):
        fit = draw(x, y, last, generator)
        best = ((y[:, None] @ x.mT).double() @ fit.inverse).float()
        return fit._replace(coefficients=best, variance=fit.residuals.var(1, keepdim=True))

    monkeypatch.setattr(state, "draw_linear", without_doubt)
    assert coverage().min() < 0.87


def test_intervals_fail_without_residual_noise(monkeypatch):
    monkeypatch.setattr(
        sweeps, "draw_values", lambda _, scale, __, mean, *rest: scale.inverse(mean[:, None])
    )
    assert coverage(10).min() < 0.5


def test_bad_options():
    table = pd.DataFrame({"x": [1, None, 3]})
    with pytest.raises(ValueError, match="m == 0"):
        ai.multiple_impute(table, m=0)
    with pytest.raises(ValueError, match="effort == 0"):
        ai.multiple_impute(table, effort=0)
