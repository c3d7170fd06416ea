"""What a table shows: its relations, its codes and its identifiers, through every way in."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from test_contract import assert_only_gaps_filled

import avgcode_impute as ai
from avgcode_impute.cli import command
from avgcode_impute.rules.applying import gaps_under, spoken_of
from avgcode_impute.rules.reading import Rules
from avgcode_impute.support.saving import read

QUICK = {"effort": 0.1, "random_state": 0}
DATES, ITEMS, WARDS = (
    ["admitted", "operated", "discharged"],
    list("abcde"),
    ["icu", "medical", "surgical", "other"],
)


def days(counts):
    return pd.to_timedelta(np.asarray(counts).round(), "D")


def ward(rows=300, seed=0, rate=0.2):
    """A table with one relation of each kind, whole and with gaps."""
    rng = np.random.default_rng(seed)
    ill = rng.normal(size=rows)
    table = pd.DataFrame(
        {"ill": ill.round(2), "admitted": pd.Timestamp("2018") + days(rng.uniform(0, 2000, rows))}
    )
    table["operated"] = table.admitted + days(rng.exponential(2, rows))
    table["discharged"] = table.operated + days(1 + rng.gamma(4, np.exp(0.5 * ill) * 2))
    table[ITEMS] = (1.2 + 0.6 * ill[:, None] + rng.normal(size=(rows, 5))).round().clip(0, 4)
    table["total"] = table[ITEMS].sum(axis=1)
    table[WARDS] = np.eye(4)[(rng.gumbel(size=(rows, 4)) + np.outer(ill, [1, 0, 0, 0])).argmax(1)]
    table["kg"] = rng.normal(78, 14, rows).round(1)
    table["lb"] = (table.kg * 2.20462).round(1)
    table["fvc"] = rng.normal(4, 0.9, rows).clip(min=1).round(2)
    table["fev1"] = (table.fvc * rng.beta(8, 2, rows)).round(2)
    table["dose"] = rng.choice([2.5, 5, 10, 20, 40], rows, p=[0.3, 0.3, 0.03, 0.17, 0.2])
    hidden = pd.DataFrame(rng.random(table.shape) < rate, columns=table.columns).assign(ill=False)
    return table, table.mask(hidden.assign(**dict.fromkeys(WARDS, hidden.icu)))


def assert_related(filled):
    assert ((filled.admitted <= filled.operated) & (filled.operated < filled.discharged)).all()
    assert (filled[ITEMS].sum(axis=1) == filled.total).all() and filled[ITEMS].isin(range(5)).all(
        axis=None
    )
    assert (filled[WARDS].sum(axis=1) == 1).all() and filled[WARDS].isin([0, 1]).all(axis=None)
    assert (filled.lb - 2.20462 * filled.kg).abs().max() < 0.2 and (filled.fev1 <= filled.fvc).all()
    assert filled.dose.isin([2.5, 5, 10, 20, 40]).all()


def by_command(table, folder, *options):
    table.to_csv(folder / "in.csv", index=False)
    assert not command.main(
        [
            str(folder / "in.csv"),
            "-o",
            str(folder / "out.csv"),
            "--effort",
            "0.1",
            "--seed",
            "0",
            *options,
        ]
    )
    return pd.read_csv(folder / "out.csv", parse_dates=[name for name in DATES if name in table])


def every_way(table, folder):
    ai.ConditionalImputer(**QUICK).fit(table).save(folder / "saved")
    loaded, drawn = ai.load(folder / "saved"), ai.multiple_impute(table, 2, **QUICK)
    return [ai.impute(table, **QUICK), loaded.transform(table), *drawn, by_command(table, folder)]


@pytest.mark.filterwarnings("error")
def test_relations_hold_in_every_way(tmp_path, capsys):
    _, gappy = ward()
    for filled in every_way(gappy, tmp_path):
        assert_related(filled)
    assert "'total' is 'a' + 'b' + 'c' + 'd' + 'e'" in capsys.readouterr().err
    assert_related(by_command(gappy, tmp_path, "--m", "2").query("`.imp` > 0"))
    lazy = dd.from_pandas(gappy, npartitions=2)
    for filled in ai.impute(lazy, **QUICK), ai.multiple_impute(lazy, 1, **QUICK)[0]:
        assert_related(filled.compute(scheduler="sync"))
    ai.multiple_impute(gappy, 2, **QUICK).save(tmp_path / "drawn")
    assert_related(ai.load(tmp_path / "drawn")[1])


def test_every_method_keeps_them_in_new_rows(make):
    imputer, (_, new) = make().fit(ward(rate=0)[0]), ward(seed=1, rate=0.5)
    assert_only_gaps_filled(filled := imputer.transform(new), new)
    assert_related(filled)


def test_the_stay_is_modelled_and_no_mean_moves():
    table, gappy = ward(3000)

    def numbers(t):
        return t.drop(columns=DATES).assign(
            wait=(t.operated - t.admitted).dt.days, stay=(t.discharged - t.operated).dt.days
        )

    truth, drawn = (
        numbers(table),
        pd.concat(map(numbers, ai.multiple_impute(gappy, 3, random_state=0))),
    )
    assert (
        (drawn.mean() - truth.mean()) / truth.std()
    ).abs().max() < 0.04  # the gaps' own noise is 0.01
    assert abs(drawn.stay.corr(drawn.ill) - truth.stay.corr(truth.ill)) < 0.05
    guessed, rows = numbers(ai.impute(gappy, **QUICK)), gappy.discharged.isna()
    assert (guessed.stay - truth.stay)[rows].std() < 0.85 * truth.stay[rows].std()


@pytest.mark.parametrize("years", [-60, 10])
def test_a_stay_is_guessed_as_well_in_other_years(years):
    imputer, (table, gappy) = ai.ConditionalImputer(**QUICK).fit(ward()[1]), ward(seed=1)
    table, gappy = (
        t.assign(**{name: t[name] + days([365 * years])[0] for name in DATES})
        for t in (table, gappy)
    )
    errors = (imputer.transform(gappy).discharged - table.discharged).dt.days[
        gappy.discharged.isna() & gappy.admitted.notna()
    ]
    assert abs(errors.mean()) < 3 and errors.abs().max() < 40


def test_a_relation_can_be_switched_off():
    _, gappy = ward()
    assert "plain=['total']" in ai.multiple_impute(gappy, 1, **QUICK).findings.override.tolist()
    for plain in ["total"], True:
        filled = ai.impute(gappy, plain=plain, **QUICK)
        assert (filled[ITEMS].sum(axis=1) != filled.total).any()
    assert ai.multiple_impute(gappy, 1, plain=True, **QUICK).findings.empty


def test_rules_and_an_analysis_go_with_the_relations():
    _, gappy = ward()
    rules = {"bounds": {"kg": (30, 130)}, "shift": {"total": 2}, "analysis": "fvc ~ icu + a"}
    usual, shifted = (ai.multiple_impute(gappy, 1, **QUICK, **own)[0] for own in ({}, rules))
    assert_related(shifted)
    free = gappy.total.isna() & (gappy[ITEMS].count(axis=1) <= 3)
    assert (shifted.total - usual.total)[free].mean() > 1
    assert_related(ai.impute(gappy, bounds=rules["bounds"], **QUICK))


def test_stated_relations_need_no_evidence():
    table, gappy = ward(60, rate=0.3)
    gappy.loc[0] = table.loc[0]
    gappy.loc[0, ["total", "fev1", "discharged"]] = 99.5, 9, pd.Timestamp("2017")  # typing errors
    rules = {
        "bounds": {"fev1": (None, "fvc"), "discharged": ("admitted", None)},
        "derived": {"total": lambda t: t[ITEMS].sum(axis=1)},
    }
    for filled in (
        ai.impute(gappy, **QUICK, **rules),
        *ai.multiple_impute(gappy, 3, **QUICK, **rules),
    ):
        filled = filled[1:]
        assert (filled.fev1 <= filled.fvc).all() and (filled.admitted <= filled.discharged).all()
        assert (filled[ITEMS].sum(axis=1) == filled.total).all()


def test_a_patients_relations_hold_at_every_visit():
    table, _ = ward(100)
    visits = (
        table.drop(columns=[*ITEMS, "total"])
        .loc[np.arange(300) // 3]
        .reset_index(names="patient_id")
    )
    visits = visits.join(ward(seed=1)[0][[*ITEMS, "total"]]).assign(visit=np.arange(300) % 3)
    visits["weighed"] = visits.kg + visits.visit * 2
    hidden = np.random.default_rng(0).random(visits.shape) < 0.25
    hidden[:30, visits.columns.isin(["kg", "lb"])] = True
    gappy = visits.mask(hidden & ~visits.columns.isin(["patient_id", "visit"]))
    for filled in ai.impute(gappy, **QUICK), ai.multiple_impute(gappy, 1, **QUICK)[0]:
        assert np.allclose(filled.weighed, filled.kg + filled.visit * 2)
        assert (filled.groupby("patient_id")[[*DATES, *WARDS, "kg", "lb"]].nunique() == 1).all(
            axis=None
        )
        assert_related(filled)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["total", "units", "order", "one-hot"]),
    st.integers(2, 6),
    st.floats(0.02, 0.2),
)
def test_a_planted_relation_is_found_and_kept(seed, kind, count, rate):
    rng, parts = np.random.default_rng(seed), [f"x{j}" for j in range(count)]
    values = rng.normal(size=(400, count + 4)) + rng.uniform(0, 1) * rng.normal(size=(400, 1))
    table = pd.DataFrame(
        (values * rng.uniform(1, 9) + 40).round(rng.integers(2)), columns=[*parts, *"pqrs"]
    )
    if kind == "total":
        table["y"] = table[parts].sum(axis=1).round(1)
    elif kind == "units":
        table["y"] = (slope := rng.uniform(0.1, 20)) * table.x0 + 32
    elif kind == "order":
        table[parts] = (
            pd.DataFrame(
                rng.exponential(9, (400, count)) + np.eye(count)[0] * rng.uniform(0, 900, (400, 1))
            )
            .cumsum(axis=1)
            .apply(lambda d: pd.Timestamp("2020") + days(d))
        )
    else:
        table[parts] = np.eye(count)[values[:, :count].argmax(1)]
    gappy = table.mask(rng.random(table.shape) < rate).sample(frac=1, axis=1, random_state=seed)
    imputations = ai.multiple_impute(gappy, 1, effort=0.02, random_state=0)
    assert not set(imputations.findings.column) & set("pqrs")
    for t in imputations[0], ai.impute(gappy, effort=0.02, random_state=0):
        match kind:
            case "total":
                assert np.allclose(t[parts].sum(axis=1), t.y)
            case "units":
                assert np.allclose(slope * t.x0 + 32, t.y)
            case "order":
                assert (np.diff(t[parts].to_numpy(), axis=1) >= np.timedelta64(0)).all()
            case _:
                assert (t[parts].sum(axis=1) == 1).all()


def test_a_code_gets_a_likely_value_that_occurs(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=600),
            "code": rng.choice([1, 2, 3, 4, 6, 7], 600, p=[0.3, 0.15, 0.05, 0.03, 0.17, 0.3]),
        }
    )
    table["postcode"] = rng.choice(rng.integers(10_000, 99_999, 40), 600)
    gappy = table.mask(rng.random(table.shape) < [0, 0.2, 0.2])
    for filled in every_way(gappy, tmp_path):
        assert filled.code.isin(table.code).all() and filled.postcode.isin(table.postcode).all()
        assert (filled.code[gappy.code.isna()] == 4).mean() < 0.1


@pytest.mark.parametrize("code", [9999, -999])
def test_a_gap_code_is_kept_named_and_unseen(code, tmp_path):
    rng = np.random.default_rng(0)
    clean = pd.DataFrame({"age": rng.integers(20, 90, 300) * 1.0})
    clean["pressure"] = (100 + 0.5 * clean.age + rng.normal(0, 5, 300)).round()
    table = clean.assign(age=clean.age.mask(clean.index < 9, code).mask(clean.index >= 250))
    with pytest.warns(UserWarning, match=f"'age' has {code} in 9 of its rows"):
        for filled in every_way(table, tmp_path):
            assert (filled.age[:9] == code).all() and filled.age[9:].between(10, 100).all()
    imputer = ai.ConditionalImputer(**QUICK).fit(clean)
    with pytest.warns(UserWarning, match=f"'age' has {code} in 1 of its rows"):
        filled = imputer.transform(pd.DataFrame({"age": [code, np.nan], "pressure": np.nan}))
    assert filled.age[0] == code and filled.pressure[0] == filled.pressure[1]


def test_tick_boxes_remarks_and_identifiers_are_left_and_named(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = ward(120)[1][["ill", "kg"]].assign(
        ticked=rng.choice(["yes", None], 120),
        once=[7.0] + [None] * 119,
        said=["moved house", "felt dizzy after the test", "moved house", "declined", "came late"]
        + [None] * 115,
        SEQN=83_732.0 + np.arange(120),
        nhs_number=rng.integers(4 * 10**9, 5 * 10**9, 120) * 1.0,
        ID_patient=1000.0 + rng.permutation(9000)[:120],
        q=rng.integers(10**6, 6 * 10**6, 120) * 1.0,
    )
    table.iloc[:6, 5:] = np.nan
    left = list(table.columns[2:])
    with pytest.warns(UserWarning, match=".*".join(left)):
        for filled in every_way(table, tmp_path):
            assert_frame_equal(filled[left].isna(), table[left].isna())
        imputations = ai.multiple_impute(table, 1, **QUICK)
    assert imputations.findings.column.tolist() == left
    printed = capsys.readouterr().err
    assert all(name in repr(imputations) and name in printed for name in table)


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        ([f"3/{day}/14" for day in range(10, 30)] + ["07/07/2014"] * 3, "07/07/2014"),
        ([f"2014-03-{day}" for day in range(10, 30)] + ["41827"], "41827"),
        (
            [f"{hour}:{minute}" for hour in range(8, 20) for minute in (15, 30, 45)] + ["10:60"],
            "10:60",
        ),
    ],
)
def test_stray_dates_and_times_are_named(cells, stray, tmp_path, capsys):
    table = pd.DataFrame({"x": np.linspace(0, 1, len(cells)), "when": cells})
    with pytest.raises(ai.InputError, match=stray):
        ai.impute(table)
    table.to_csv(tmp_path / "in.csv", index=False)
    assert command.main([str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv")]) == 1
    assert stray in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:These columns")
@pytest.mark.parametrize("lost", [0, 0.1])
def test_a_saved_imputer_knows_no_name(lost, tmp_path):
    rng, patient = np.random.default_rng(0), np.arange(240) // 4
    table = pd.DataFrame(
        {
            "who": [f"Person {p}" for p in patient],
            "visit": np.arange(240) % 4,
            "x": rng.normal(size=240),
        }
    )
    table = table.assign(
        hiv=rng.choice(["no", "yes"], 60)[patient], who=table.who.mask(rng.random(240) < lost)
    )
    ai.ConditionalImputer(**QUICK).fit(table).save(tmp_path / "saved")
    assert b"Person" not in (tmp_path / "saved").read_bytes()
    assert (
        ai.load(tmp_path / "saved").transform(table[::4].assign(hiv=None, x=np.nan)).hiv.nunique()
        == 1
    )


def floats_in(content):
    if isinstance(content, dict | list | tuple):
        return [
            x
            for part in (content.values() if isinstance(content, dict) else content)
            for x in floats_in(part)
        ]
    return [content] if isinstance(content, float) else []


@pytest.mark.parametrize("copies", [1, 2])
def test_a_saved_imputer_holds_no_rare_number(make, copies, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"born": pd.Timestamp("1940") + pd.to_timedelta(rng.integers(0, 2 * 10**9, 80), "s")}
    )
    table = pd.concat(
        [table.assign(income=rng.lognormal(10, 1, 80), x=rng.normal(size=80))] * copies
    )
    (imputer := make().fit(table)).save(tmp_path / "saved")
    content, tensors = read(tmp_path / "saved")
    scaled = imputer.codec_.encode(table)[0].numpy()
    kept = [
        own.double().numpy().ravel()
        for name, own in tensors.items()
        if name.endswith(("points", "quantiles", "decoder"))
    ]
    assert kept and np.abs(np.concatenate(kept)[:, None] - scaled.ravel()).min() > 1e-7
    numbers = np.r_[table.born.astype("M8[us]").astype(int), table.income, table.x]
    assert not np.isclose(np.array(floats_in(content))[:, None], numbers, 1e-9, 0).any()


def test_a_cox_models_event_is_not_recast_even_as_the_first_column():
    table = ward()[1][[*WARDS, "kg", "ill"]]
    gaps, _ = gaps_under(Rules(table), "Surv(kg, icu) ~ ill")
    assert spoken_of(gaps) == {0, 4, 5}
