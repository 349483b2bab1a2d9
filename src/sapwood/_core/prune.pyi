from numpy import ndarray

def collapse_alphas(model: object, gain: ndarray) -> ndarray: ...
def splits_worth_keeping(model: object, loss: ndarray, price: ndarray) -> ndarray: ...
def held_out_losses(
    model: object,
    value: ndarray,
    decisions: ndarray,
    leaves: ndarray,
    target: ndarray,
    weight: ndarray,
    exposure: ndarray,
    scoring: str,
    costs: ndarray | None,
    unit: float,
) -> ndarray: ...

class Knapsack:
    risks: ndarray
    def __init__(
        self, model: object, risk: ndarray, price: ndarray, depth: ndarray, most: int
    ) -> None: ...
    def splits(self, leaves: int) -> ndarray: ...
