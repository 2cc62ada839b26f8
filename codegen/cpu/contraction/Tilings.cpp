#include "codegen/cpu/contraction/Tilings.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Slicer.h"

using namespace mlir;

namespace opsmith {

/// With fewer terms, adding up the lanes of a dot product takes longer than its products.
constexpr int64_t shortestDot = 64;

/// The value that a factor is widened from, and its dtype.
static std::optional<std::pair<Value, DType>> findNarrow(Value factor) {
  Operation *op = factor.getDefiningOp();
  if (!isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::ExtFOp>(op) ||
      byteWidth(factor.getType()) != 4)
    return std::nullopt;
  Value input = op->getOperand(0);
  if (auto bits = input.getDefiningOp<arith::BitcastOp>(); bits && input.getType().isBF16())
    return std::pair(bits.getIn(), DTYPE_BF16);
  if (input.getType().isInteger(8))
    return std::pair(input, isa<arith::ExtSIOp>(op) ? DTYPE_I8 : DTYPE_U8);
  if (input.getType().isInteger(16) && isa<arith::ExtSIOp>(op))
    return std::pair(input, DTYPE_I16);
  return std::nullopt;
}

std::optional<NarrowContraction> findNarrowFactors(const Contraction &found,
                                                   const CpuTarget &target) {
  auto left = findNarrow(found.left[0]), right = findNarrow(found.right[0]);
  if (found.left.size() != 1 || !left || !right || left->first.getType() != right->first.getType())
    return std::nullopt;
  NarrowContraction narrow{found, {left->second, right->second}};
  if (left->second == DTYPE_BF16 && dotInstructionsFor(narrow.factors, target).size() < 2)
    return std::nullopt;
  narrow.found.left = {left->first};
  narrow.found.right = {right->first};
  return narrow;
}

Index usesNarrowFactors(IndexBuilder &b, const DotFactors &factors, Value depth) {
  Index isLong = b(depth) >= shortestDot;
  if (factors.left != DTYPE_BF16)
    return isLong;
  return isLong & ((b(b.runtime("cpu_dots", {}, b.getI32Type())) & DOTS_BF16) != 0);
}

std::optional<unsigned> findStreamedCursor(const Contraction &found) {
  if (found.right.size() != 1 || !isa<FloatType>(found.getPartType()))
    return std::nullopt;
  std::optional<unsigned> streamed;
  for (Value source : sourcesOf(found.nest, found.right)) {
    auto read = source.getDefiningOp<ReadOp>();
    if (read && read.getMask())
      return std::nullopt;
    std::optional<unsigned> cursor = read ? found.findCursor(read.getOffset()) : std::nullopt;
    if (cursor && found.cursors[*cursor].innerFacts.getStep() &&
        (!streamed || found.cursors[*cursor].outerFacts.getStep()))
      streamed = cursor;
  }
  return streamed;
}

bool readsThroughWindow(const Contraction &found) {
  unsigned column = found.groups[GROUP_COLUMNS].back(), term = found.groups[GROUP_DEPTH].back();
  auto movesWithBoth = [&](unsigned number) {
    const Contraction::Cursor &cursor = found.cursors[number];
    auto moves = [&](unsigned axis) {
      return cursor.steps[axis] && cursor.steps[axis].getType().isIndex() &&
             !isZeroStep(cursor.steps[axis]);
    };
    return !cursor.innerFacts.getWidth() && moves(column) && moves(term);
  };
  return found.right.size() == 1 && isa<FloatType>(found.getPartType()) &&
         llvm::any_of(found.cursorsOf(found.right), movesWithBoth);
}

Index chooseWindowTiling(IndexBuilder &b, const Contraction &found, Index depth) {
  constexpr int64_t shortestRun = 8;
  Index run = b(found.extents[found.groups[GROUP_COLUMNS].back()]);
  Index isShort = (run < shortestRun) & (run < found.extents[found.groups[GROUP_DEPTH].back()]);
  return (isShort & (depth >= shortestDot)).select(b.index(TILING_DOTS), TILING_PANELS);
}

Index chooseTiling(IndexBuilder &b, const Contraction &found, unsigned cursor, Index rows,
                   Index depth, Index alongColumns, Index alongDepth) {
  int64_t width = found.cursors[cursor].innerFacts.getWidth();
  Index hasDots = (alongDepth == width) & (alongColumns != width) & (depth >= shortestDot);
  Index hasStrips = (alongColumns == width) & (alongDepth.abs() >= 2 * FAR_STEP);
  Index ofFewRows =
      hasDots.select(b.index(TILING_DOTS), hasStrips.select(b.index(TILING_STRIPS), TILING_PANELS));
  return (rows <= FEW_ROWS).select(ofFewRows, TILING_PANELS);
}

} // namespace opsmith
