#include "codegen/cpu/lockstep/LockstepPrefetch.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

/// This many rows of a few lines each are about all the misses that a core can have in flight.
constexpr int64_t rowsAhead = 8;

/// Whether the read is safe in an iteration past the end of its loop. In a range from data it is,
/// since a guard that moves with the loop masks it.
static bool isGuarded(ReadOp read, NestOp inner, NestOp nest) {
  auto guard = read.getMask() ? read.getMask().getDefiningOp<WithinOp>() : WithinOp();
  auto isLoaded = [](Value value) { return value.getDefiningOp<ReadOp>(); };
  return guard && !LaneAnalysis(inner).isUniform(guard.getValue()) &&
         llvm::any_of(sourcesOf(nest, inner.getExtents()[0]), isLoaded);
}

void prefetchLoadedRows(NestOp nest) {
  LaneAnalysis lanes(nest);
  for (ReadOp read : collect<ReadOp>(nest)) {
    auto inner = cast<NestOp>(read->getParentOp());
    if (inner == nest || inner.getRank() != 1 || !inner.isInnermost() ||
        lanes.elementStep(read.getOffset(), read.getResultTypes()) != 1)
      continue;
    SmallVector<ReadOp> indices;
    for (Value source : sourcesOf(inner, read.getOffset()))
      if (auto index = source.getDefiningOp<ReadOp>(); index && isDefinedIn(inner, source))
        indices.push_back(index);
    if (indices.size() != 1 || !isGuarded(indices[0], inner, nest))
      continue;
    IndexBuilder b(read);
    Slicer later(b, inner, [&](Value value) -> Value {
      auto cursor = dyn_cast<BlockArgument>(value);
      return cursor ? b(inner.getSteps(cursor.getArgNumber())[0]) * rowsAhead + cursor : Value();
    });
    read.getAheadMutable().assign(b(later.copy(read.getOffset())) - read.getOffset());
  }
}

/// The row's cursor that an offset follows, but for what inner loops and borders add to it.
static BlockArgument findRowCursor(NestOp row, Value offset) {
  while (isDefinedIn(row, offset)) {
    if (auto sum = offset.getDefiningOp<arith::AddIOp>()) {
      offset = sum.getLhs();
      continue;
    }
    auto cursor = dyn_cast<BlockArgument>(offset);
    auto owner = cursor ? dyn_cast<NestOp>(cursor.getOwner()->getParentOp()) : NestOp();
    if (!owner || owner == row)
      return owner ? cursor : BlockArgument();
    offset = owner.getStarts()[cursor.getArgNumber()];
  }
  return {};
}

void prefetchAlongRow(IndexBuilder &b, NestOp row, Index first) {
  DenseSet<Value> bases;
  for (Operation *op : collect<Operation *>(row)) {
    std::optional<ElementAccess> access = ElementAccess::of(op);
    BlockArgument cursor = access ? findRowCursor(row, access->offset) : BlockArgument();
    auto read = dyn_cast<ReadOp>(op);
    if (!cursor || isDefinedIn(row, access->base) || (read && read.getAhead()))
      continue;
    Value step = row.getSteps(cursor.getArgNumber())[0];
    if (getConstantIntValue(step).value_or(access->bytes()) < access->bytes() ||
        !bases.insert(access->base).second)
      continue;
    Index at = first * step + row.getStarts()[cursor.getArgNumber()];
    auto bytes = static_cast<int64_t>(row.getLanes().value_or(0)) *
                 std::min(getConstantIntValue(step).value_or(access->bytes()), 2 * access->bytes());
    for (int64_t line = 0; line < bytes; line += lineBytes)
      prefetch(b, addBytes(b, access->base, at + (PREFETCH_BYTES / 2 + line)));
  }
}

} // namespace opsmith
