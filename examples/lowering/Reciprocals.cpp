// A pass plugin: it turns a division by a constant into a multiplication by its reciprocal.
//
//   %c = arith.constant 255.0 : f32             %r = arith.constant 0.00392156886 : f32
//   %y = arith.divf %x, %c : f32          =>    %y = arith.mulf %x, %r : f32
//
// The product may differ from the quotient in its last bit, so Opsmith does not do this itself.
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

static void multiplyByReciprocal(arith::DivFOp division) {
  FloatAttr divisor;
  if (!matchPattern(division.getRhs(), m_Constant(&divisor)))
    return;
  APFloat reciprocal = APFloat::getOne(divisor.getValue().getSemantics()) / divisor.getValue();
  if (!reciprocal.isNormal())
    return;
  OpBuilder builder(division);
  Location location = division.getLoc();
  Value factor =
      arith::ConstantOp::create(builder, location, FloatAttr::get(divisor.getType(), reciprocal));
  Value product = arith::MulFOp::create(builder, location, division.getLhs(), factor);
  division.replaceAllUsesWith(product);
  division.erase();
}

namespace {

struct Reciprocals : PassWrapper<Reciprocals, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Reciprocals)

  StringRef getArgument() const override { return "reciprocals"; }
  void runOnOperation() override { getOperation().walk(multiplyByReciprocal); }
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Reciprocals", "1.0", [] { PassRegistration<Reciprocals>(); }};
}
