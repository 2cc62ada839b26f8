// Turns the statements of each instance into loops over views.
//
//   map %y[%i] {                         loop parallel(%i < %n) {
//     %v = load %x[%i - 1] else 0          %inside = within %i - 1, 0 to %m - 1
//     yield %v                     =>      %v = get %x[%i - 1] if %inside
//   }                                      set %y[%i], %v
//
// A `for` is a parallel loop around those of its statements, a `reduce` a loop over `reduce` axes,
// an `iterate` a sequential loop, and a `scatter` one that ends in an `update`. A statement over
// lists goes into `runs`. Before all statements come the loops of IndexChecks.cpp.
//
// The loops are as written. Later passes fuse, tile and reorder them.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/IndexChecks.h"
#include "compiler/loops/StatementLowering.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FORMLOOPS
#include "compiler/Passes.h.inc"

static IRMapping createViews(DefOp def) {
  IRMapping views;
  OpBuilder top = OpBuilder::atBlockBegin(def.getBody());
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.isTensor()) {
      Value tensor = def.getBody()->getArgument(parameter.getArgument());
      views.map(tensor, ViewOp::create(
                            top, named(parameter.getName().getValue() + "_view", tensor.getLoc()),
                            top.getType<ViewType>(parameter.getElementType()), tensor,
                            /*tabled=*/parameter.getLength() != nullptr)
                            .getResult());
    }
  for (TempOp temp : def.getBody()->getOps<TempOp>()) {
    IndexBuilder b(temp);
    views.map(temp.getResult(), lowerTemp(b, temp));
  }
  return views;
}

/// An `extern` stays, with views as its tensors. The rank of each one's items is written out, since
/// its default comes from the signature.
static void passViews(ExternOp routine, const IRMapping &views) {
  Builder b(routine);
  routine.setPassedListAttr(b.getArrayAttr(llvm::map_to_vector(
      routine.getPassedList().getAsRange<PassedAttr>(), [&](PassedAttr passed) -> Attribute {
        return b.getAttr<PassedAttr>(
            passed.getPassing(), passed.getValue(),
            passed.isTensor() ? static_cast<int>(itemRank(routine, passed)) : passed.getNumber(),
            passed.getSkipped(), passed.getExprList(), passed.getType(), passed.getLiteral());
      })));
  for (OpOperand &operand : routine.getValuesMutable())
    operand.set(views.lookupOrDefault(operand.get()));
}

static LogicalResult formLoops(DefOp def, bool forGpu) {
  if (!def.getVariables().empty())
    return def.emitError() << "run opsmith-instantiate first";
  if (!collect<CallOp>(def).empty())
    return def.emitError() << "run opsmith-inline first";
  if (def.hasLoops())
    return def.emitError() << "opsmith-form-loops has already run";
  std::vector<Statement> statements = statementsOf(def);
  Operation *prologueEnd = findPrologueEnd(def);
  if (!prologueEnd && !statements.empty())
    return def.emitError() << "run opsmith-check-accesses first";

  IRMapping views = createViews(def);
  for (const Statement &statement : llvm::reverse(statements)) {
    IndexBuilder b(statement.getOp());
    b.setInsertionPointAfter(prologueEnd);
    checkIndices(b, statement, views);
  }
  for (const Statement &statement : statements) {
    if (auto routine = dyn_cast<ExternOp>(statement.getOp())) {
      passViews(routine, views);
      continue;
    }
    IndexBuilder b(statement.getOp());
    forEachRun(b, statement, /*isShared=*/true, [&](RunsOp runs) {
      StatementLowering(b, statement, views, runs, forGpu ? LoweringFor::Gpu : LoweringFor::Cpu)
          .lowerStatement();
    });
    statement.getOp()->erase();
  }
  def.walk([](TempOp temp) { temp.erase(); });
  for (LoopOp root : rootsIn(def))
    eraseUnused(root);
  return success();
}

namespace {

struct FormLoopsPass : impl::FormLoopsBase<FormLoopsPass> {
  using FormLoopsBase::FormLoopsBase;

  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      if (failed(formLoops(def, forGpu)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
