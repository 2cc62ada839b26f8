// Dispatches over the variants of a nest.
//
//   nest [%n] (%a = .. step [%s], %b = .. step [%t])      if %s == 4 and %t == 0
//     {variants = [[4, 0]], lanes = 16}             =>      nest [%n] (.. [4], .. [0]) {lanes = 16}
//                                                         else
//                                                           nest [%n] (.. [%s], .. [%t])
//
// Variants are a list and not a product: the first that matches runs.
#include "codegen/cpu/Passes.h"
#include "dialects/support/IndexBuilder.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPECIALIZE
#include "codegen/cpu/Passes.h.inc"

/// Puts a clone for the variant before the nest, and moves the nest to where the clone is not run.
static void peelVariant(NestOp nest, ArrayRef<int64_t> steps) {
  IndexBuilder b(nest);
  unsigned last = nest.getRank() - 1;
  b.when(
      matchesVariant(b, nest, steps),
      [&] {
        auto clone = cast<NestOp>(b.clone(*nest));
        IndexBuilder before(clone);
        for (auto [cursor, step] : llvm::enumerate(steps))
          if (step != anyStep)
            clone.setStep(cursor, last, before.index(step));
      },
      [&] { nest->moveBefore(b.getBlock(), b.getInsertionPoint()); });
}

static LogicalResult specialize(NestOp nest) {
  if (nest.hasPack() || nest.getRank() == 0)
    return nest.emitError() << "only a nest with an axis and no pack can be specialized";
  auto variants = cast<ArrayAttr>(nest.removeVariantsAttr());
  for (auto steps : variants.getAsRange<DenseI64ArrayAttr>())
    peelVariant(nest, steps.asArrayRef());
  nest.removeLanesAttr();
  return success();
}

namespace {

struct SpecializePass : impl::SpecializeBase<SpecializePass> {
  void runOnOperation() override {
    SmallVector<NestOp> nests;
    getOperation().walk([&](NestOp nest) {
      if (nest.getVariants())
        nests.push_back(nest);
    });
    for (NestOp nest : nests)
      if (failed(specialize(nest)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
