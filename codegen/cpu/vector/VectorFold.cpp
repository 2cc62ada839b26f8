// A row starts with several vectors at a time, so that no sum waits for the one before it. Single
// vectors follow. The last of them is masked, or else moves back to end with the row and drops the
// lanes that it repeats. The vectors gather the terms of all the nest's rows, and their lanes are
// then combined by halves. A row that is too short stays scalar: see RowEnds.h.
//
// The grouping of the terms depends on the row's length, and not on its alignment.
#include "codegen/cpu/vector/VectorFold.h"
#include "codegen/common/Folds.h"
#include "codegen/cpu/vector/RowEnds.h"
#include "codegen/cpu/vector/VectorBody.h"
#include "dialects/source/ScalarFunctions.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

/// How many vector accumulators a row uses. An addition takes 3 or 4 cycles and two can start in
/// each, so a short body needs several. A long one hides the latency, and has no spare registers.
static int64_t vectorsAtOnce(NestOp row) {
  size_t ops = 0;
  for (Operation &op : *row.getBody())
    ops += costOf(&op) * takeOf(row).getValues().size();
  return ops <= 12 ? 4 : ops <= 48 ? 2 : 1;
}

/// Combines the two halves of each vector, again and again, until `lanes` are left.
static Values narrowTo(IndexBuilder &b, FoldOp fold, Values vectors, int64_t lanes) {
  for (int64_t half;
       (half = cast<VectorType>(vectors[0].getType()).getNumElements() / 2) >= lanes;) {
    auto halfFrom = [&](int64_t first) {
      return llvm::map_to_vector(vectors, [&](Value whole) -> Value {
        return vector::ShuffleOp::create(b, whole, whole,
                                         llvm::to_vector(llvm::seq(first, first + half)));
      });
    };
    Values low = halfFrom(0);
    vectors = applyCombiner(b, fold, low, halfFrom(half));
  }
  return vectors;
}

void emitVectorFold(NestOp nest, const CpuTarget &target, function_ref<NestOp(NestOp)> isolateRow) {
  IndexBuilder b(nest);
  FoldOp fold = takeOf(nest).getFold();
  auto lanes = static_cast<int64_t>(*nest.getLanes());
  int64_t wide = lanes * vectorsAtOnce(nest);
  std::optional<int64_t> length = getConstantIntValue(nest.getExtents().back());
  while (length && wide > std::max(*length, lanes))
    wide /= 2;
  Index n = b(nest.getExtents().back()), wideEnd = n & -wide;
  // Emits the loops over the rows, around what `fill` emits for one.
  auto inEachRow = [&](function_ref<void(IndexBuilder &, NestOp)> fill) {
    NestOp row = isolateRow(cast<NestOp>(b.clone(*nest)));
    IndexBuilder inside(row);
    fill(inside, row);
    row.erase();
  };
  auto emitWide = [&](IndexBuilder &at, NestOp row) {
    auto emitOne = [&](Index first) { emitVectorBody(at, row, {.lanes = wide, .first = first}); };
    length == wide ? emitOne(at.index(0)) : at.loop(at.index(0), wideEnd, at.index(wide), emitOne);
  };
  bool isMasked = chooseRowEnd(nest, target) == RowEnd::Masked;
  auto emitRest = [&](IndexBuilder &at, NestOp row) {
    at.loop(wideEnd, n, at.index(lanes), [&](Index next) {
      if (isMasked) {
        emitVectorBody(at, row,
                       {.lanes = lanes, .first = next, .count = (at(n) - next).min(lanes)});
        return;
      }
      Index first = next.min(at(n) - lanes);
      emitVectorBody(at, row, {.lanes = lanes, .first = first, .repeated = next - first});
    });
  };
  auto emitAll = [&] {
    b.when(wideEnd > 0, [&] {
      TakeOp::create(
          b, narrowTo(b, fold, foldLike(b, fold, wide, [&] { inEachRow(emitWide); }), lanes));
    });
    b.when(wideEnd < n, [&] { inEachRow(emitRest); });
  };
  b.when(
      n >= shortestVectorRow(nest, target),
      [&] {
        TakeOp::create(b,
                       llvm::map_to_vector(narrowTo(b, fold, foldLike(b, fold, lanes, emitAll), 1),
                                           [&](Value one) -> Value {
                                             return vector::ExtractOp::create(b, one, 0);
                                           }));
      },
      [&] { cast<NestOp>(b.clone(*nest)).removeLanesAttr(); });
}

} // namespace opsmith
