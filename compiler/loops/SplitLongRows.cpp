// Runs the loops of a `for` as kernels of their own, in the calls in which its rows cannot fill a
// GPU.
//
//   loop parallel(%i) {                     if there are few rows, and they are long {
//     %peak = loop reduce(%j) ...             loop parallel(%i) { set %peaks[%i], loop reduce ... }
//     loop parallel(%j) { ... %peak }   =>    loop parallel(%i, %j) { ... get %peaks[%i] }
//   }                                       } else { the loop as it was }
//
// A softmax of one row of 50,257 would otherwise run in one block. Alone in its loop, a reduction
// can be cut into pieces, and so can a scan. A map takes a thread for each element.
//
// A warp or a block can share a row only if that has a reduction, and no loop that writes in order.
// Any other `for` has one thread for each row, and so is split at a much shorter length.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/Iterations.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITLONGROWS
#include "compiler/Passes.h.inc"

/// With two blocks for each of an H100's multiprocessors, rows that blocks share fill it. A shorter
/// row is done before the extra kernels could start.
constexpr int64_t fewSharedRows = 264, longSharedRow = 8192;
/// The length from which to split if each row has one thread, whose reads do not coalesce.
constexpr int64_t longOwnRow = 64;

/// The iterations of one row that could run in parallel if the loop stood alone, or null.
static Expr countSharable(LoopOp loop) {
  SmallVector<ScanTermOp> terms = collect<ScanTermOp>(loop);
  if (!terms.empty())
    return countIterations(axesAround(terms.front()->getParentOp(), loop));
  return loop.isParallel() || loop.isReduction() ? countIterations(loop.getAxes()) : Expr();
}

/// A root that `opsmith-await-checks` or `opsmith-bucket-scatters` has made cannot be split, since
/// it has `read`s and `write`s of raw memory, which splitting does not track. Nor can one in the
/// runs of a list, which have no memory for the pieces of a reduction.
static bool canSplit(LoopOp root) {
  auto isInTheWay = [&](Operation *op) {
    return isa<ReadOp, WriteOp, SweepOp>(op) || hasRaggedAxis(axesOf(op), root);
  };
  return root.isParallel() && !root->getParentOfType<RunsOp>() &&
         llvm::none_of(collect<Operation *>(root), isInTheWay);
}

/// The condition under which to split the root, or null.
static Expr findCondition(LoopOp root) {
  auto loops = llvm::to_vector(root.getBody()->getOps<LoopOp>());
  Expr length;
  for (LoopOp loop : loops)
    if (Expr own = countSharable(loop))
      length = length ? length.max(own) : own;
  // The back end shares a reduction or a scan that is all of its root.
  if (!length || (loops.size() == 1 && loops[0].getNumResults()))
    return {};
  bool writesInOrder = llvm::any_of(collect<LoopOp>(root), [](LoopOp loop) {
    return !loop.isParallel() && !loop.isReduction() && (loop.getNumResults() || writes(loop));
  });
  if (writesInOrder || llvm::none_of(loops, std::mem_fn(&LoopOp::isReduction)))
    return length.isAtLeast(longOwnRow);
  return Expr(fewSharedRows - 1).isAtLeast(countIterations(root.getAxes())) &
         length.isAtLeast(longSharedRow);
}

namespace {

struct SplitLongRowsPass : impl::SplitLongRowsBase<SplitLongRowsPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation())) {
      Expr condition = canSplit(root) ? findCondition(root) : Expr();
      if (!condition)
        continue;
      remarkOnVersion(root, "rows",
                      "if its rows are long, each of its loops runs as a kernel of its own");
      IndexBuilder b(root);
      b.when(
          valueOf(b, condition), [&] { separateLoops(cast<LoopOp>(b.clone(*root))); },
          [&] { moveHere(b, root); });
    }
  }
};

} // namespace
} // namespace opsmith
