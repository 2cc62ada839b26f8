// A row starts with several vectors at a time, so that no sum waits for the one before it. Single
// vectors follow, of which the last moves back to end with the row, and drops the lanes that it
// repeats. The lanes are then combined by halves. A row shorter than a vector stays scalar.
//
// The grouping of the terms depends on the row's length, and not on its alignment.
#include "codegen/cpu/vector/VectorFold.h"
#include "codegen/common/Folds.h"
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

void emitVectorFold(NestOp row) {
  IndexBuilder b(row);
  FoldOp fold = takeOf(row).getFold();
  auto lanes = static_cast<int64_t>(*row.getLanes());
  int64_t wide = lanes * vectorsAtOnce(row);
  Index n = b(row.getExtents()[0]), wideEnd = n & -wide;
  auto emitWide = [&] {
    b.loop(b.index(0), wideEnd, b.index(wide),
           [&](Index at) { emitVectorBody(b, row, {.lanes = wide, .first = at}); });
  };
  auto emitAll = [&] {
    TakeOp::create(b, narrowTo(b, fold, foldLike(b, fold, wide, emitWide), lanes));
    b.loop(wideEnd, n, b.index(lanes), [&](Index at) {
      Index first = at.min(n - lanes);
      emitVectorBody(b, row, {.lanes = lanes, .first = first, .repeated = at - first});
    });
  };
  b.when(
      n >= lanes,
      [&] {
        TakeOp::create(b,
                       llvm::map_to_vector(narrowTo(b, fold, foldLike(b, fold, lanes, emitAll), 1),
                                           [&](Value one) -> Value {
                                             return vector::ExtractOp::create(b, one, 0);
                                           }));
      },
      [&] { cast<NestOp>(b.clone(*row)).removeLanesAttr(); });
}

} // namespace opsmith
