"""What the papers' methods promise beyond the contract. Each chapter works its losses by hand."""

import math
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal

import avgcode_impute as ai
from avgcode_impute.nn.layout import Layout
from avgcode_impute.nn.training import Schedule, train
from avgcode_impute.papers.avgcode import AVGCode
from avgcode_impute.papers.gain import GAIN
from avgcode_impute.papers.mida import MIDA
from avgcode_impute.papers.vae import VAE

pytestmark = pytest.mark.filterwarnings("error")

LAYOUT = Layout([0, 3, 0, 2])
GENERATIVE = {
    "gain": GAIN,
    "gain+vs": partial(GAIN, variable_split=True),
    "vae": VAE,
    "vae+vs+it": partial(VAE, variable_split=True, refine="iterative"),
    "vae+vs+bp": partial(VAE, variable_split=True, refine="backprop"),
}
MODELS = {"avgcode": AVGCode, "mida": MIDA} | GENERATIVE


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def tables(members, seed=0):
    """A different table, with different gaps, for each member."""
    generator = seeded(seed)
    size = torch.rand(members, 50, generator=generator)
    values = torch.stack([size, (3 * size).floor(), size**2, size.round()], dim=2)
    return values.masked_fill(torch.rand(values.shape, generator=generator) < 0.25, torch.nan)


def fit(build, values):
    model = build(LAYOUT, seeded(), members=len(values))
    history = train(model, values, Schedule(30, 16, 0.02, check_every=2, patience=2), seeded(1))
    return model, history


def zeroed(build, **options):
    """A model whose networks all output zero, on features with means of 1/2 and spreads of 1/4."""
    model = build(Layout([0, 0]), seeded(), members=1, **options).requires_grad_(False)
    for weight in model.parameters():
        weight.zero_()
    model.marginals.mean.fill_(0.5)
    model.marginals.spread.fill_(0.25)
    return model


def test_whole_losses_by_hand():
    # every estimate is 1/2, so the three observed cells have squared errors of 4, 1 and 4 spreads
    batch = torch.tensor([[[1.0, 0.25], [0.0, torch.nan]]])
    assert zeroed(MIDA).loss(batch, seeded()) == pytest.approx(9 / 3)

    judging, filling = zeroed(GAIN, alpha=2, hint_rate=0).losses(batch, seeded())
    assert judging == pytest.approx(math.log(2))
    assert filling == pytest.approx(math.log(2) / 4 + 2 * 9 / 3)

    vae = zeroed(VAE, code_size=1, kl_weight=3)
    vae.encoder.layers[-1].bias[..., 0] = 2  # a code of mean 2 and variance 1 costs 2 nats
    assert vae.loss(batch, seeded()) == pytest.approx(9 / 2 + 3 * 2)
    assert zeroed(VAE, standardise=False).loss(batch, seeded()) == pytest.approx(9 / 16 / 2)


@pytest.mark.parametrize("method", ["avgcode", "mida", "gain", "vae"])
def test_values_behind_the_gaps_cannot_influence_a_fit(method):
    rng = np.random.default_rng(0)
    truth, hidden = rng.normal(size=(40, 3)), rng.random((40, 3)) < 0.3
    first, second = (
        ai.impute(np.ma.array(cells, mask=hidden), method=method, max_steps=10, random_state=0)
        for cells in (truth, np.where(hidden, 1e6, truth))
    )
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize("name", MODELS)
def test_held_out_cells_never_reach_the_weights(name):
    values, weights = tables(1), []
    for _ in range(2):
        model = MODELS[name](LAYOUT, seeded(), members=1)
        with patch.object(model, "held_out_error", return_value=torch.zeros(1)) as check:
            train(model, values, Schedule(5, 16, held_out=0.3), seeded(1))
        weights.append(model.state_dict())
        # the numeric cells are all different, so the held-out ones can be found by value
        held_out = torch.isin(values, check.call_args.args[1]) & ~LAYOUT.categorical
        assert held_out.sum() > 10
        values = values.masked_fill(held_out, 0.123)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("name", MODELS)
