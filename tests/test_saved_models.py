"""Models saved in format version 1 open, and fill as they did. Never write these files again."""

from pathlib import Path

import pandas as pd
import pytest

import avgcode_impute as ai

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("method", ["conditional", "avgcode", "mida", "gain", "vae"])
def test_format_1(method):
    tables = pd.read_csv(SAVED / "tables.csv", index_col="method")
    filled = ai.load(SAVED / f"{method}-1.safetensors").transform(tables.loc["gaps"])
    pd.testing.assert_frame_equal(filled, tables.loc[method].set_axis(filled.index), rtol=1e-4)


def test_imputations_of_format_1():
    long = ai.load(SAVED / "imputations-1.safetensors").to_long()
    assert long.to_csv(index=False, lineterminator="\n") == (SAVED / "imputations.csv").read_text()
