// Finds the statements that `opsmith-fuse-tiles` can run together, and what each must compute for a
// tile of the last one. FuseTiles.cpp explains the terms.
#ifndef OPSMITH_COMPILER_LOOPS_PIPELINES_H
#define OPSMITH_COMPILER_LOOPS_PIPELINES_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// The values of a statement's axis that are needed for the value `i` of a cut axis: from
/// `scale * i + before` to `scale * i + after`, as far as those are below `extent` and not
/// negative. That leaves at least one for every `i`, unless the extent is 0.
struct AxisWindow {
  size_t cut; ///< The number of that axis in `Pipeline::cutAxes`.
  int64_t scale;
  Expr before, after, extent;
  bool isTile; ///< Whether it is just `i`, over the same range.
};

struct PipelineStage {
  LoopOp root;
  mlir::Value condition; ///< The one under which it has work, or null.
  llvm::MapVector<mlir::Value, AxisWindow> windows = {}; ///< By the axes of the root that have one.
  /// The temps that it writes, and for each dimension the root's axis that is its subscript, or
  /// null.
  llvm::MapVector<mlir::Value, Values> temps = {};

  const AxisWindow *findWindow(mlir::Value axis) const {
    const auto *found = windows.find(axis);
    return found == windows.end() ? nullptr : &found->second;
  }
};

struct Pipeline {
  Values cutAxes; ///< Of the last statement.
  llvm::SmallVector<PipelineStage, 0> stages;
};

/// Finds the def's last pipeline of two or more stages. It emits the ends of the windows in the
/// def's prologue.
std::optional<Pipeline> findLastPipeline(DefOp def);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_PIPELINES_H
