// Checks, before the call writes anything, the indices that are loaded, under a condition or in a
// ragged range. It also checks that loaded divisors are positive.
//
//   map %out[%i, %j] {                     loop sequential(%i < %k) {
//     %id = load %ids[%i]                    %id = get %ids[%i]
//     %row = cast %id to index       =>      %row = cast %id to index
//     load %table[%row, %j]                  fail_if not within(%row, 0, %n - 1), index "..."
//
// A check runs only the ops that its index depends on, over only the axes that those use. Three
// things keep it short:
//
// - `%x[%p]` for `%first <= %p < %last` is checked at the two ends of that range alone.
// - `%x[%i - 1]` under `%i > 0` reads no data, and its bounds given that condition show that it is
//   in range. The loop runs only in a call for which those bounds do not.
// - The same goes for a loaded index that is clamped, or is a byte into 256 elements.
//
// A condition or a range that is late, and so not known yet, is taken to let the access happen.
#include "compiler/loops/IndexChecks.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Hulls.h"
#include "compiler/loops/StatementLowering.h"
#include "dialects/analysis/Bounds.h"
#include "dialects/analysis/LateValues.h"

using namespace mlir;

namespace opsmith {
namespace {

/// An index that the statement relies on. Without an extent, it is a divisor.
struct Trusted {
  Operation *user;
  const Access *access; ///< Null for a divisor that is in no subscript.
  Subscript subscript;
};

class Check {
public:
  Check(IndexBuilder &builder, const Statement &statement, const LateValues &late,
        const Trusted &trusted);
  void emit(StatementLowering &lowering);

private:
  void use(const Expr &expr);
  Index mayEscape();
  Index mayLoadedEscape();
  void emitLoops(StatementLowering &lowering, ArrayRef<Value> axes, bool isRoot);
  Expr emitIndex(StatementLowering &lowering);
  void emitFailure(StatementLowering &lowering);
  const Access *findOrigin() const;

  IndexBuilder &b;
  const Statement &statement;
  Variables variables;
  Trusted trusted;
  Exprs conditions;     ///< The index counts only where all of these hold.
  Values looped;        ///< The axes to loop over, outermost first.
  Value atEnds;         ///< The axis whose two ends are enough, or null.
  DenseSet<Value> used; ///< What the conditions and the index's loaded parts depend on.
};

} // namespace

Check::Check(IndexBuilder &builder, const Statement &statement, const LateValues &late,
             const Trusted &trusted)
    : b(builder), statement(statement), variables(statement.getVariables()), trusted(trusted) {
  if (trusted.access)
    conditions = conditionsOf(*trusted.access);
  llvm::erase_if(conditions, [&](const Expr &each) { return late.occurIn(each); });
  llvm::for_each(conditions, [&](const Expr &each) { use(each); });
  const Expr &index = trusted.subscript.index;
  Values leaves = index.getLeaves();
  for (Value leaf : leaves)
    if (!isAxis(leaf))
      use(Expr(leaf));

  bool isLinear = trusted.subscript.extent && variables.linearize(index);
  Values around = axesAround(trusted.user->getParentOp());
  for (Value axis : llvm::reverse(around)) {
    bool isInIndex = llvm::is_contained(leaves, axis);
    bool isRagged = variables.isRagged(axis) && !late.occurIn(Expr(axis));
    if (isRagged)
      use(rangeOf(axis).isNonEmpty());
    if (isRagged && isInIndex && isLinear && !used.contains(axis) && !atEnds)
      atEnds = axis;
    if (axis != atEnds && (isInIndex || used.contains(axis)))
      looped.insert(looped.begin(), axis);
    else if (isRagged)
      conditions.push_back(rangeOf(axis).isNonEmpty());
  }
}

void Check::use(const Expr &expr) {
  used.insert_range(expr.getLeaves());
  for (Operation *source : statement.getSources(expr))
    used.insert_range(source->getOperands());
}

/// For a comparison of indices, an expression that is not negative wherever it holds, or null.
static Expr slackOf(const Expr &condition) {
  if (condition.getKind() < ExprKind::Eq || condition.getKind() > ExprKind::Ge)
    return {};
  bool isLess = condition.is(ExprKind::Lt) || condition.is(ExprKind::Le);
  bool isStrict = condition.is(ExprKind::Lt) || condition.is(ExprKind::Gt);
  return condition[isLess] - condition[!isLess] - int{isStrict};
}

/// Emits the test for whether the sizes leave room for the index to be out of range, so that the
/// loop must run. Under `%i > 0`, the slack is `%i - 1`. Since `slack >= 0`, the index lies between
/// `index - slack` and `index + slack`, and for the index `%i - 1` the first of those is 0.
Index Check::mayEscape() {
  const Subscript &subscript = trusted.subscript;
  if (!subscript.extent)
    return b.boolean(true);
  if (variables.hasLoaded(subscript.index))
    return mayLoadedEscape();
  Exprs slacks = llvm::map_to_vector<4>(conditions, slackOf);
  for (Value axis : subscript.index.getLeaves())
    if (isAxis(axis) && variables.isRagged(axis))
      slacks.append({Expr(axis) - rangeOf(axis).low, rangeOf(axis).high - 1 - Expr(axis)});
  Bounds bounds(b, statement.getOp());
  auto [low, high] = bounds.bound(subscript.index);
  for (const Expr &slack : slacks)
    if (slack && !variables.hasLoaded(slack)) {
      Index least = bounds.bound(subscript.index - slack).low;
      Index greatest = bounds.bound(subscript.index + slack).high;
      Index overflows = bounds.takeFaults();
      low = overflows.select(low, low.max(least));
      high = overflows.select(high, high.min(greatest));
    }
  return (low < 0) | (high >= emitExpr(b, subscript.extent));
}

Index Check::mayLoadedEscape() {
  Hull hull = hullOf(trusted.subscript.index, variables);
  if (!hull.low || !hull.high)
    return b.boolean(true);
  Bounds bounds(b);
  Index escapes = bounds.evaluate(hull.low) < 0;
  escapes = escapes | (bounds.evaluate(hull.high) >= emitExpr(b, trusted.subscript.extent));
  return escapes | bounds.takeFaults();
}

void Check::emit(StatementLowering &lowering) {
  b.when(emitExpr(b, variables.mayIterate(axesAround(trusted.user->getParentOp()))),
         [&] { b.when(mayEscape(), [&] { emitLoops(lowering, looped, /*isRoot=*/true); }); });
}

/// A ragged axis starts a new loop, and is never one of the outermost.
void Check::emitLoops(StatementLowering &lowering, ArrayRef<Value> axes, bool isRoot) {
  if (!isRoot && axes.empty())
    return emitFailure(lowering);
  if (!isRoot)
    lowering.lowerSources(rangeOf(axes[0]).isNonEmpty());
  size_t count = !isRoot;
  while (count < axes.size() && !variables.isRagged(axes[count]))
    ++count;
  lowering.loopOver(axes.take_front(count), AxisKind::Sequential,
                    [&] { emitLoops(lowering, axes.drop_front(count), /*isRoot=*/false); });
}

/// Of the two ends of a range, it takes the first if that is out of range, and else the last.
Expr Check::emitIndex(StatementLowering &lowering) {
  Subscript subscript = trusted.subscript;
  lowering.lowerSources(subscript.index);
  if (!atEnds)
    return lowering.translate(subscript.index);
  auto at = [&](const Expr &end) {
    return lowering.translate(trusted.subscript.index.substitute(
        [&](Value leaf) { return leaf == atEnds ? end : Expr(); }));
  };
  subscript.index = at(rangeOf(atEnds).low);
  Value last = valueOf(b, at(rangeOf(atEnds).high - 1)), first = valueOf(b, subscript.index);
  return Expr(Value(isInside(b, subscript).select(last, first)));
}

/// The last load that the index comes from, if the runtime can name an element of its tensor.
const Access *Check::findOrigin() const {
  SetVector<Operation *> sources = statement.getSources(trusted.subscript.index);
  for (const Access &load : llvm::reverse(statement.getAccesses())) {
    ParameterAttr tensor = load.tensor;
    if (sources.contains(load.op))
      return tensor.getLength() || tensor.getNumberType() || load.guarded || load.condition ||
                     tensor.getStretches() ||
                     statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument())
                 ? nullptr
                 : &load;
  }
  return nullptr;
}

