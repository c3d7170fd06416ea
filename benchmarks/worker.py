"""Run and time one method on one table, in a process of its own.

Usage: worker.py METHOD M INPUT.csv OUTPUT.csv. Prints the seconds taken as its last line.
"""

from __future__ import annotations

import importlib
import sys
import time

import pandas as pd
from peers import IMPORTS, PEERS


def main(method: str, m: str, source: str, destination: str) -> None:
    table = pd.read_csv(source)
    numbers = table.select_dtypes("number").columns
    table = table.astype({name: float if name in numbers else "category" for name in table})
    if method in PEERS:
        importlib.import_module(IMPORTS.get(method, "pandas"))
        fill = PEERS[method]
    else:
        fill = importlib.import_module("ours").method_named(method)
    start = time.perf_counter()
    filled = fill(table, int(m))
    seconds = time.perf_counter() - start
    pd.concat(filled).to_csv(destination, index=False)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
