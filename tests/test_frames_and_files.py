"""Polars and Arrow tables, and files that are damaged, private or risky."""

import datetime as dt
import os
import signal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import avgcode_impute as ai
from avgcode_impute.cli import command, files

QUICK = {"effort": 0.05, "random_state": 0}


def ward():
    rng = np.random.default_rng(0)
    levels = rng.choice(["a", "b", "c"], 80).tolist()
    table = pl.DataFrame(
        {
            "age": pl.Series(rng.integers(40, 90, 80), dtype=pl.Int16),
            "albumin": pl.Series(rng.normal(3.5, 0.4, 80), dtype=pl.Float32),
            "ward": pl.Series(levels, dtype=pl.Enum(["c", "b", "a", "unused"])),
            "team": pl.Series(levels[::-1], dtype=pl.Categorical),
            "sex": rng.choice(["f", "m"], 80).tolist(),
            "died": rng.random(80) < 0.3,
            "seen": [
                dt.date(2020, 1, 1) + dt.timedelta(int(d)) for d in rng.integers(900, size=80)
            ],
        }
    )
    gappy = table.select(
        pl.when(pl.Series(rng.random(80) > 0.2)).then(pl.col(name)) for name in table.columns
    )
    return gappy.with_columns(crp=np.where(rng.random(80) < 0.2, np.nan, rng.lognormal(size=80)))


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_arrow])
@pytest.mark.parametrize("rules", [{}, {"bounds": {"albumin": (1, 6)}}])
def test_a_table_comes_back_with_its_schema(convert, rules):
    table = ward()
    filled = ai.impute(given := convert(table), **QUICK, **rules)
    assert type(filled) is type(given) and filled.schema == given.schema
    for cells, own in zip(table.fill_nan(None), pl.DataFrame(filled).fill_nan(None), strict=True):
        assert (
            not own.has_nulls()
            and own.filter(cells.is_not_null()).to_list() == cells.drop_nulls().to_list()
        )
    assert ai.multiple_impute(given, 1, **QUICK)[0].notna().all(axis=None)


def test_gaps_are_made_and_counted_in_polars():
    gappy = ai.ampute(whole := ai.impute(ward(), **QUICK), "mcar", 0.25, random_state=0)
    assert gappy.schema == whole.schema and set(gappy.null_count().row(0)) == {20}
    assert ai.missing_summary(gappy).gaps["albumin"] == 20
    with pytest.raises(TypeError, match="collect"):
        ai.impute(gappy.lazy())


def test_polars_columns_go_by_name():
    imputer, names = ai.ConditionalImputer(**QUICK).fit(table := ward()), ward().columns[::-1]
    assert_frame_equal(imputer.transform(table[names]), imputer.transform(table)[names])


def test_an_imputer_fitted_on_an_array_takes_any_frame_by_position():
    values = ward()["age", "crp"].to_numpy()
    imputer = ai.ConditionalImputer(**QUICK).fit(values)
    for frame in (
        pd.DataFrame(values, columns=pd.Index(["a", "b"], dtype="string")),
        pl.DataFrame(values),
    ):
        assert np.array_equal(imputer.transform(frame).to_numpy(), imputer.transform(values))


def test_a_damaged_file_is_refused(tmp_path):
    ai.ConditionalImputer(**QUICK).fit(ward()).save(path := tmp_path / "saved")
    whole = path.read_bytes()
    for damaged in (
        whole[:-5000] + bytes(4096) + whole[-904:],
        whole.replace(b"albumin", b"albumen"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ai.InputError, match="damaged"):
            ai.load(path)


def run(folder):
    return command.main(
        [str(folder / "in.parquet"), "-o", str(folder / "out.csv"), "--effort", "0.02"]
    )


@pytest.fixture
def folder(tmp_path):
    notes = pa.array(["=1+1", "++", "-5", None] * 10)
    pd.DataFrame({"=x": np.linspace(0, 1, 40), "note": notes.to_pylist()}).to_parquet(
        tmp_path / "in.parquet"
    )
    return tmp_path


def test_text_does_not_become_a_formula(folder, capsys):
    assert run(folder) == 0
    written = pd.read_csv(folder / "out.csv")
    assert list(written) == ["'=x", "note"] and set(written.note) == {"'=1+1", "++", "-5"}
    assert f"{1 + written.note.str.contains('=').sum()} cells would run" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="modes and SIGTERM are POSIX's")
def test_an_output_keeps_its_mode_and_survives_termination(folder, monkeypatch):
    (output := folder / "out.csv").touch(0o600)
    assert run(folder) == 0 and output.stat().st_mode & 0o777 == 0o600
    before, write = output.read_bytes(), files.write_text

    def terminated(file, *rest):
        write(file, *rest)
        if hasattr(file, "name"):  # not the rehearsal
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(files, "write_text", terminated)
    assert run(folder) == 130 and output.read_bytes() == before
    assert sorted(path.name for path in folder.iterdir()) == ["in.parquet", "out.csv"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
