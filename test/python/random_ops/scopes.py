"""What a generated line may name."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    dims: tuple[str, ...]
    points_into: str | None = None  # the dimension that its elements are indices of

    @property
    def type(self):
        return f"{self.dtype}[{', '.join(self.dims) or '()'}]"


@dataclass(frozen=True)
class Index:
    """A name whose value is a position in `dim`, and which may be known to have neighbours."""

    name: str
    dim: str
    has_previous: bool = False
    has_next: bool = False
    is_axis: bool = True


@dataclass
class Scope:
    indices: list[Index] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    writable: list[Tensor] = field(default_factory=list)
    # A name that a loop combines terms into, with "sum", "max" or another way of doing so.
    running: list[tuple[str, str]] = field(default_factory=list)
    loops: int = 0
    depth: int = 0

    def inner(self, *indices, loops=0):
        """The scope of a nested block. An index replaces the one of the same name."""
        new = {index.name: index for index in (*self.indices, *indices)}
        return replace(
            self,
            indices=[*new.values()],
            numbers=[*self.numbers],
            writable=[*self.writable],
            running=[*self.running],
            loops=self.loops + loops,
            depth=self.depth + 1,
        )

    def over(self, dim):
        return [index for index in self.indices if index.dim == dim]

    @property
    def axes(self):
        return [index for index in self.indices if index.is_axis]

    @property
    def integers(self):
        """The indices that may be computed with, which those of a pack may not."""
        return [index for index in self.indices if index.dim != "batch"]

    @property
    def targets(self):
        """The writable tensors that a line here can index. A pack needs a loop over it."""
        return [each for each in self.writable if "batch" not in each.dims or self.over("batch")]
