"""The combiners that are no single op, each as a function and as a region of explicit ops."""

from typing import NamedTuple


class Custom(NamedTuple):
    identities: str
    function: str  # None if formulas have a word for it
    region: str  # {0} and {1} are the values' dtypes


# NaN wins, and of equals the earlier one.
PLACE = """(%u, %up), (%w, %wp) {{
  %u_nan = isnan %u : {0}
  %w_nan = isnan %w : {0}
  %is_beyond = compare RELATION %u, %w : {0}
  %is_level = compare eq %u, %w : {0}
  %is_earlier = compare lt %up, %wp : {1}
  %by_value = select %is_level, %is_earlier, %is_beyond : i1
  %beside_nan = select %w_nan, %is_earlier, %u_nan : i1
  %wins = select %u_nan, %beside_nan, %by_value : i1
  %value = select %wins, %u, %w : {0}
  %place = select %wins, %up, %wp : {1}
  yield %value, %place : {0}, {1}"""

CUSTOM = {
    "argmax": Custom("-inf, inf", None, PLACE.replace("RELATION", "gt")),
    "argmin": Custom("inf, inf", None, PLACE.replace("RELATION", "lt")),
    # The greatest value and its first place. It gives NaN no place in the order.
    "best": Custom(
        "-inf, inf",
        "(%u, %up, %w, %wp) = (%u, %up) if (%up < %wp if %u == %w else %u > %w) else (%w, %wp)",
        """(%u, %up), (%w, %wp) {{
  %is_above = compare gt %u, %w : {0}
  %is_level = compare eq %u, %w : {0}
  %is_earlier = compare lt %up, %wp : {1}
  %wins = select %is_level, %is_earlier, %is_above : i1
  %value = select %wins, %u, %w : {0}
  %place = select %wins, %up, %wp : {1}
  yield %value, %place : {0}, {1}""",
    ),
    # The two for scans are not commutative. This one is the recurrence `h = a * h + b`.
    "compose": Custom(
        "1, 0",
        "(%a, %b, %next_a, %next_b) = %a * %next_a, %b * %next_a + %next_b",
        """(%a, %b), (%next_a, %next_b) {{
  %gain = mul %a, %next_a : {0}
  %kept = mul %b, %next_a : {0}
  %state = add %kept, %next_b : {0}
  yield %gain, %state : {0}, {0}""",
    ),
    # The last value that is not 0.
    "latest": Custom(
        "0",
        "(%u, %w) = %w if %w != 0 else %u",
        """(%u), (%w) {{
  %is_set = cast %w : {0} to i1
  %value = select %is_set, %w, %u : {0}
  yield %value : {0}""",
    ),
}
PLACES = ("argmax", "argmin")
