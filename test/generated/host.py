"""Calls an op through the C ABI. Its scratch memory has guard pages, and can be made to fail."""

import ctypes

from abi import KINDS, Allocate, Context, DLTensor, Release, Value, i64
from memory import Fenced

MOST_SCRATCH = 2**28


class Allocator:
    def __init__(self, device, failing=None):
        self.device, self.failing = device, failing
        self.requests, self.live, self.has_failed = 0, {}, False

    def allocate(self, _, device, size, alignment):
        self.requests += 1
        if self.requests - 1 == self.failing or size > MOST_SCRATCH:
            self.has_failed = True
            return None
        block = Fenced(size, skew=-size % alignment)
        block.close_fences(all_unknown=False)
        block.pages[1:-1] = 0xFF
        self.device.share(block)
        self.live[block.address] = block
        return block.address

    def release(self, _, device, address):
        self.device.unshare(self.live.pop(address))


def invoke(compiled, call, memory, allocator, is_varied=False):
    """Returns the status and the message. `is_varied` means one thread, or 64-bit indices."""
    device, op, kept = compiled.device, compiled.op, []

    def array(kind, items):
        kept.append((kind * len(items))(*items))
        return kept[-1]

    def tensor(view):
        sizes = array(i64, view.shape), array(i64, view.strides)
        rank = len(view.shape)
        return DLTensor(memory.address(view), device.dlpack, rank, view.type.dlpack, *sizes)

    def value(kind, content):
        if kind in ("default", "int"):
            return Value(KINDS[kind], 0, content or 0)
        if kind == "ints":
            return Value(KINDS[kind], 0, ctypes.addressof(array(i64, content)), len(content))
        views = [call.views[number] for number in (content if kind == "list" else [content])]
        tensors = array(DLTensor, list(map(tensor, views)))
        return Value(KINDS[kind], 0, ctypes.addressof(tensors), len(views))

    arguments, results = (
        array(Value, [value(*each) for each in group]) for group in (call.arguments, call.results)
    )
    hooks = Allocate(allocator.allocate), Release(allocator.release)
    # A call whose context asks for threads wakes them, however seldom such calls come.
    context = Context(ctypes.sizeof(Context), 1 if is_varied else 3, None, *hooks)
    for region in memory.regions.values():
        device.share(region)
    device.widen_indices(is_varied)
    passed = op, arguments, len(arguments), results, len(results)
    is_plain = not is_varied and allocator.failing is None and call.fits_simulator
    if compiled.explain and is_plain and not any(view.is_huge for view in call.views):
        compiled.explain(*passed, None)
    status = op.contents.call(*passed, ctypes.byref(context))
    for region in memory.regions.values():
        device.unshare(region)
    return status, context.message.decode()