def test_members_do_not_affect_each_other(name):
    values = tables(3)
    changed = torch.cat([values[:2], tables(1, seed=1)])
    changed[2, :25] = torch.nan
    (first, history), (second, other) = fit(MODELS[name], values), fit(MODELS[name], changed)
    with torch.no_grad():
        before, after = first(values, 0), second(changed, 0)
    assert before.isfinite().all() and after.isfinite().all()
    assert torch.equal(before[:2], after[:2]) and not torch.equal(before[2], after[2])
    assert np.array_equal(history[history.member < 2], other[other.member < 2])


@pytest.mark.parametrize("name", GENERATIVE)
def test_a_sample_depends_on_the_seed_and_its_own_row_alone(name):
    values = tables(1)
    model, _ = fit(GENERATIVE[name], values)
    with torch.inference_mode():
        sample = model.sample(values, 1)
        assert torch.equal(model(values, 1), model(values, 2))
        assert not torch.equal(sample, model.sample(values, 2))
        torch.testing.assert_close(model.sample(values[:, 7:12], 1), sample[:, 7:12])
        model.sampled = True
        assert torch.equal(model(values, 1), sample)


@pytest.mark.parametrize("refine", ["iterative", "backprop"])
def test_refining_improves_observed_cells_and_leaves_the_weights(refine):
    values = tables(1)
    (plain, _), (refined, _) = fit(VAE, values), fit(partial(VAE, refine=refine), values)
    with torch.no_grad():
        before, after = (
            model.error(model.generate(values, None), LAYOUT.widen(values))
            for model in (plain, refined)
        )
        assert (after <= before + 1e-6).all() and after.sum() < before.sum()
        tolerant = refined.refined(tolerance=1e3, max_iterations=10**9)
        assert torch.equal(tolerant(values, 0), plain(values, 0))
    torch.testing.assert_close(plain.state_dict(), refined.state_dict(), rtol=0, atol=0)
    assert all(weight.grad is None for weight in refined.parameters())


@pytest.mark.parametrize(
    "method, options",
    [
        ("gain", {"hidden": [8], "hint_rate": 0.5}),
        ("vae", {"hidden": (), "code_size": 0.1, "refine": "backprop", "keep_best": False}),
    ],
)
def test_the_papers_own_settings_work_and_are_saved(method, options, table, tmp_path):
    papers = dict(standardise=False, noise=1, sampled=True, activation="tanh", temperature=0.1)
    imputer = ai.api.make_imputer(method, variable_split=True, max_steps=10, **papers, **options)
    filled = imputer.fit_transform(table)
    imputer.save(tmp_path / "model")
    assert not filled.isna().any().any()
    assert_frame_equal(ai.load(tmp_path / "model").transform(table), filled)


@pytest.mark.parametrize("method", ["mida", "gain", "vae"])
def test_a_diverging_fit_is_an_error(method, table):
    with pytest.raises(FloatingPointError, match="diverged.*learning_rate"):
        ai.impute(table, method=method, learning_rate=1e30, max_steps=10, random_state=0)


@pytest.mark.parametrize(
    "method, name, value",
    [
        ("mida", "networks", 0),
        ("mida", "corruption", 1),
        ("gain", "hint_rate", 1),
        ("gain", "hidden", 32),
        ("gain", "hidden", (0.5, -1)),
        ("gain", "variable_split", "yes"),
        ("gain", "activation", "sigmoid"),
        ("vae", "temperature", 0),
        ("vae", "code_size", "half"),
        ("vae", "kl_weight", -1),
        ("vae", "refine", "bp"),
    ],
)
def test_a_bad_option_is_named(method, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        ai.impute(np.eye(3), method=method, **{name: value})
