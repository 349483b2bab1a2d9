from numpy import ndarray

from ..tree.structure import Tree

def collapse_alphas(model: Tree, gain: ndarray) -> ndarray: ...
def splits_worth_keeping(model: Tree, loss: ndarray, price: ndarray) -> ndarray: ...
def held_out_losses(
    model: Tree,
    value: ndarray,
    majority: ndarray,
    leaves: ndarray,
    target: ndarray,
    weight: ndarray,
    scoring: str,
    unit: float,
) -> ndarray: ...

class Knapsack:
    risks: ndarray
    def __init__(
        self, model: Tree, risk: ndarray, price: ndarray, depth: ndarray, most: int
    ) -> None: ...
    def splits(self, leaves: int) -> ndarray: ...
