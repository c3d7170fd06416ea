"""Every notebook runs, and the package is exactly what the notebooks export."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import nbdev.test
import pytest

import avgcode_impute as ai

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(
    p for p in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts
)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path):
    passed, _ = nbdev.test.test_nb(path, skip_flags=["slow"])
    assert passed, "the failing cell is in the captured stderr"


def test_package_matches_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs", symlinks=True)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for path in (ROOT / "avgcode_impute").rglob("__init__.py"):  # these are written by hand
        (tmp_path / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / path.relative_to(ROOT))
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)

    def modules(root):
        paths = (root / "avgcode_impute").rglob("*.py")
        return {path.relative_to(root): path.read_text("utf-8") for path in paths}

    assert modules(ROOT) == modules(tmp_path), "run `make export`"


def test_each_notebook_lies_at_its_modules_path():
    for path in NOTEBOOKS:
        if found := re.search(r'"#\| default_exp ([\w.]+)', path.read_text("utf-8")):
            place = path.relative_to(ROOT / "nbs").with_suffix("").as_posix()
            assert re.sub(r"\d\d_", "", place) == found[1].replace(".", "/")


def test_the_version_is_that_of_the_distribution():
    assert ai.__version__ == version("avgcode-impute")
