// Checks, before the call writes anything, that loaded indices are in range and that loaded
// divisors are positive.
//
//   map %out[%i, %j] {                     loop sequential(%i < %k) {
//     %id = load %ids[%i]                    %id = get %ids[%i]
//     %row = cast %id to index       =>      %row = cast %id to index
//     load %table[%row, %j]                  fail_if not within(%row, 0, %n - 1), index "..."
//
// A check runs only the ops that its index depends on, over only the axes that those use.
#include "compiler/loops/LoadedIndices.h"
#include "compiler/entry/Entry.h"

using namespace mlir;

namespace opsmith {
namespace {

/// A loaded index that the statement relies on. Without an access, it is a divisor.
struct Trusted {
  Operation *user;
  const Access *access;
  Subscript subscript;
};

} // namespace

/// They are in the order of the ops, since a check runs the loads that its own index comes from.
static SmallVector<Trusted, 1> findTrusted(const Statement &statement) {
  SmallVector<Trusted, 1> all;
  SmallVector<ComputedIndex> divisors = statement.getLoadedDivisors();
  statement.getOp()->walk([&](Operation *op) {
    for (const auto &[user, divisor] : divisors)
      if (user == op)
        all.push_back({op, nullptr, Subscript{divisor, {}, 0, {}}});
    for (const Access &access : statement.getAccessesOf(op))
      for (const Subscript &subscript : access.subscripts)
        if (!access.guarded && statement.getVariables().hasLoaded(subscript.index))
          all.push_back({op, &access, subscript});
  });
  return all;
}

static Values findUsedAxes(const Trusted &trusted, const SetVector<Operation *> &sources) {
  llvm::SmallDenseSet<Value> used(llvm::from_range, trusted.subscript.index.getLeaves());
  for (Operation *source : sources)
    used.insert_range(source->getOperands());
  return llvm::filter_to_vector(axesAround(trusted.user->getParentOp()),
                                [&](Value axis) { return used.contains(axis); });
}

/// The last load that the index comes from, if the runtime can name an element of its tensor.
static const Access *findOrigin(const Statement &statement, const SetVector<Operation *> &sources) {
  for (const Access &load : llvm::reverse(statement.getAccesses())) {
    ParameterAttr tensor = load.tensor;
    if (sources.contains(load.op))
      return tensor.getLength() || tensor.getNumberType() || load.guarded ||
                     tensor.getStretches() ||
                     statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument())
                 ? nullptr
                 : &load;
  }
  return nullptr;
}

static void emitFailure(IndexBuilder &b, StatementLowering &lowering, DefOp def, Trusted trusted,
                        const Access *origin) {
  Subscript &subscript = trusted.subscript;
  subscript.index = lowering.translate(subscript.index);
  Values shown{valueOf(b, subscript.index)}, shownInSummary;
  std::string message = "a divisor is {}, and must be positive";
  std::string summary = "a divisor is not positive";
  if (trusted.access) {
    std::string subject = "the index into dimension " + describe(def, subscript.extent) + " of '" +
                          trusted.access->tensor.getName().str() + "'";
    message = subject + " is {}, but the size is {}";
    summary = subject + " is out of range for a size of {}";
    shown.push_back(shownInSummary.emplace_back(valueOf(b, subscript.extent)));
  }
  if (origin) {
    message += "; it comes from '{@}'";
    summary += "; it comes from '" + origin->tensor.getName().str() + "'";
    shown.append({b.index(def.getParameterNumber(origin->tensor)), lowering.locate(*origin)});
  }
  FailIfOp::create(b, trusted.access ? !isInside(b, subscript) : b(shown[0]) < 1,
                   trusted.access ? Refusal::Index : Refusal::Value, message, shown, summary,
                   shownInSummary);
}

static void emitCheck(IndexBuilder &b, StatementLowering lowering, const Statement &statement,
                      const Trusted &trusted) {
  SetVector<Operation *> sources = statement.getSources(trusted.subscript.index);
  lowering.loopOver(findUsedAxes(trusted, sources), AxisKind::Sequential, [&] {
    statement.getBody()->walk([&](Operation *op) {
      if (sources.contains(op))
        lowering.lower(*op);
    });
    emitFailure(b, lowering, statement.getDef(), trusted, findOrigin(statement, sources));
  });
}

void checkLoadedIndices(IndexBuilder &b, const Statement &statement, const IRMapping &views) {
  SmallVector<Trusted, 1> all = findTrusted(statement);
  if (all.empty())
    return;
  b.when(hasWork(b, statement.getOp()), [&] {
    forEachRun(b, statement, /*isShared=*/false, [&](RunsOp runs) {
      for (const Trusted &trusted : all)
        b.when(emitExpr(b, areNonEmpty(axesAround(trusted.user->getParentOp()))),
               [&] { emitCheck(b, {b, statement, views, runs}, statement, trusted); });
    });
  });
}

} // namespace opsmith
