// Puts each statement under the condition that it has work.
//
//   map %out[%b, %i] {...}   =>   scf.if %batch > 0 and %n > 0 { map %out[%b, %i] {...} }
//
// "Return if an input is empty" would be wrong: padding an empty tensor writes the padding, and a
// scatter over nothing still initializes its target. So only outputs count. All conditions are
// computed first, so that later passes can put a statement's checks under them too.
#include "compiler/transforms/ExprEmitter.h"
#include "compiler/transforms/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ZEROSIZEPATHS
#include "compiler/transforms/Passes.h.inc"

static Index hasElements(IndexBuilder &b, DefOp def, ParameterAttr tensor) {
  Index all = b.boolean(true);
  if (tensor.getLength())
    all = emitSize(b, def, tensor.getLength()) > 0;
  for (ExprAttr dim : tensor.getDims()) {
    // An `each` size is 0 in every item only if its sum is. An `each` pack is left to the runs.
    if (dim == def.getEachDim(tensor) && !dim.isPack())
      dim = ExprAttr::operand(def.getContext(), *def.findSum(dim.getPosition()));
    if (dim != def.getEachDim(tensor))
      for (ExprAttr factor : dim.getFactors())
        all = all & (emitSize(b, def, factor) > 0);
  }
  return all;
}

static void deriveZeroSizePaths(DefOp def) {
  IndexBuilder top(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  SmallVector<std::pair<Operation *, Value>> conditions;
  for (const Statement &statement : statementsOf(def)) {
    // The outputs of a map share their axes, so the first speaks for all.
    conditions.emplace_back(statement.getOp(), hasElements(top, def, statement.getOutputs()[0]));
  }
  for (auto [statement, condition] : conditions) {
    IndexBuilder b(statement);
    b.when(condition, [&] { statement->moveBefore(b.getBlock(), b.getInsertionPoint()); });
  }
}

namespace {

struct ZeroSizePathsPass : impl::ZeroSizePathsBase<ZeroSizePathsPass> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<DefOp>(), deriveZeroSizePaths);
  }
};

} // namespace
} // namespace opsmith
