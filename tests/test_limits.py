"""Tables past the stated limits are refused before memory is spent, and one near them is filled."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np, pandas as pd, pytest, torch
from avgcode_impute import impute, multiple_impute

torch.set_num_threads(1)
rows = np.arange(400_000)
wide = pd.DataFrame(np.zeros((100, 100_000)))
coded = pd.DataFrame({"x": rows * 1.0, "diagnosis": (rows % 100_000).astype(str).astype(object) + "c"})
near = pd.DataFrame({"x": np.where(rows % 500, rows / 2, np.nan), "diagnosis": pd.Categorical(rows % 4900)})

with open("/proc/self/statm") as status:
    in_use = int(status.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**31,) * 2)

for function in (impute, multiple_impute):
    with pytest.raises(ValueError, match="100,000 columns and the limit is 2,000"):
        function(wide)
    with pytest.raises(ValueError, match="limit is 5,000. Column 'diagnosis' has 100,000 levels"):
        function(coded)
assert not impute(near, effort=0.01).x.hasnans
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through Linux's /proc")
def test_limits_with_two_gib_to_spare():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
