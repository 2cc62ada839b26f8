"""An op's signature for `inspect`, and so for `help` and editors."""

import keyword
from inspect import Parameter, Signature


class _Default:
    """A default that prints as its source, since it may depend on other arguments."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def signature(
    parameters: list[tuple[str, str | None, bool]],
    has_results: bool,
    chooses_dtype: bool,
    chooses_device: bool,
) -> Signature | None:
    """Returns None for an op whose parameters Python could not spell."""
    optional = [default is not None for _, default, by_name in parameters if not by_name]
    if optional != sorted(optional) or any(keyword.iskeyword(name) for name, *_ in parameters):
        return None
    ordinary = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY if by_name else Parameter.POSITIONAL_OR_KEYWORD,
            default=Parameter.empty if default is None else _Default(default),
        )
        for name, default, by_name in parameters
    ]
    extras = ["dtype"] * chooses_dtype + ["device"] * chooses_device + ["out"] * has_results
    return Signature(
        ordinary + [Parameter(n, Parameter.KEYWORD_ONLY, default=None) for n in extras]
    )
