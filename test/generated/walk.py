"""What the nodes of an op hold, define, use and write."""

from functools import lru_cache

from model import (
    Callee,
    If,
    Line,
    Loop,
    Map,
    Reduce,
    Scatter,
    Store,
    Tensor,
    is_op,
    names_in,
)


def children(node):
    if isinstance(node, If):
        return node.then.lines + node.otherwise.lines
    if isinstance(node, Callee):
        return [node.statement]
    blocks = [getattr(node, "test", None), node, getattr(node, "filter", None)]
    return [child for block in blocks for child in getattr(block, "lines", [])]


def nodes_in(nodes):
    """Those nodes, and all inside them."""
    return [each for node in nodes for each in [node, *nodes_in(children(node))]]


def results_of(node):
    """What a node defines for the nodes after it."""
    if isinstance(node, Line | Tensor):
        return [node]
    return node.carried if isinstance(node, Loop) else getattr(node, "results", [])


def defined_in(nodes):
    return [
        each
        for node in nodes_in(nodes)
        for each in results_of(node) + getattr(node, "axes", []) + [node] * isinstance(node, If)
    ]


def inputs_of(node):
    """What a node uses once, before it runs any of its blocks."""
    if isinstance(node, Line):
        return names_in(node.args)
    if isinstance(node, Store):
        return names_in([node.yields, node.outputs])
    if isinstance(node, If):
        return [node.condition]
    axes = [] if isinstance(node, Map) else getattr(node, "axes", [])
    return names_in([[axis.bounds for axis in axes], getattr(node, "inits", [])])


def ends_of(node):
    """What a node uses at the ends of its blocks."""
    ends = [node.filter.condition] if getattr(node, "filter", None) else []
    if isinstance(node, If):
        ends += [node.then.yields, node.otherwise.yields]
    elif isinstance(node, Loop):
        ends += [node.yields, node.test.yields if node.test else []]
    elif isinstance(node, Reduce):
        ends += [node.yields, node.along]
    elif isinstance(node, Map):
        ends += [node.yields, node.outputs]
    elif isinstance(node, Scatter):
        ends += [node.value, node.output]
    return names_in(ends)


def used_in(nodes):
    """Everything that those nodes use, once for each use."""
    return [each for node in nodes_in(nodes) for each in inputs_of(node) + ends_of(node)]


def outputs_of(node):
    return [node.output] if isinstance(node, Scatter) else getattr(node, "outputs", [])


def writes(node):
    return any(map(outputs_of, nodes_in([node])))


def accesses_in(nodes):
    loads = [node.args[0] for node in nodes_in(nodes) if is_op(node, "load")]
    return loads + [output for node in nodes_in(nodes) for output in outputs_of(node)]


def has_dependent_ranges(node):
    """Whether one of the node's ranges uses another of its axes, as in `%i < %n, %j <= %i`."""
    axes = getattr(node, "axes", [])
    return any(each in axes for axis in axes for each in names_in(axis.bounds))


@lru_cache
def written(statement):
    return [output.tensor for node in nodes_in([statement]) for output in outputs_of(node)]


@lru_cache
def loaded(statement):
    return [node.args[0].tensor for node in nodes_in([statement]) if is_op(node, "load")]
