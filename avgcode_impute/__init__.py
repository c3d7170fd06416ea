"""Fill the gaps in tables with autoencoders. Start with `impute`."""

from avgcode_impute.api import impute, load
from avgcode_impute.avgcode import AVGCodeImputer
from avgcode_impute.conditional import ConditionalImputer
from avgcode_impute.datasets import load_dataset
from avgcode_impute.diagnostics import calibration, plot_calibration
from avgcode_impute.multiple import Imputations, multiple_impute
from avgcode_impute.comparison import compare
from avgcode_impute.gain import GAINImputer
from avgcode_impute.mida import MIDAImputer
from avgcode_impute.missingness import ampute
from avgcode_impute.patterns import little_test, missing_summary, plot_pattern
from avgcode_impute.pooled_models import pool, wald_test
from avgcode_impute.pooling import pool_estimates
from avgcode_impute.reporting import advise_m, plot_forest
from avgcode_impute.scores import score, score_columns
from avgcode_impute.vae import VAEImputer

__all__ = [
    "AVGCodeImputer",
    "ConditionalImputer",
    "GAINImputer",
    "MIDAImputer",
    "VAEImputer",
    "Imputations",
    "advise_m",
    "ampute",
    "calibration",
    "compare",
    "impute",
    "little_test",
    "load",
    "load_dataset",
    "missing_summary",
    "multiple_impute",
    "plot_calibration",
    "plot_forest",
    "plot_pattern",
    "pool",
    "pool_estimates",
    "score",
    "score_columns",
    "wald_test",
]
