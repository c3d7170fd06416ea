"""Every notebook runs, and the package is exactly what the notebooks export."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbdev.test
import pytest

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
    (tmp_path / "avgcode_impute").mkdir()
    shutil.copy(ROOT / "avgcode_impute/__init__.py", tmp_path / "avgcode_impute")
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)

    def modules(root):
        return {p.name: p.read_text("utf-8") for p in (root / "avgcode_impute").glob("*.py")}

    assert modules(ROOT) == modules(tmp_path), "run `make export`"
