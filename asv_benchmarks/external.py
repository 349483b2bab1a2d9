"""The peers' leanest ways from a CSV file to a booster, for two classes, as a whole process.

python -m asv_benchmarks.external PEER FILE TARGET MODEL THREADS ROUNDS DEPTH
"""

import os
import sys


def lightgbm(path: str, target: str, output: str, threads: int, rounds: int, depth: int) -> None:
    import lightgbm

    reading = {"two_round": True, "header": True, "label_column": f"name:{target}"}
    params = reading | {"objective": "binary", "max_depth": depth, "num_leaves": 2**depth}
    params |= {"num_threads": threads, "verbose": -1, "force_col_wise": True}
    lightgbm.train(params, lightgbm.Dataset(path, params=params), rounds).save_model(output)


def xgboost(path: str, target: str, output: str, threads: int, rounds: int, depth: int) -> None:
    import pyarrow.csv
    import xgboost

    class Blocks(xgboost.DataIter):
        def reset(self) -> None:
            self.file = None

        def next(self, take: object) -> bool:
            self.file = self.file or pyarrow.csv.open_csv(path)
            batches = [batch for _, batch in zip(range(128), self.file, strict=False)]
            if batches:
                table = pyarrow.Table.from_batches(batches)
                take(data=table.drop_columns(target), label=table[target].to_numpy())
            return bool(batches)

    blocks = Blocks(cache_prefix=os.path.join(os.path.dirname(output), "cache"))
    blocks.reset()
    params = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.1, "nthread": threads}
    matrix = xgboost.ExtMemQuantileDMatrix(blocks, nthread=threads)
    xgboost.train(params, matrix, rounds).save_model(output)


if __name__ == "__main__":
    peer = {"lightgbm": lightgbm, "xgboost": xgboost}[sys.argv[1]]
    peer(*sys.argv[2:5], *map(int, sys.argv[5:]))
