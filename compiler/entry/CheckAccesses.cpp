// Shows, before a call writes anything, that its statements stay inside their tensors.
//
//   scf.if %work {                   scf.if %work { refuse_if %n - 1 + %k >= %m, index "..." }
//     map %y[%i] {            =>     scf.if %work { prepare }
//       load %x[%i + %k]             scf.if %work { map ... }
//
// An index under `else` may be out of range, but must not overflow: its guard compares the true
// value. An index that is just an axis over its whole dimension needs no check. One that is loaded,
// is under a condition or is in a ragged range is left to `opsmith-form-loops`, since checking it
// exactly takes a loop.
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "dialects/analysis/LateValues.h"
#include "dialects/analysis/SizeSolver.h"
#include <unordered_set>

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_CHECKACCESSES
#include "compiler/Passes.h.inc"

namespace {

class StatementChecker {
public:
  StatementChecker(IndexBuilder &builder, const Statement &statement, ArrayRef<uint64_t> origins)
      : b(builder), statement(statement), def(statement.getDef()), origins(origins) {}

  void emit() {
    if (auto routine = dyn_cast<ExternOp>(statement.getOp()))
      checkRoutine(routine);
    if (llvm::any_of(statement.getScopes(), [&](Operation *scope) { return needsChecks(scope); }))
      forEachRun(b, statement, /*isShared=*/false, [&](RunsOp) { checkScopes(); });
  }

private:
  /// Checks an `extern`'s arguments, unless its `skip` condition holds. The routine is then not
  /// called, so they need not be valid.
  void checkRoutine(ExternOp routine) {
    Index isCalled = b.boolean(true);
    if (routine.getSkip()) {
      Expr condition(*routine.getSkip(), routine.getIndices());
      Bounds math(b);
      isCalled = !math.evaluate(condition);
      math.refuseFaults(describe(def, condition), blame(condition));
    }
    b.when(isCalled, [&] {
      for (PassedAttr passed : routine.getPassed())
        checkPassed(routine, passed);
    });
  }

  /// A routine's sizes must fit its integers, and so must the element count of its scratch.
  void checkPassed(ExternOp routine, PassedAttr passed) {
    Bounds math(b);
    bool isSize = passed.is(Passing::Size);
    Type type = isSize && passed.getType() ? passed.getType() : routine.getInteger();
    Exprs exprs = exprsOf(passed.getExprList(), routine.getIndices());
    if (exprs.size() > 1)
      exprs.push_back(extentOf(Expr::node(ExprKind::Factors, exprs)));
    for (const Expr &expr : exprs) {
      Index value = math.evaluate(expr);
      math.refuseFaults(describe(def, expr), blame(expr));
      if (expr.isCondition())
        continue;
      if (!isSize)
        refuseIf(b, value < 0, Refusal::Shape,
                 describe(def, expr) + " must not be negative, got {}", {value}, blame(expr));
      unsigned bits = type.getIntOrFloatBitWidth();
      bool isUnsigned = type.isUnsignedInteger();
      int64_t most = llvm::maxIntN(std::min(64U, bits + isUnsigned));
      refuseIf(b, (value > most) | (value < (isUnsigned ? 0 : -most - 1)), Refusal::Overflow,
               describe(def, expr) + " is {}, which does not fit the " +
                   dtype_info[*dtypeOf(type)].name + " of " + escapeMessage(routine.getSymbol()),
               {value}, blame(expr));
    }
  }

  bool needsChecks(Operation *scope) const {
    return !isa<MapOp>(scope) || !computed.empty() ||
           llvm::any_of(statement.getAccesses(), [&](const Access &access) {
             return !llvm::all_of(access.subscripts,
                                  [&](const Subscript &each) { return each.spans(); });
           });
  }

  /// Checks each scope's indices, in the calls in which its ranges are not empty. An outermost map
  /// needs no such test: it has work only if it has iterations.
  void checkScopes() {
    for (Operation *scope : statement.getScopes()) {
      if (!isa<MapOp>(scope))
        checkRanges(scope);
      if (isa<MapOp>(scope) && scope == statement.getOp())
        checkIndices(scope);
      else
        b.when(emitExpr(b, variables.mayIterate(axesAround(scope))), [&] { checkIndices(scope); });
    }
  }

