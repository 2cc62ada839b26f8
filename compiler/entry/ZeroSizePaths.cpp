// Puts each statement under the condition that it has work.
//
//   map %out[%b, %i] {...}   =>   scf.if %batch > 0 and %n > 0 { map %out[%b, %i] {...} }
//
// "Return if an input is empty" would be wrong: padding an empty tensor writes the padding, and a
// scatter over nothing still initializes its target. So only outputs count, and a temp only if
// a statement that has work goes on to use it, or its routine may fail. A `for` must
// iterate too, which for one that only checks is enough. All conditions are computed first, so that
// later passes can put a statement's checks under them too.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ZEROSIZEPATHS
#include "compiler/Passes.h.inc"

static Index hasElements(IndexBuilder &b, DefOp def, ParameterAttr tensor) {
  Index all = b.boolean(true);
  if (tensor.getLength())
    all = emitExpr(b, fromSignature(def, tensor.getLength())) > 0;
  for (ExprAttr dim : tensor.getDims()) {
    // An `each` size is 0 in every item only if its sum is. An `each` pack is left to the runs.
    if (dim == def.getEachDim(tensor) && !dim.isPack())
      dim = ExprAttr::operand(def.getContext(), *def.findSum(dim.getPosition()));
    if (dim != def.getEachDim(tensor))
      for (ExprAttr factor : dim.getFactors())
        all = all & (emitExpr(b, fromSignature(def, factor)) > 0);
  }
  return all;
}

static void explain(const Statement &statement) {
  SmallVector<std::string> reasons;
  for (ParameterAttr output :
       llvm::SetVector<ParameterAttr>(llvm::from_range, statement.getOutputs()))
    reasons.push_back("'" + output.getName().str() + "' is empty" +
                      (output.isTemp() && !statement.mayFail() ? " or unused" : ""));
  std::string text =
      "skipped if " + (reasons.empty() ? "a range is empty" : llvm::join(reasons, " and "));
  if (auto routine = dyn_cast<ExternOp>(statement.getOp()); routine && routine.getSkip())
    text += ". The routine is not called if " +
            describe(statement.getDef(), {*routine.getSkip(), routine.getIndices()});
  if (!collect<ReduceOp>(statement.getOp()).empty())
    text += ". A reduction over nothing gives its identity";
  remarkOnVersion(statement.getOp(), "zero size", text);
}

static void deriveZeroSizePaths(DefOp def) {
  IndexBuilder top(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  SmallVector<std::pair<Operation *, Value>> conditions;
  DenseMap<ParameterAttr, Value> isUsed;
  Value no = top.boolean(false);
  std::vector<Statement> statements = statementsOf(def);
  for (const Statement &statement : llvm::reverse(statements)) {
    Index work =
        top.boolean(statement.getOutputs().empty() || containsOp<PrintOp>(statement.getOp()));
    for (ParameterAttr output : statement.getOutputs())
      work = work | (hasElements(top, def, output) &
                     (output.isTemp() && !statement.mayFail() ? isUsed.lookup_or(output, no)
                                                              : top.boolean(true)));
    if (isa<ForOp>(statement.getOp()))
      work = work & emitExpr(top, areNonEmpty(statement.getAxes()));
    for (const Access &access : statement.getAccesses())
      if (access.tensor.is(ParameterKind::Temp))
        isUsed[access.tensor] = work | isUsed.lookup_or(access.tensor, no);
    explain(statement);
    conditions.emplace_back(statement.getOp(), work);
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
