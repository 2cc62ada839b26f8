// Chooses how a contraction's tiles are multiplied. runtime/generated.h lists the tilings.
#ifndef OPSMITH_CODEGEN_CPU_CONTRACTION_TILINGS_H
#define OPSMITH_CODEGEN_CPU_CONTRACTION_TILINGS_H

#include "codegen/common/Contraction.h"
#include "codegen/cpu/contraction/DotInstructions.h"

namespace opsmith {

/// A contraction whose factors are the values from before they were widened to the sum's type.
struct NarrowContraction {
  Contraction found;
  DotFactors factors;
};

/// Absent unless both factors are widened from integers of one width, or from bf16 on a target that
/// may have an instruction for that.
std::optional<NarrowContraction> findNarrowFactors(const Contraction &found,
                                                   const CpuTarget &target);
/// Whether a call whose depth has that many terms multiplies the narrow factors.
Index usesNarrowFactors(IndexBuilder &builder, const DotFactors &factors, mlir::Value depth);

/// The cursor of the read that brings in most of the right factor, if a few rows could stream that
/// from memory: the contraction is of real floats, and no read of that factor has a mask.
std::optional<unsigned> findStreamedCursor(const Contraction &found);

/// Whether the right factor is of real floats, and is read through a window: the innermost axes of
/// the columns and of the depth are in one guarded subscript.
bool readsThroughWindow(const Contraction &found);
/// Emits the tiling for such a contraction. The columns are the window in the gradient of a
/// convolution's weight. They are then too short to copy in vectors, and dots copy along the depth.
Index chooseWindowTiling(IndexBuilder &builder, const Contraction &found, Index depth);

/// Emits the tiling for a call with that many rows and terms, given that cursor's innermost steps.
Index chooseTiling(IndexBuilder &builder, const Contraction &found, unsigned cursor, Index rows,
                   Index depth, Index alongColumns, Index alongDepth);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_CONTRACTION_TILINGS_H
