"""A call of an op, and what it should give."""

from dataclasses import dataclass, field


@dataclass
class Slope:
    """What a gradient's results must give, each multiplied by its direction, and all summed."""

    directions: dict  # by the number of a view, in row-major order
    value: float
    error: float  # that it may have, besides `tolerance` times the size of the terms
    tolerance: float
    is_singular: bool  # whether the results may hold an infinity or NaN
    # The results to try next, since an input with no batch may get a gradient with none.
    other_results: list


@dataclass
class Call:
    views: list = field(default_factory=list)
    # Each is a kind and a value. For tensors, that is their numbers in `views`.
    arguments: list = field(default_factory=list)
    results: list = field(default_factory=list)
    written: list = field(default_factory=list)  # the outputs that have elements
    # By the number of a view: its elements in row-major order, with None for one that is unsure.
    expected: dict = field(default_factory=dict)
    verdict: str = "right"  # or "right or too large", "right or refused", or "refused"
    fits_simulator: bool = True
    slope: Slope = None  # A call of a gradient has this, and expects no elements.
