from numpy import ndarray

def smooth_steps(
    model: object, steps: ndarray, hessians: ndarray, l2: float, noise: float
) -> None: ...
