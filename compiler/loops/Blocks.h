// Cuts the axes of a root into blocks, of which a loop of tasks takes one at a time.
//
//   loop parallel(%i < %m) {...}   =>   loop parallel(%block < %m ceildiv %size) cost ... {
//                                         loop parallel(%i in that block) {...}
//
// A pack is cut along its longest dimension.
#ifndef OPSMITH_COMPILER_LOOPS_BLOCKS_H
#define OPSMITH_COMPILER_LOOPS_BLOCKS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

/// In elements of scratch: the most that one task may take.
constexpr int64_t mostBlockElements = 1 << 24;

/// In elements of scratch: about what fits in the cache. A block gets at least the rows of
/// `leastRowsFor`, and more as long as its scratch stays within this.
constexpr int64_t cachedElements = 1 << 18;

/// The most rows in a block of a contraction.
constexpr int64_t mostBlockRows = 384;

/// An axis that is cut.
struct Cut {
  /// Emits a placeholder for the size of a block, which `setSize` replaces.
  Cut(IndexBuilder &builder, mlir::Value axis);

  mlir::Value axis;
  Expr length; ///< Of the axis, or of a pack's longest dimension.
  mlir::Value size;

  bool isPack() const { return rangeOf(axis).isPack(); }
  /// The axis of a loop of tasks that counts the blocks, and for a pack, the one that counts the
  /// positions among its other dimensions.
  Axis blocksAxis() const;
  Axis othersAxis() const;
  /// The values of the axis in the block of that number.
  AxisRange rangeOfBlock(mlir::Value block) const;
  /// Makes the blocks about equal, with at most `most` values each, and if they can be, a multiple
  /// of `unit`. Returns the size. `tasks` is the loop that takes them.
  Expr setSize(LoopOp tasks, const Expr &most, int64_t unit = 1);
};

/// Whether the axis can be cut into blocks. It must start at 0. An axis over a pack must be used
/// only as a subscript, since a block does not know its row-major position in the pack.
bool canCut(mlir::Value axis);

/// In each access in `scope`, replaces the subscript `along` into a pack by `(others, along)`: a
/// position among the pack's other dimensions, and an index into its longest one.
void pairSubscripts(mlir::Operation *scope, mlir::Value others, mlir::Value along);

struct Tasks {
  LoopOp loop, block;
};
/// Emits a loop of tasks. Each task holds a copy of the parallel loop `model` that runs over one
/// block: its axes are those of `cuts`, from the last to the first. Tasks that differ only along
/// the `ordered` axes run in order.
Tasks buildTasks(IndexBuilder &builder, LoopOp model, llvm::ArrayRef<Cut> cuts,
                 mlir::ValueRange ordered = {});

/// The elements that a scratch in a task has for each row of a block.
Expr elementsPerRow(ScratchOp scratch, LoopOp tasks);

/// Makes the loop one of tasks. Until `estimateCost`, their cost is 0.
void markAsTasks(LoopOp loop);
/// Sets the cost from the iterations of the loops in the first task, which is a largest one.
void estimateCost(LoopOp tasks);
/// The iterations of those axes in the first task, or a bound on them.
Expr countInFirstTask(LoopOp tasks, mlir::ValueRange axes);

/// How many rows a block of these tasks should have at least, so that copying the tiles of its
/// contractions again for each block costs little.
Expr leastRowsFor(LoopOp tasks);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_BLOCKS_H
