"""A call of an op, and what it should give."""

from dataclasses import dataclass, field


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
