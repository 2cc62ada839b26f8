"""Finds a value that chance has left unused. The compiler need not check the indices of one."""

from model import Access, Expr, If, Line, Map, Store, is_op
from walk import children, nodes_in, outputs_of


def are_same(first, second):
    """Whether two values, indices or elements are computed in the same way."""
    if type(first) is not type(second):
        return False
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(are_same, first, second))
    if isinstance(first, Access):
        return first.tensor is second.tensor and are_same(first.subscripts, second.subscripts)
    if isinstance(first, Line) and (first.op == "result" or first.dtype != second.dtype):
        return first is second
    if isinstance(first, Line | Expr):
        return first.op == second.op and are_same(first.args, second.args)
    return first == second


def ignores_condition(node):
    if isinstance(node, If):
        return bool(node.results) and are_same(node.then.yields, node.otherwise.yields)
    return is_op(node, "select") and are_same(*node.args[1:])


def overwrites(block):
    """Whether a store replaces an element that the block has written, and has not read since."""
    unread = []
    for node in block:
        inside = nodes_in([node])
        read = [each.args[0].tensor for each in inside if is_op(each, "load")]
        unread = [output for output in unread if output.tensor not in read]
        for output in (output for each in inside for output in outputs_of(each)):
            if isinstance(node, Store | Map) and any(are_same(output, old) for old in unread):
                return True
            unread.append(output)
    return False


def has_dead_value(statement):
    nodes = nodes_in([statement])
    return any(map(ignores_condition, nodes)) or any(map(overwrites, map(children, nodes)))
