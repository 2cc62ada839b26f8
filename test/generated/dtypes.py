"""The dtypes: how a source spells each, how memory stores it, and how the evaluator holds it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DType:
    name: str
    kind: str  # as NumPy has it
    stored: np.dtype

    @property
    def held(self):
        """The NumPy dtype in which the evaluator holds it: float64 for every float."""
        return np.dtype({"f": "f8", "c": "c16"}.get(self.kind, self.stored))

    @property
    def is_half(self):
        return self.kind == "f" and self.stored.itemsize == 2

    @property
    def computed(self):
        """The precision of its arithmetic."""
        return np.dtype("f4") if self.is_half else self.stored

    @property
    def dlpack(self):
        code = 4 if self.name == "bf16" else "iuf  cb".index(self.kind)
        return code, 8 * self.stored.itemsize, 1, 0

    @property
    def limits(self):
        if self.kind in "iu":
            return np.iinfo(self.stored).min, np.iinfo(self.stored).max
        return (False, True) if self.kind == "b" else (-np.inf, np.inf)

    def decode(self, stored):
        if self.name == "bf16":
            stored = np.asarray(stored.astype("u4") << np.uint32(16)).view("f4")
        return stored.astype(self.held)

    def encode(self, held):
        if self.name != "bf16":
            return held.astype(self.stored)
        bits = np.asarray(held, "f4").view("u4").astype("i8")
        nearest = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        return np.where(np.isnan(held), 0x7FC0, nearest).astype("u2")


DTYPES = {
    name: DType(name, "f" if name == "bf16" else np.dtype(stored).kind, np.dtype(stored))
    for name, stored in zip(
        "f32 i32 f64 i64 ui8 i1 f16 bf16 i8 i16 ui16 ui32 ui64 complex<f32> complex<f64>".split(),
        "f4 i4 f8 i8 u1 ? f2 u2 i1 i2 u2 u4 u8 c8 c16".split(),
        strict=True,
    )
}
BOOL, I64, F64 = DTYPES["i1"], DTYPES["i64"], DTYPES["f64"]
