from numpy import ndarray

def pool_violators(
    model: object,
    leaves: ndarray,
    values: ndarray,
    weights: ndarray,
    directions: ndarray,
    most: int,
) -> ndarray: ...
