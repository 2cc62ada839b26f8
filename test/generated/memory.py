"""Tensors in sparse mappings, between *fences*: guard pages that fault when touched."""

import ctypes
import mmap
from dataclasses import dataclass
from math import prod

import numpy as np
from dtypes import DTYPES

PAGE, NO_RESERVE = mmap.PAGESIZE, 0x4000
MOST_COPIED_SPAN = 2**24
LIBC = ctypes.CDLL(None)


@dataclass
class View:
    dtype: str
    shape: list
    strides: list
    region: int  # Views that share one may overlap.
    offset: int = 0  # in elements
    skew: int = 0  # bytes off alignment
    ends_at_fence: bool = True
    values: list = None  # of `filled()`, as they are stored; a complex number's parts in turn

    @property
    def type(self):
        return DTYPES[self.dtype]

    @property
    def is_huge(self):
        return max(self.shape, default=0) > 2**24

    def filled(self):
        """The offsets, in elements, that hold values. In a huge dimension only a few short ranges
        do."""
        if not prod(self.shape):
            return np.zeros(0, "i8")
        offsets = np.array([self.offset])
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride and size > 1:
                stretches = [np.arange(at - 6, at + 6) for at in (0, 2**31, 2**32, size)]
                places = np.concatenate(stretches) if size > 2**24 else np.arange(size)
                places = places[(places >= 0) & (places < size)]
                offsets = (offsets[:, None] + places * stride).ravel()
        return offsets

    def refill(self, stored):
        self.values = stored.view(stored.real.dtype)

    def reach(self):
        """The least offset, and one past the greatest, in bytes."""
        ends = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends) + 1
        return [(self.offset + each) * self.type.stored.itemsize for each in (low, high)]


class Fenced:
    """A block of bytes that ends, or starts, right at a fence. If `used` lists the offsets that
    hold data, the pages without any can become fences too."""

    def __init__(self, size, ends_at_fence=True, skew=0, used=None):
        self.size, total = size, (size + skew + 3 * PAGE - 1) // PAGE * PAGE
        self.mapping = mmap.mmap(-1, total, mmap.MAP_PRIVATE | NO_RESERVE)
        self.pages = np.frombuffer(self.mapping, "u1").reshape(-1, PAGE)
        self.start = total - PAGE - size - skew if ends_at_fence else PAGE + skew
        self.address = self.pages.ctypes.data + self.start
        # The numbers of the pages that hold data.
        if used is None:
            self.known = np.arange(1, len(self.pages) - 1)
        else:
            self.known = np.unique((used + self.start) // PAGE)

    def close_fences(self, all_unknown):
        edges = [-1, *(self.known if all_unknown else ()), len(self.pages)]
        gaps = [(a + 1, b) for a, b in zip(edges, edges[1:], strict=False) if a + 1 < b]
        for first, end in gaps if all_unknown else [(0, 1), (edges[-1] - 1, edges[-1])]:
            address = ctypes.c_void_p(self.pages.ctypes.data + int(first) * PAGE)
            assert LIBC.mprotect(address, ctypes.c_size_t(int(end - first) * PAGE), 0) == 0


class Memory:
    """The tensors of one call."""

    def __init__(self, views, is_on_gpu=False):
        # A GPU copies an input that overlaps an output with its gaps, which then cannot be fences.
        most_dense = 2 * MOST_COPIED_SPAN + PAGE if is_on_gpu else 2**22
        self.regions, self.origins, groups = {}, {}, {}
        for view in views:
            if prod(view.shape):
                groups.setdefault(view.region, []).append(view)
        for number, group in groups.items():
            first, reaches = group[0], [view.reach() for view in group]
            low, high = min(each[0] for each in reaches), max(each[1] for each in reaches)
            width, offsets = first.type.stored.itemsize, [view.filled() for view in group]
            used = np.concatenate(offsets) * width - low if high - low > most_dense else None
            used = used if used is None else np.concatenate([used, used + width - 1])
            skew = 0 if is_on_gpu else first.skew
            region = self.regions[number] = Fenced(high - low, first.ends_at_fence, skew, used)
            self.origins[number] = region.start - low
            region.close_fences(all_unknown=not any(view.is_huge for view in group))
            region.pages[region.known] = 1
            for view, places in zip(group, offsets, strict=True):
                stored = view.type.stored
                parts = np.array(view.values, np.zeros(0, stored).real.dtype)
                self.elements(view)[self.places(view, places)] = parts.view(stored)

    def elements(self, view):
        """The view's region as an array with a stride of one byte, so any alignment can be
        indexed."""
        stored, pages = view.type.stored, self.regions[view.region].pages
        return np.ndarray(pages.size - stored.itemsize, stored, pages, strides=(1,))

    def places(self, view, offsets):
        return self.origins[view.region] + offsets * view.type.stored.itemsize

    def address(self, view):
        if not prod(view.shape):
            return None
        return self.regions[view.region].pages.ctypes.data + self.places(view, view.offset)

    def contents(self):
        return b"".join(region.pages[region.known].tobytes() for region in self.regions.values())
