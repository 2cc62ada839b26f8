// Leaves to the host what every thread would compute alike.
//
//   nest (%a = %s step [%t], %b = %r step [%t]) {        %d = max %k, 1;  %gap = %r - %s
//     %d = max %k, 1                               =>    nest (%a = %s step [%t]) {
//                                                          %b = %a + %gap
//
// A thread spends a multiply-add for each cursor on each axis, so the loads of a stencil are
// cheaper if they share one cursor. Float ops are not hoisted, since the GPU has instructions for
// halves that the host may lack.
#include "codegen/common/CursorGaps.h"
#include "codegen/gpu/Passes.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_HOISTUNIFORMS
#include "codegen/gpu/Passes.h.inc"

static bool isIntegerArithmetic(Operation *op) {
  auto isInteger = [](Type type) { return type.isIntOrIndex(); };
  return isPure(op) && op->getNumRegions() == 0 && op->getNumResults() == 1 &&
         !isa<gpu::ThreadIdOp>(op) && llvm::all_of(op->getOperandTypes(), isInteger) &&
         isInteger(op->getResultTypes()[0]);
}

static void hoist(NestOp nest) {
  SmallVector<Region *> regions;
  nest.walk([&](Region *region) { regions.push_back(region); });
  moveLoopInvariantCode(
      regions, [&](Value value, Region *) { return !isDefinedIn(nest, value); },
      [](Operation *op, Region *) { return isIntegerArithmetic(op); },
      [&](Operation *op, Region *) { op->moveBefore(nest); });
}

namespace {

struct HoistUniformsPass : impl::HoistUniformsBase<HoistUniformsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest->getParentOfType<NestOp>() || nest.getKernel())
        continue;
      hoist(nest);
      for (const CursorFamily &family : findFamilies(nest, nest.getBody()->getArguments()))
        mergeFamily(nest, family, family.front());
    }
  }
};

} // namespace
} // namespace opsmith
