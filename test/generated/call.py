"""A call of an op, and what it should give."""

from dataclasses import dataclass, field


@dataclass
class Slope:
    """The expected directional derivative. The dot product of the gradient's results with
    `directions` must be `value`."""

    directions: dict  # by the number of a view, in row-major order
    value: float
    error: float  # the error allowed, besides `tolerance` times the norm of the terms
    tolerance: float
    is_singular: bool  # whether the results may hold an infinity or NaN
    # Other lists of results to try if the call is refused. An input that lacks the batch dimensions
    # may get a gradient that lacks them too.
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
    skips: bool = False  # whether a statement is skipped for its empty or unused outputs
    fits_simulator: bool = True
    slope: Slope = None  # A call of a gradient has this, and expects no elements.