void Check::emitFailure(StatementLowering &lowering) {
  Values holds;
  for (const Expr &condition : conditions) {
    lowering.lowerSources(condition);
    holds.push_back(valueOf(b, lowering.translate(condition)));
  }
  Subscript subscript = trusted.subscript;
  subscript.index = emitIndex(lowering);
  DefOp def = statement.getDef();
  Values shown{valueOf(b, subscript.index)}, shownInSummary;
  std::string message = "a divisor is {}, and must be positive";
  std::string summary = "a divisor is not positive";
  if (subscript.extent) {
    std::string subject = "the index into dimension " + describe(def, subscript.extent) + " of '" +
                          trusted.access->tensor.getName().str() + "'";
    message = subject + " is {}, but the size is {}";
    summary = subject + " is out of range for a size of {}";
    shown.push_back(shownInSummary.emplace_back(valueOf(b, subscript.extent)));
  }
  if (const Access *origin = findOrigin()) {
    message += "; it comes from '{@}'";
    summary += "; it comes from '" + origin->tensor.getName().str() + "'";
    shown.append({b.index(def.getParameterNumber(origin->tensor)), lowering.locate(*origin)});
  }
  Index fails = subscript.extent ? !isInside(b, subscript) : b(shown[0]) < 1;
  for (Value each : holds)
    fails = fails & each;
  FailIfOp::create(b, fails, subscript.extent ? Refusal::Index : Refusal::Value,
                   message + citeLine(trusted.user), shown, summary + citeLine(trusted.user),
                   shownInSummary);
}

/// The indices and divisors that need a check, in the order of their ops. So in `x[a[b[i]]]`, the
/// index into `a` is checked before the check of `x` reads `a`.
static SmallVector<Trusted, 1> findTrusted(const Statement &statement) {
  SmallVector<Trusted, 1> all;
  SmallVector<ComputedIndex> divisors = statement.getLoadedDivisors();
  statement.getOp()->walk([&](Operation *op) {
    ArrayRef<Access> accesses = statement.getAccessesOf(op);
    for (const auto &[user, divisor] : divisors)
      if (user == op)
        all.push_back({op, accesses.empty() ? nullptr : accesses.data(), {divisor, {}, 0, {}}});
    for (const Access &access : accesses)
      for (const Subscript &subscript : access.subscripts)
        if (needsCheckingLoop(statement, access, subscript))
          all.push_back({op, &access, subscript});
  });
  return all;
}

void checkIndices(IndexBuilder &b, const Statement &statement, const IRMapping &views) {
  SmallVector<Trusted, 1> all = findTrusted(statement);
  if (all.empty())
    return;
  LateValues late(statement);
  b.when(hasWork(b, statement.getOp()), [&] {
    forEachRun(b, statement, /*isShared=*/false, [&](RunsOp runs) {
      for (const Trusted &trusted : all) {
        StatementLowering lowering(b, statement, views, runs, LoweringFor::IndexCheck);
        Check(b, statement, late, trusted).emit(lowering);
      }
    });
  });
}

} // namespace opsmith
