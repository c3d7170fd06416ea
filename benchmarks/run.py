"""Run benchmark studies, and write each to nbs/results/STUDY.csv.

Finished jobs are kept in .bench/, so a stopped run resumes. Delete that folder to measure afresh.
"""

from __future__ import annotations

import argparse
import io
import subprocess
from contextlib import nullcontext

import intervals
import pandas as pd
import paper_methods
from ablation import ablation
from detection import detection
from interface import interface
from jobs import HERE, RESULTS, Job, on_cluster, scored_jobs
from rule_cost import rule_cost
from scale import scale
from serving import serving
from tables import KEPT_ASIDE, SEVEN

PEERS = [
    "sklearn forests",
    "HyperImpute",
    "miceforest",
    "IterativeImputer",
    "gcimpute",
    "datafiller",
    "column mean",
]
OURS = [
    "conditional",
    "conditional float32",
    "AVG code",
    *(f"conditional effort={e}" for e in (0.1, 0.3, 2)),
]
GAPS = [("mcar", 0.3), ("mcar", 0.1), ("mcar", 0.6), ("mar", 0.3)]


def seven():
    jobs = [Job(table, method) for table in SEVEN[::-1] for method in [*PEERS, *OURS]]
    return scored_jobs(
        "seven", jobs + [Job(table, "MIDAS2") for table in ("letter", "icu_renal")], limit=600
    )


def kept_aside():
    jobs = [
        Job(table, method, *gaps)
        for gaps in GAPS
        for table in KEPT_ASIDE
        for method in [*PEERS, "conditional"]
    ]
    return scored_jobs("kept_aside", jobs, limit=300)


def missforest():
    """R's missForest and the default method, each with the whole machine, without bfloat16."""
    methods = ["missForest", "conditional float32"]
    jobs = [Job(table, method) for table in KEPT_ASIDE for method in methods]
    return scored_jobs("missforest", jobs, limit=600, alone=True)


def draws():
    """mice-cart does not finish five imputations of credit in seven minutes, and is left out there."""
    methods = ["conditional", "mice", "mice-cart", "miceforest"]
    jobs = [Job(table, method, m=5) for table in [*SEVEN, *KEPT_ASIDE] for method in methods]
    jobs.remove(Job("credit", "mice-cart", m=5))
    return scored_jobs("draws", jobs, limit=1200)


def twenty():
    """A peer is stopped after 180 seconds, start-up included: a lower bound on its time."""
    ours = [Job(table, "conditional", m=20) for table in SEVEN[::-1]]
    peers = [
        Job(table, peer, m=20) for table in SEVEN[::-1] for peer in ("mice-cart", "miceforest")
    ]
    return pd.concat(
        [scored_jobs("twenty", ours, limit=1200), scored_jobs("twenty", peers, limit=180)]
    )


def pbc_mice():
    printed = subprocess.run(["Rscript", HERE / "pbc.R"], check=True, capture_output=True).stdout
    return pd.read_csv(io.BytesIO(printed))


STUDIES = {
    "seven": seven,
    "twenty": twenty,
    "serving": serving,
    "stacking": paper_methods.stacking,
    "kept_aside": kept_aside,
    "missforest": missforest,
    "draws": draws,
    "coverage": intervals.coverage,
    "mice_coverage": intervals.mice_coverage,
    "shortcuts": intervals.shortcuts,
    "detection": detection,
    "rule_cost": rule_cost,
    "scale": scale,
    "interface": interface,
    "pbc_mice": pbc_mice,
    "ablation": ablation,
    "paper_methods": paper_methods.accuracy,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; all by default")
    parser.add_argument(
        "--dask",
        metavar="ADDRESS",
        help="run the untimed grids on the Dask cluster with this scheduler",
    )
    options = parser.parse_args()
    chosen = options.studies or list(STUDIES)
    if unknown := set(chosen) - set(STUDIES):
        parser.error(f"no such study: {', '.join(unknown)}")
    with on_cluster(options.dask) if options.dask else nullcontext():
        for name in chosen:
            STUDIES[name]().round(4).to_csv(RESULTS / f"{name}.csv", index=False)
            print(f"wrote nbs/results/{name}.csv", flush=True)
