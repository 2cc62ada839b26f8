"""Works out what a def takes, from what its statements use."""

from functools import lru_cache

from model import VIEWS, Callee, Listing, Scalar, Size, Tensor, find, has_role, is_derived, is_op
from walk import accesses_in, defined_in, nodes_in, written


class Signature:
    """A size that no input gives is a parameter. A callee sees only a slice of some tensors."""

    def __init__(self, root, kind_of, has_lets, slices=None):
        tensors, self.slices = find(root, Tensor), slices or {}
        self.kinds = {tensor: kind_of(tensor) for tensor in tensors}
        inputs = [each for each in tensors if self.kinds[each] in ("input", "inout")]
        self.inputs = sorted(inputs, key=lambda each: (each.form != "axes", len(self.packs(each))))
        self.results = [each for each in tensors if self.kinds[each] == "result"]
        sizes = find(root, Size)
        self.lets = [size for size in sizes if size.role == "let" and has_lets]
        deciding = [each for each in inputs if each.form in ("plain", "broadcast_pack", *VIEWS)]
        given = [dim for each in deciding for dim in self.dims(each)]
        given += [
            dim.args[0]
            for dim in given
            if is_op(dim, "factors") and isinstance(dim.args[1], int) and dim.args[1] > 0
        ]
        if any(size.role == "each" for size in sizes):
            given += [size for size in sizes if size.role == "length"]
        self.sizes = [s for s in sizes if s.role != "pack" and s not in given + self.lets]
        known = [pack for each in inputs if len(self.packs(each)) == 1 for pack in self.packs(each)]
        self.derived_packs = list(filter(is_derived, sizes))
        known += [pack for each in inputs if each.form == "axes" for pack in self.packs(each)]
        known += self.derived_packs
        self.unknown_packs = [size for size in sizes if size.role == "pack" and size not in known]
        self.scalars = find(root, Scalar)
        self.parameters = self.inputs + self.sizes + self.scalars
        self.parameters += [Listing(each) for each in self.inputs if each.form in VIEWS]

    def dims(self, tensor):
        return tensor.dims[len(self.slices.get(tensor, [])) :]

    def packs(self, tensor):
        return [dim for dim in self.dims(tensor) if has_role(dim, "pack")]

    @staticmethod
    @lru_cache(1)
    def of_op(op):
        return Signature([op.statements, op.witnesses], lambda tensor: tensor.kind, has_lets=True)

    @staticmethod
    def of_callee(callee):
        statement, own = callee.statement, defined_in([callee.statement])

        def kind_of(tensor):
            if tensor in own or tensor.kind == "table":
                return "table" if tensor.kind == "table" else "private"
            if tensor is callee.output.tensor:
                return "result" if callee.is_result else "inout"
            return "result" if tensor in written(statement) else "input"

        slices = {
            access.tensor: [each for each in access.subscripts if each in callee.output.subscripts]
            for access in accesses_in([statement])
        }
        return Signature(statement, kind_of, has_lets=False, slices=slices)


def can_be_called(callee):
    """A callee takes only plain tensors, and its inputs must give each pack its shape."""
    signature = Signature.of_callee(callee)
    packs = [pack for each in signature.kinds for pack in signature.packs(each)]
    packs += [a.extent for node in nodes_in([callee]) for a in getattr(node, "axes", [])]
    return (
        not any(pack in signature.unknown_packs for pack in packs)
        and all(each.form == "plain" and not each.is_list for each in signature.kinds)
        and not any(size.role == "each" for size in signature.sizes)
    )


def callees_of(op):
    return [node for node in nodes_in(op.statements) if isinstance(node, Callee)]