  /// A range that ends before it starts is empty. But an `index` parameter that is a whole range by
  /// itself is a count, and a negative one is the caller's mistake.
  void checkRanges(Operation *scope) {
    Bounds math(b);
    for (Value axis : axesOf(scope)) {
      if (variables.isRagged(axis))
        continue;
      Expr extent = rangeOf(axis).getExtent();
      std::string subject = "the range " + describe(def, extent);
      Index value = math.evaluate(extent);
      math.refuseFaults(subject, blame(extent));
      if (extent.is(ExprKind::Operand) && !isDimension(def, extent))
        refuseIf(b, value < 0, Refusal::Shape, subject + " must not be negative, got {}", {value},
                 blame(extent));
    }
  }

  void checkIndices(Operation *scope) {
    Bounds math(b, statement.getOp());
    if (scope != statement.getOp() || !isa<MapOp>(scope)) {
      Expr count = countIterations(llvm::filter_to_vector(
          axesAround(scope), [&](Value axis) { return !variables.hasLoaded(Expr(axis)); }));
      math.bound(count);
      math.refuseFaults("the number of iterations", blame(count));
    }
    for (const Access &access : statement.getAccesses())
      for (const Subscript &subscript : access.subscripts)
        if (access.op->getParentOp() == scope && !subscript.spans() && !subscript.extent.isPack())
          checkSubscript(math, access, subscript);
    std::unordered_set<Expr, ExprHash> seen;
    for (const auto &[op, expr] : computed) {
      if (op->getParentOp() != scope || !seen.insert(expr).second)
        continue;
      math.boundParts(expr);
      math.refuseFaults("an index expression", blame(expr));
    }
  }

  void checkSubscript(Bounds &math, const Access &access, const Subscript &subscript) {
    std::string subject = "the index into dimension " + describe(def, subscript.extent) + " of '" +
                          access.tensor.getName().str() + "'";
    uint64_t blamed = blame(subscript.index) | blame(subscript.extent);
    if (access.guarded || needsCheckingLoop(statement, access, subscript)) {
      math.boundParts(subscript.index);
      return math.refuseFaults(subject, blamed);
    }
    auto [low, high] = math.bound(subscript.index);
    math.refuseFaults(subject, blamed);
    Index extent = emitExpr(b, subscript.extent);
    refuseIf(b, (low < 0) | (high >= extent), Refusal::Index,
             subject + " may run from {} to {}, but the size is {}" + citeLine(access.op),
             {low, high, extent}, blamed);
  }

  /// The parameters that the expression's sizes come from, and the ranges of its axes.
  uint64_t blame(const Expr &expr) const {
    uint64_t blamed = 0;
    llvm::SmallSetVector<Value, 8> leaves(llvm::from_range, expr.getLeaves());
    for (size_t next = 0; next < leaves.size(); ++next)
      if (Value leaf = leaves[next]; isAxis(leaf))
        leaves.insert_range(rangeOf(leaf).isNonEmpty().getLeaves());
      else if (!variables.contains(leaf))
        blamed |= origins[cast<BlockArgument>(leaf).getArgNumber()];
    return blamed;
  }

  IndexBuilder &b;
  const Statement &statement;
  DefOp def;
  ArrayRef<uint64_t> origins;
  Variables variables = statement.getVariables();
  SmallVector<ComputedIndex> computed = statement.getComputedIndices();
};

} // namespace

static void checkAccesses(DefOp def) {
  std::vector<Statement> statements = statementsOf(def);
  if (statements.empty())
    return;
  SmallVector<uint64_t> origins = traceSizes(def, *orderSizes(def));
  IndexBuilder b(def.getBody()->findAncestorOpInBlock(*statements.front().getOp()));
  Index anyWork = b.boolean(false);
  for (const Statement &statement : statements) {
    b.when(hasWork(b, statement.getOp()), [&] { StatementChecker(b, statement, origins).emit(); });
    anyWork = anyWork | hasWork(b, statement.getOp());
  }
  b.when(anyWork, [&] { PrepareOp::create(b); });
}

namespace {

struct CheckAccessesPass : impl::CheckAccessesBase<CheckAccessesPass> {
  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      checkAccesses(def);
  }
};

} // namespace
} // namespace opsmith
