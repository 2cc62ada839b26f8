// Shows, before a call writes anything, that its statements stay inside their tensors.
//
//   scf.if %work {                   scf.if %work { refuse_if %n - 1 + %k >= %m, index "..." }
//     map %y[%i] {            =>     scf.if %work { prepare }
//       load %x[%i + %k]             scf.if %work { map ... }
//
// An index under `else` may be out of range, but must not overflow: its guard compares the true
// value. An index that is just an axis over its whole dimension needs no check. One that is loaded
// is left to `opsmith-form-nests`, since checking it takes a nest.
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"
#include "dialects/analysis/SizeSolver.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_CHECKACCESSES
#include "compiler/Passes.h.inc"

namespace {

class StatementChecker {
public:
  StatementChecker(IndexBuilder &builder, const Statement &statement, ArrayRef<uint64_t> origins,
                   bool notesReach)
      : b(builder), statement(statement), def(statement.getDef()), origins(origins),
        sizes(def.getBody()->getArguments()), notesReach(notesReach) {}

  void emit() {
    if (auto routine = dyn_cast<ExternOp>(statement.getOp()))
      checkRoutine(routine);
    if (llvm::any_of(statement.getScopes(), [&](Operation *scope) { return needsChecks(scope); }))
      forEachRun(b, statement, /*isShared=*/false, [&] { checkScopes(); });
  }

private:
  /// A routine that is skipped gets no arguments, so those need not make sense.
  void checkRoutine(ExternOp routine) {
    Index isCalled = b.boolean(true);
    if (ExprAttr condition = routine.getSkipCondition()) {
      RangeEmitter math(b, sizes);
      isCalled = !math.evaluate(condition);
      math.refuseFaults(def.describe(condition), blame(condition));
    }
    b.when(isCalled, [&] {
      for (PassedAttr passed : routine.getPassed())
        checkPassed(routine, passed);
    });
  }

  /// A routine's sizes must fit its integers, and so must the element count of its scratch.
  void checkPassed(ExternOp routine, PassedAttr passed) {
    RangeEmitter math(b, sizes);
    bool isSize = passed.is(Passing::Size);
    Type type = isSize && passed.getType() ? passed.getType() : routine.getInteger();
    SmallVector<ExprAttr> exprs = routine.getSizes(passed);
    if (exprs.size() > 1)
      exprs.push_back(extentOf(ExprAttr::node(ExprKind::Factors, exprs)));
    for (ExprAttr expr : exprs) {
      Index value = math.evaluate(expr);
      math.refuseFaults(def.describe(expr), blame(expr));
      if (expr.isCondition())
        continue;
      if (!isSize)
        refuseIf(b, value < 0, Refusal::Shape, def.describe(expr) + " must not be negative, got {}",
                 {value}, blame(expr));
      unsigned bits = type.getIntOrFloatBitWidth();
      bool isUnsigned = type.isUnsignedInteger();
      int64_t most = llvm::maxIntN(std::min(64U, bits + isUnsigned));
      refuseIf(b, (value > most) | (value < (isUnsigned ? 0 : -most - 1)), Refusal::Overflow,
               def.describe(expr) + " is {}, which does not fit the " +
                   dtype_info[*dtypeOf(type)].name + " of " + escapeMessage(routine.getSymbol()),
               {value}, blame(expr));
    }
  }

  bool needsChecks(Operation *scope) const {
    return !isa<MapOp>(scope) || !statement.getComputedIndices().empty() ||
           llvm::any_of(statement.getAccesses(), [&](const Access &access) {
             return !llvm::all_of(access.subscripts,
                                  [&](const Subscript &each) { return statement.spans(each); });
           });
  }

  /// An outermost map that has work has iterations.
  void checkScopes() {
    for (Operation *scope : statement.getScopes()) {
      if (!isa<MapOp>(scope))
        checkRanges(scope);
      if (isa<MapOp>(scope) && scope == statement.getOp())
        checkIndices(scope);
      else
        b.when(iterates(b, statement, scope), [&] { checkIndices(scope); });
    }
  }

  bool isDimension(ExprAttr extent) {
    for (ParameterAttr parameter : def.getParameters())
      for (ExprAttr dim : parameter.getDims())
        if (parameter.isTensor() && llvm::is_contained(dim.getFactors(), extent))
          return true;
    return extent.isPack();
  }

  /// `solve` has checked only those ranges that are dimensions.
  void checkRanges(Operation *scope) {
    RangeEmitter math(b, sizes);
    for (unsigned axis : statement.getAxesOf(scope)) {
      ExprAttr extent = statement.getExtent(axis);
      std::string subject = "the range " + def.describe(extent);
      Index value = math.evaluate(extent);
      math.refuseFaults(subject, blame(extent));
      if (!isDimension(extent))
        refuseIf(b, value < 0, Refusal::Shape, subject + " must not be negative, got {}", {value},
                 blame(extent));
    }
  }

