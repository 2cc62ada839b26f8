"""Makes a valid op, backwards from its outputs.

A statement asks for a value, a value may ask for a tensor, and a tensor is a new input, an earlier
one, or the output of a new statement. So nothing in the op is dead.
"""

from dtypes import BOOL
from make_access import AccessMaker
from make_control import ControlMaker
from make_packs import PackMaker
from make_ranges import RangeMaker
from make_reduction import ReductionMaker
from make_statement import StatementMaker
from make_value import ValueMaker
from make_write import WriteMaker
from model import Tensor, expr
from signature import Signature


class Maker(
    StatementMaker,
    WriteMaker,
    ValueMaker,
    ReductionMaker,
    ControlMaker,
    AccessMaker,
    RangeMaker,
    PackMaker,
):
    """The makers of all constructs in one class. They call one another, since constructs nest."""

    def output(self, c):
        sizes = self.sizes
        dims = [sizes.extent(c["dims"][i]) for i in range(c.pick("rank", [1, 2, 2, 2, 3, 1, 0, 4]))]
        dims = [dim for dim, _ in self.merge(c, [(dim, None) for dim in dims])]
        special = [pack for i, pack in enumerate(sizes.packs) if not c["drops"].chance(i, 0.2)]
        lists = c.weigh("lists", none=17, stacked=1, joined=0.7, list=0.7, ragged=0.7)
        extra = {"stacked": sizes.length, "joined": expr("sum", sizes.each), "ragged": sizes.each}
        is_derived = special and lists == "none" and c.chance("has a new pack", 0.08)
        if is_derived:
            special[0] = self.derived_pack(c["pack"], special[0])
        special += [extra[lists]] if lists in extra else []
        dims = dims[: max(4 - len(special), 0)]
        for number, dim in enumerate(special):
            dims.insert(c["places"].below(number, len(dims) + 1), dim)
        is_list = lists in ("list", "ragged")
        kind = "inout" if c.chance("is inout", 0.2) and not is_derived else "result"
        dtype = self.any_dtype(c, self.dtype, share=0.1)
        tensor = Tensor(self.name("y"), dtype, [sizes.length] * is_list + dims, kind, is_list)
        self.readable += [tensor] * (kind == "inout")
        return tensor


def make_op(c, is_smooth=False):
    maker = Maker(c, is_smooth)
    tensor = maker.output(c["output"])
    maker.write(c["first"], tensor, c.pick("depth", [maker.rich, 1, 2, 2, 2, 3]))
    if c.chance("goes on", 0.15):
        maker.write(c["next"], maker.output(c["another"]) if c.below("new", 2) else tensor, 1)
    op = maker.op
    op.variable = maker.dtype if c.chance("is generic", 0.5) and maker.dtype != BOOL else None
    packs = Signature(op.statements, lambda each: each.kind, has_lets=True).unknown_packs
    op.witnesses = [Tensor(maker.name("x"), BOOL, [pack], "input") for pack in packs]
    return op
