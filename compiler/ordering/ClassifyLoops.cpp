// Tells a parallel loop, a reduction, a scatter and an ordered loop apart. Every `for` of an op in
// Python arrives as a `loop`, so this is where such an op gets its threads and vectors.
//
//   loop (%i < %m) {                          map %y[%i] {
//     %total = 0                                yield sum(%x[%i, %j] for %j < %n)
//     loop (%j < %n) {                =>      }
//       %total += %x[%i, %j]
//     }
//     %y[%i] = %total
//
// Loops are taken from the innermost outwards. A loop can give up its order only if both hold:
//
// - Each value that it carries is a chain, into which it only combines terms. See Chains.cpp.
// - For each tensor that it writes, either no two iterations meet, by the rule that the verifier
//   applies to a `for`, or they only add to it, or all that the loop does is one write.
//
// Any other loop stays as it is. Afterwards, nested loops of one kind are merged, and a `for` that
// writes all of its outputs becomes a map. So later passes see what a formula would have given.
#include "compiler/ordering/ClassifyLoops.h"
#include "compiler/Passes.h"
#include "compiler/frontend/ZeroFill.h"
#include "compiler/ordering/Steps.h"
#include "compiler/rewriting/Maps.h"
#include "dialects/formulas/Sinking.h"
#include "dialects/source/Limits.h"
#include "dialects/source/Races.h"
#include "dialects/source/StatementRules.h"

using namespace mlir;

