"""How far completed tables are from the complete one, as clouds of rows."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist


def energy(truth: pd.DataFrame, tables: list[pd.DataFrame]) -> float:
    """n/2 times the energy distance between one-hot, standardised rows, averaged over the tables."""
    wide = pd.get_dummies(truth).astype(float)

    def scaled(table: pd.DataFrame) -> np.ndarray:
        rows = pd.get_dummies(table).reindex(columns=wide.columns, fill_value=0).astype(float)
        return ((rows - wide.mean()) / wide.std(ddof=0)).to_numpy()

    true = scaled(truth)
    distances = [
        2 * cdist(true, rows).mean() - cdist(rows, rows).mean() for rows in map(scaled, tables)
    ]
    return len(true) / 2 * float(np.mean(distances) - cdist(true, true).mean())
