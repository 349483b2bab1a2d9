"""The held-out loss of boosting's defaults: for asv, and as a table beside other boosters.

python -m asv_benchmarks.accuracy [--seeds 3] [TABLE ...]
"""

import argparse

import numpy as np

from .defaults import BOOSTERS, measure
from .public_tables import OTHERS, TABLES, TUNED

_YARDSTICK = "CatBoost"


class Defaults:
    params, param_names, timeout = (list(TABLES),), ("table",), 600

    def setup(self, table: str) -> None:
        self.measures = measure("sapwood", table, 0)

    def track_loss(self, table: str) -> float:
        return self.measures.loss

    def track_seconds(self, table: str) -> float:
        return self.measures.fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"As ratios to {_YARDSTICK}: geometric means over tables, of means over seeds.\n")
    print("| Tables | Booster | Loss | Worst table | Speed | Prediction time | Size |")
    print("|---" * 7 + "|")
    for title, group in (("tuned on", TUNED), ("others", OTHERS)):
        if not (tables := [name for name in arguments.tables if name in group]):
            continue
        seeds = range(arguments.seeds)
        found = {
            booster: np.array([[measure(booster, name, seed) for seed in seeds] for name in tables])
            for booster in BOOSTERS
        }
        for booster, measures in found.items():
            ratios = (measures / found[_YARDSTICK]).mean(axis=1)
            loss, fit, predict, size = np.exp(np.log(ratios).mean(axis=0))
            print(
                f"| {len(tables)} {title} | {booster} | {loss:.3f} | {ratios[:, 0].max():.2f} "
                f"| {1 / fit:.1f}× | {predict:.2f} | {size:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
