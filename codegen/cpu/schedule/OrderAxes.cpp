// Leaves a nest's loop order to each call.
//
//   nest [pack %b, %h, %w] (       %plan, %steps... = plan [%b, %h, %w] steps [...]
//       %at = %s step [...])  =>   walk %plan { ^(%planes, %rows, %columns, %offset):
//                                    nest [%planes, %rows, %columns] (
//                                        %at = %s + %offset step [%steps...])
//
// Three axes stay in generated code, so that the odometer's cost is spread over a block even when
// rows are short. An inner nest without a pack is left alone: it is entered often, and its axes are
// already in the order that its author chose. So is a nest with few iterations and no pack.
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "dialects/support/IndexBuilder.h"
#include "mlir/Transforms/RegionUtils.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ORDERAXES
#include "codegen/cpu/Passes.h.inc"

/// Plans before the outermost nest around this one that the plan does not depend on.
static PlanOp createPlan(NestOp nest) {
  Operation *place = nest;
  for (auto outer = nest->getParentOfType<NestOp>();
       outer && areValuesDefinedAbove(nest.getExtents(), outer.getRegion()) &&
       areValuesDefinedAbove(nest.getSteps(), outer.getRegion());
       outer = outer->getParentOfType<NestOp>())
    place = outer;
  IndexBuilder b(place);
  return PlanOp::create(b, nest);
}

static void orderAxes(NestOp nest, int64_t number) {
  PlanOp plan = createPlan(nest);
  nameAxes(plan, axisNamesOf(nest));
  IndexBuilder b(nest);
  if (nest->getParentOfType<NestOp>()) {
    tag(plan, Tag::Inner, b.getIndexAttr(number));
    tag(nest, Tag::Inner, b.getIndexAttr(number));
  }
  Value share = b.index(0);
  auto walk = WalkOp::create(b, plan.getPlan(), share, b.index(1));
  Block *body = b.createBlock(&walk.getRegion());
  for (StringRef name : {"planes", "rows", "columns"})
    body->addArgument(b.getIndexType(), named(name, b.getLoc()));
  nest.getExtentsMutable().assign(body->getArguments());
  for (OpOperand &start : nest.getStartsMutable())
    start.set(b(body->addArgument(b.getIndexType(), b.getLoc())) + start.get());
  nest.getStepsMutable().assign(plan.getBlockSteps());
  nest.setOrdered(SmallVector<bool>(BLOCK_RANK, plan.getOrdered()));
  nest->moveBefore(body, body->end());
}

namespace {

struct OrderAxesPass : impl::OrderAxesBase<OrderAxesPass> {
  void runOnOperation() override {
    int64_t count = 0;
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.hasPack() || !(nest.hasFewIterations() || nest->getParentOfType<NestOp>() ||
                              nest->getParentOfType<WalkOp>()))
        orderAxes(nest, count++);
  }
};

} // namespace
} // namespace opsmith