  void checkIndices(Operation *scope) {
    RangeEmitter math(b, sizes, &statement);
    bool isInner = scope != statement.getOp();
    if (isInner || !isa<MapOp>(scope)) {
      ExprAttr count = ExprAttr::constant(def.getContext(), 1);
      for (unsigned axis : statement.getAxesIn(scope))
        count = count * extentOf(statement.getExtent(axis));
      math.evaluate(count);
      math.refuseFaults("the number of iterations", blame(count));
    }
    if (notesReach)
      math.startNotingReach();
    if (notesReach && isInner)
      checkKernelLoops(b, statement, llvm::to_vector(statement.getAxesOf(scope)));
    for (const Access &access : statement.getAccesses())
      for (const Subscript &subscript : access.subscripts)
        if (access.op->getParentOp() == scope && !statement.spans(subscript))
          checkSubscript(math, access, subscript);
    for (auto [op, expr] : statement.getComputedIndices()) {
      if (op->getParentOp() != scope)
        continue;
      boundIndicesOf(math, expr);
      math.refuseFaults("an index expression", blame(expr));
    }
  }

  void checkSubscript(RangeEmitter &math, const Access &access, const Subscript &subscript) {
    std::string subject = "the index into dimension " + def.describe(subscript.extent) + " of '" +
                          access.tensor.getName().str() + "'";
    uint64_t blamed = blame(subscript.index) | blame(subscript.extent);
    if (statement.mentionsLoaded(subscript.index)) {
      boundIndicesOf(math, subscript.index);
      return math.refuseFaults(subject, blamed);
    }
    RangeEmitter::Range range = math.bound(subscript.index);
    math.refuseFaults(subject, blamed);
    Index extent = emitSize(b, def, subscript.extent);
    if (access.guarded && notesReach)
      noteReach(b, extent, extent);
    if (access.guarded)
      return;
    refuseIf(b, (range.low < 0) | (range.high >= extent), Refusal::Index,
             subject + " may run from {} to {}, but the size is {}",
             {range.low, range.high, extent}, blamed);
  }

  /// Bounds what the nest will compute, which for a guard is not the comparison as written.
  void boundIndicesOf(RangeEmitter &math, ExprAttr expr) {
    if (expr.is(ExprKind::Operand) && statement.mentionsLoaded(expr) && notesReach)
      noteReach(b, b.index(INT64_MIN), b.index(INT64_MAX));
    if (expr.isIndex() && !statement.mentionsLoaded(expr)) {
      math.bound(expr);
      return;
    }
    if (divides(expr) && !statement.mentionsLoaded(expr[1]))
      math.bound(
          ExprAttr::node(expr.getKind(), {ExprAttr::constant(def.getContext(), 0), expr[1]}));
    if (std::optional<Guard> guard = statement.asGuard(expr))
      for (ExprAttr part : {guard->moving, guard->low, guard->high})
        if (!part.isConstant(INT64_MIN) && !part.isConstant(INT64_MAX))
          math.bound(part);
    for (ExprAttr operand : expr.getOperands())
      boundIndicesOf(math, operand);
  }

  uint64_t blame(ExprAttr expr) const {
    uint64_t blamed = 0;
    for (unsigned position : expr.getPositions())
      if (!statement.findLoaded(position))
        blamed |=
            statement.isAxis(position) ? blame(statement.getExtent(position)) : origins[position];
    return blamed;
  }

  IndexBuilder &b;
  const Statement &statement;
  DefOp def;
  ArrayRef<uint64_t> origins;
  SmallVector<Value> sizes;
  bool notesReach;
};

} // namespace

static void checkAccesses(DefOp def, bool notesReach) {
  std::vector<Statement> statements = statementsOf(def);
  if (statements.empty())
    return;
  SmallVector<uint64_t> origins = traceSizes(def, *orderSizes(def));
  IndexBuilder b(def.getBody()->findAncestorOpInBlock(*statements.front().getOp()));
  Index anyWork = b.boolean(false);
  for (const Statement &statement : statements) {
    b.when(hasWork(b, statement),
           [&] { StatementChecker(b, statement, origins, notesReach).emit(); });
    anyWork = anyWork | hasWork(b, statement);
  }
  b.when(anyWork, [&] { PrepareOp::create(b); });
}

namespace {

struct CheckAccessesPass : impl::CheckAccessesBase<CheckAccessesPass> {
  using CheckAccessesBase::CheckAccessesBase;

  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      checkAccesses(def, notesReach);
  }
};

} // namespace
} // namespace opsmith
