#include "compiler/explain/Nests.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Passes.h"
#include "codegen/cpu/schedule/Variants.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::explaining {

/// Counts the arithmetic and the accesses of a block, but not those of the nests in it.
static void countWork(Block &block, Loop &loop) {
  for (Operation &op : block) {
    if (auto take = dyn_cast<TakeOp>(op)) {
      countWork(take.getFold().getCombine().front(), loop);
    } else if (std::optional<ElementAccess> access = ElementAccess::of(&op)) {
      if (StringAttr tensor = findTag(op.getLoc(), Tag::Tensor))
        (isa<ReadOp>(op) ? loop.reads : loop.writes)[tensor.str()] +=
            static_cast<double>(access->bytes());
    } else if (isa<DeferredOp>(op)) {
      loop.operations.add(op.getResult(0).getType(), costOf(&op));
    } else if (op.getNumResults() == 1 && !isIndex(op.getResult(0)) &&
               !isa<CastOpInterface, arith::ConstantOp, arith::SelectOp>(op) &&
               isa<arith::ArithDialect, math::MathDialect>(op.getDialect())) {
      loop.operations.add(op.getResult(0).getType(), isa<math::FmaOp>(op) ? 2 : 1);
    }
  }
}

void describe(NestOp nest, Loop &loop) {
  loop.axes = axisNamesOf(nest);
  if (auto plan = findTag<IntegerAttr>(nest.getLoc(), Tag::Inner))
    loop.innerPlan = plan.getInt();
  loop.isInnermost = nest.isInnermost();
  loop.isOrdered = nest.getRank() && nest.getOrdered().back();
  loop.role = nest.getRole();
  loop.lanes = static_cast<int64_t>(nest.getLanes().value_or(1));
  if (StringAttr reason = findTag(nest.getLoc(), Tag::WhyScalar))
    loop.whyScalar = reason.str();
  if (auto variants = findTag<ArrayAttr>(nest.getLoc(), Tag::Variants))
    for (VariantAttr variant : variants.getAsRange<VariantAttr>())
      if (variant.getSteps().size() == nest.getNumCursors())
        loop.variants.push_back(variant.getSteps());
  countWork(*nest.getBody(), loop);
  for (auto [cursor, width] : llvm::zip(nest.getBody()->getArguments(), nest.getWidths()))
    loop.cursors.push_back({width ? tensorOf(cursor).str() : "", width});
}

} // namespace opsmith::explaining
