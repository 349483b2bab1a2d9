"""Boosting on a local Dask cluster of two one-thread workers, for asv and beside the peers.

`python -m asv_benchmarks.cluster sapwood xgboost lightgbm` prints each one's wall and CPU time.
"""

import importlib
import os
import sys
import time
from typing import Any

import numpy as np

ROWS = int(2_000_000 * float(os.environ.get("SAPWOOD_BENCH_SCALE", "1")))
COLUMNS, PARTITIONS, ROUNDS, DEPTH = 28, 8, 50, 6
_MODULES = {"sapwood": "sapwood.boosting.distributed.fitting", "xgboost": "xgboost.dask"}


def _partition(seed: int, n_rows: int) -> Any:
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, COLUMNS)).astype("f4")
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.3 * X[:, 3:12].sum(axis=1)
    signal += (X[:, 12] > 0) * X[:, 13] + rng.normal(size=n_rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=(signal > 0).astype("i1"))


def _load(name: str) -> None:
    importlib.import_module(_MODULES.get(name, name))


def _fit(name: str, frame: Any) -> None:
    like = {"n_estimators": ROUNDS, "max_depth": DEPTH, "learning_rate": 0.1}
    if name == "sapwood":
        import sapwood

        sapwood.GradientBoostingClassifier(**like).fit(frame, "y")
        return
    if name == "xgboost":
        from xgboost.collective import Config
        from xgboost.dask import DaskXGBClassifier

        local = Config(tracker_host_ip="127.0.0.1")
        model = DaskXGBClassifier(**like, max_bin=255, min_child_weight=0, coll_cfg=local)
    else:
        from lightgbm import DaskLGBMClassifier

        rest = {"num_leaves": 2**DEPTH, "reg_lambda": 1, "min_child_samples": 1, "verbose": -1}
        model = DaskLGBMClassifier(**like, **rest)
    model.fit(frame.drop(columns="y"), frame.y)


class Boosting:
    """A whole fit, from partitions in the workers' memory."""

    number, rounds, repeat, warmup_time, timeout = 1, 1, 1, 0, 1800

    def setup(self) -> None:
        try:
            import dask.dataframe as dd
            import distributed
        except ImportError as error:
            raise NotImplementedError(str(error)) from error  # asv's way to skip
        self.client = distributed.Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
        sizes = [ROWS // PARTITIONS] * PARTITIONS
        self.frame = dd.from_map(_partition, range(PARTITIONS), sizes, meta=_partition(0, 1))
        self.frame = self.frame.persist()
        distributed.wait(self.frame)
        self.load("sapwood")

    def teardown(self) -> None:
        self.client.close()

    def load(self, name: str) -> None:
        _load(name)
        self.client.run(_load, name)

    def clocks(self) -> np.ndarray:
        """Wall time, and the CPU time of all processes."""
        workers = sum(self.client.run(time.process_time).values())
        return np.array([time.perf_counter(), time.process_time() + workers])

    def time_fit(self) -> None:
        _fit("sapwood", self.frame)


def main() -> None:
    bench = Boosting()
    bench.setup()
    try:
        for name in sys.argv[1:] or ["sapwood"]:
            bench.load(name)
            before = bench.clocks()
            _fit(name, bench.frame)
            print("{}: {:.1f} s, {:.1f} s of CPU".format(name, *(bench.clocks() - before)))
    finally:
        bench.teardown()


if __name__ == "__main__":
    main()