namespace opsmith::ordering {

static std::string listNames(ArrayRef<std::string> names) {
  SmallVector<std::string> distinct(names);
  distinct.erase(llvm::unique(distinct), distinct.end());
  return "'" + llvm::join(distinct, "', '") + "'";
}

static std::string explainRace(const Race &race) {
  std::string tensor = listNames(nameOf(race.write->value));
  return race.other && !race.other->writes
             ? "an iteration may read an element of " + tensor + " that another one writes"
             : "two iterations may write the same element of " + tensor;
}

/// For each tensor at which iterations may meet, a sentence that says how.
static llvm::MapVector<Value, std::string> findRaces(IterateOp loop) {
  Statement statement(loop);
  llvm::MapVector<Value, SmallVector<const Access *>> byTensor;
  for (const Access &access : statement.getAccesses())
    if (!isDefinedIn(loop, access.value))
      byTensor[access.value].push_back(&access);
  llvm::MapVector<Value, std::string> races;
  for (const auto &[tensor, accesses] : byTensor)
    if (std::optional<Race> race = findRaceAt(loop, accesses))
      races[tensor] = explainRace(*race);
  return races;
}

/// Rewrites one loop, and returns what `opsmith explain` says of it. That is empty for a `while`
/// that stands for an `if`.
static std::string classify(IterateOp loop) {
  if (containsOp<CallOp>(loop))
    return "in order, since it calls an op";
  simplify(loop);
  loop = promoteElements(loop);
  if (isBranch(loop)) {
    openBranch(loop);
    return "";
  }
  if (loop.getCondition()) {
    simplifyExits(loop);
    return "in order, until its condition fails";
  }
  privatizeTemps(loop);
  if (formSearch(loop))
    return "a reduction, which finds an extreme and its place";

  SmallVector<std::optional<Chain>, 1> chains;
  SmallVector<std::string> reduced, shared;
  for (auto [number, carried] : llvm::enumerate(loop.getCarried())) {
    chains.push_back(Chain::find(carried, loop.getBody()->back().getOpOperand(number)));
    if (chains.back())
      reduced.push_back(nameOf(carried));
    else if (!carried.use_empty() || !loop.getResult(number).use_empty())
      return "in order, since " + listNames(nameOf(carried)) +
             " passes from one iteration to the next, and is more than a sum or an extreme";
  }
  llvm::MapVector<Value, std::string> races = findRaces(loop);
  if (ScatterOp scatter = races.empty() ? ScatterOp() : formScatter(loop)) {
    std::string target = listNames(nameOf(scatter.getTarget()));
    return (gatherInstead(scatter) ? "a reduction into " : "a scatter into ") + target;
  }
  SmallVector<Update, 1> updates;
  for (const auto &[tensor, reason] : races) {
    std::optional<SmallVector<Update, 1>> additions = findAdditions(loop, tensor);
    if (!additions)
      return "in order, since " + reason;
    updates.append(*additions);
  }
  if (!reduced.empty() && hasWrite(loop) &&
      (!findTermShape(loop) ||
       loop->getParentOfType<DefOp>().getTemps().size() + reduced.size() >= mostTemps / 2))
    return "in order, since it writes elements, and the sizes do not bound the terms of " +
           listNames(reduced);

  llvm::for_each(updates, makeScatter);
  Effects effects(loop);
  for (const auto &[tensor, kind] : effects.kinds)
    if (kind == Effects::Adds)
      shared.push_back(nameOf(tensor));
  auto [parallel, reduce] = splitOffReductions(loop, chains);
  SmallVector<std::string> kinds;
  if (parallel) {
    markMade(parallel);
    kinds.push_back(shared.empty() ? "parallel"
                                   : "parallel, with a scatter into " + listNames(shared));
  }
  if (reduce) {
    markMade(reduce);
    kinds.push_back("a reduction of " + listNames(reduced));
  }
  return llvm::join(kinds, ", and ");
}

/// A loop in the op's own body stands in a `for ()`. Threads divide only outermost statements, so
/// those that the loop has become move out of it.
static bool openOnce(ForOp once) {
  Block &body = *once.getBody();
  auto isStatement = [](Operation &op) { return isa<ForOp, MapOp, ScatterOp>(op); };
  if (!axesOf(once).empty() || llvm::none_of(body, isStatement) ||
      llvm::any_of(body, llvm::IsaPred<CallOp, CheckOp, PrintOp>))
    return false;
  SourceBuilder(once).take(body);
  once.erase();
  return true;
}

/// The outermost statements that hold a loop, or what has become of one. A statement with a `print`
/// stays as it is written, so that its lines come in the order that its author expects.
static SmallVector<Operation *> findStatements(DefOp def) {
  return llvm::filter_to_vector<6>(llvm::make_pointer_range(*def.getBody()), [](Operation *op) {
    return !containsOp<PrintOp>(op) && anyOp(op, [](Operation *inner) {
      return isa<IterateOp>(inner) || inner->hasAttr(madeAttr);
    });
  });
}

static void classifyIn(Operation *statement, LoopVerdicts &verdicts) {
  // The verdicts are listed in the source's order.
  statement->walk<WalkOrder::PreOrder>([&](IterateOp loop) { verdicts[loop.getLoc()]; });
  llvm::for_each(collect<IterateOp>(statement), openMaps);
  // Subscripts stay as written if a scatter has a `from`, since its bare axes decide which slice it
  // initializes.
  if (llvm::none_of(collect<ScatterOp>(statement), std::mem_fn(&ScatterOp::getInitialAttr))) {
    alignRanges(statement);
    splitSubscripts(statement);
  }
  simplify(statement);
  for (IterateOp loop : collect<IterateOp>(statement)) {
    Location location = loop.getLoc();
    std::string subject =
        loop.getCondition()
            ? "the 'while'"
            : "the loop over " + listNames(llvm::map_to_vector(loop.getAxes(), nameOf));
    if (std::string verdict = classify(loop); !verdict.empty())
      verdicts[location] = (subject + " is " + Twine(verdict)).str();
  }
  simplify(statement);
}

static void reshape(Operation *statement, LoopVerdicts &verdicts) {
  simplify(statement);
  mergeNests(statement);
  for (IterateOp loop : collect<IterateOp>(statement)) {
    Location location = loop.getLoc();
    if (!axesAround(loop->getParentOp()).empty())
      continue;
    if (SmallVector<std::string> axes = hoistParallelAxes(loop); !axes.empty())
      verdicts[location] += ". It runs inside the parallel " + listNames(axes);
  }
  llvm::for_each(collect<IterateOp>(statement), carryNeighbours);
  for (ForOp scope : collect<ForOp>(statement)) {
    if (!scope->hasAttr(madeAttr))
      continue;
    auto stores = llvm::to_vector(scope.getBody()->getOps<StoreOp>());
    llvm::for_each(llvm::reverse(stores), sinkStore);
    if (isMap(scope))
      makeMap(scope);
  }
}

static LogicalResult classifyAll(DefOp def, LoopVerdicts &verdicts) {
  if (def.hasLoops() || (findStatements(def).empty() && !containsOp<PrintOp>(def)))
    return success();
  dropInitialZeros(def);
  for (Operation *statement : findStatements(def))
    classifyIn(statement, verdicts);
  dropInitialZeros(def);
  bool hasOpened = false;
  for (Operation *statement : findStatements(def)) {
    reshape(statement, verdicts);
    if (auto once = dyn_cast<ForOp>(statement))
      hasOpened |= openOnce(once);
  }
  def.walk([](Operation *op) { op->removeDiscardableAttr(madeAttr); });
  eraseDead(def);
  verdicts.remove_if([](const auto &entry) { return entry.second.empty(); });
  if (hasOpened && failed(formulas::sinkScalars(def, {})))
    return failure();
  return success(llvm::all_of(
      statementsOf(def), [](const Statement &each) { return succeeded(verifyMapRules(each)); }));
}

} // namespace opsmith::ordering

namespace opsmith {
#define GEN_PASS_DEF_CLASSIFYLOOPS
#include "compiler/Passes.h.inc"

LogicalResult classifyLoops(DefOp def, LoopVerdicts &verdicts) {
  return ordering::classifyAll(def, verdicts);
}

LogicalResult liftStatements(DefOp def, ArrayRef<ForOp> scopes) {
  return llvm::count_if(scopes, ordering::openOnce) ? formulas::sinkScalars(def, {}) : success();
}

namespace {

struct ClassifyLoopsPass : impl::ClassifyLoopsBase<ClassifyLoopsPass> {
  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>()) {
      LoopVerdicts verdicts;
      if (failed(classifyLoops(def, verdicts)))
        return signalPassFailure();
      fillWithZeros(def);
      for (const auto &[location, verdict] : verdicts)
        emitRemark(location) << verdict;
    }
  }
};

} // namespace
} // namespace opsmith
