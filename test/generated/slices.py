"""The part of a tensor that a statement writes, inside the loops that fix its other subscripts."""

from dataclasses import dataclass, field

from model import Axis, Tensor, is_late

MOST_NESTING = 3


@dataclass
class Slice:
    tensor: Tensor
    fixed: dict = field(default_factory=dict)  # subscripts, by the number of their dimension
    is_bare: bool = True  # whether those are axes, which are meant to stay in range
    guarded: bool = False  # whether a write needs `else skip`
    nesting: int = 0

    @property
    def free(self):
        return {i: dim for i, dim in enumerate(self.tensor.dims) if i not in self.fixed}

    @property
    def is_leading(self):
        """Whether a call can take it."""
        is_whole = all(isinstance(each, Axis) and each.is_whole for each in self.fixed.values())
        return is_whole and [*self.fixed] == [*range(len(self.fixed))]

    def within(self, more, is_bare=True, guarded=False):
        leaves = any(isinstance(each, Axis) and each.may_leave for each in more.values())
        guarded = guarded or self.guarded or leaves or is_late([*more.values()])
        is_bare = is_bare and self.is_bare and not guarded
        return Slice(self.tensor, self.fixed | more, is_bare, guarded, self.nesting + 1)

    def subscripts(self, more):
        return [(self.fixed | more)[i] for i in range(len(self.tensor.dims))]
