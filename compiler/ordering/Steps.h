// The steps of `classifyLoops`, by file. Each rewrites a def into one that gives the same results,
// but for the grouping of sums and for how often a half is rounded. A load whose value is never
// used may disappear, and with it the check of its index.
#ifndef OPSMITH_COMPILER_ORDERING_STEPS_H
#define OPSMITH_COMPILER_ORDERING_STEPS_H

#include "codegen/common/Passes.h"
#include "compiler/rewriting/Effects.h"
#include "compiler/rewriting/SourceBuilder.h"
#include "dialects/analysis/Inequalities.h"
#include "dialects/analysis/Statement.h"

namespace opsmith::ordering {

using namespace rewriting;

inline mlir::Block &bodyOf(mlir::Operation *scope) { return scope->getRegion(0).front(); }
/// Marks the scopes that the steps have made. Those that the author wrote keep their form.
constexpr llvm::StringLiteral madeAttr = "opsmith.made";
inline void markMade(mlir::Operation *scope) {
  scope->setDiscardableAttr(madeAttr, mlir::UnitAttr::get(scope->getContext()));
}

// Conditions.cpp
/// Whether one of the `alternatives` holds wherever the `premise` does. A null condition is true.
bool implies(mlir::Value premise, llvm::ArrayRef<mlir::Value> alternatives);

/// Whether the two conditions never hold together.
bool excludes(mlir::Value first, mlir::Value second);

// Ranges.cpp
/// Shifts and splits the loops' axes, so that one which covers a dimension starts at 0.
void alignRanges(mlir::Operation *statement);
/// Gives a subscript into a dimension such as `(%groups, %c)` an index for each factor.
void splitSubscripts(mlir::Operation *statement);

// Simplify.cpp
/// Computes each value once, and forwards what a store writes to the loads of the same element.
void simplify(mlir::Operation *scope);
/// Erases the values in the scope that nothing uses, and the statements that write nothing.
void eraseDead(mlir::Operation *scope);

// Promotion.cpp
/// Carries the elements that stay at one place. Returns the loop, or the one that has replaced it.
IterateOp promoteElements(IterateOp loop);
/// Carries an element that one iteration writes and the next one reads. It may replace the loop.
void carryNeighbours(IterateOp loop);
/// Adds carried values to a loop. `compute` gets them, and returns those of the next iteration.
IterateOp carryAlso(IterateOp loop, mlir::ValueRange inits,
                    llvm::function_ref<Values(IterateOp, mlir::ValueRange)> compute);

// Exits.cpp
/// Moves out of a `while` the choices that matter only in its last iteration.
void simplifyExits(IterateOp loop);

// Temps.cpp
/// Moves into the loop the temps that each iteration overwrites before it reads them.
void privatizeTemps(IterateOp loop);
/// Erases the writes of zeros that a result or a temp starts with, which would keep loops from
/// merging, and the loads of those zeros. `fillWithZeros` puts back the writes that are needed.
void dropInitialZeros(DefOp def);

// Branches.cpp
/// Whether the loop is a `while` that runs at most once, which is how the reader writes a loop
/// under an `if`.
bool isBranch(IterateOp loop);
/// Replaces such a `while` by its body, with masked accesses. It does nothing if that could run a
/// long loop that the `while` would have skipped.
void openBranch(IterateOp branch);

// Chains.cpp
/// Arithmetic that only combines terms into one value: `end = start + a - b`.
class Chain {
public:
  /// Finds the chain from `start` to `end`, which are in one block. There is none if any other op
  /// uses a partial result.
  static std::optional<Chain> find(mlir::Value start, mlir::OpOperand &end);

  Combiner getCombiner() const { return combiner.value_or(Combiner::Add); }
  /// Makes the chain start from the combiner's identity, so that `end` is its terms alone.
  void cutStart();

private:
  /// `term if term > value and filters else value`
  struct Choice {
    CompareOp test;
    Values filters = {};
    SelectOp select = {};
    Combiner combiner = Combiner::Max;
  };

  bool follow(mlir::Value first, mlir::OpOperand &last);
  bool admit(mlir::OpOperand &use);
  bool admitChoice(SelectOp select, Choice choice);
  bool combinesBy(std::optional<Combiner> step);

  mlir::Value start;
  std::optional<Combiner> combiner;
  llvm::DenseSet<mlir::Value> partials;
  /// The conditions that compare a partial result with a term.
  llvm::DenseMap<mlir::Value, Choice> tests;
  llvm::SmallVector<Choice, 1> choices;
};
/// The term, or the identity of `min` or `max` where it is NaN.
mlir::Value withoutNan(SourceBuilder &builder, Combiner combiner, mlir::Value term);

// Reductions.cpp
/// The dimensions of a temp that could hold a term for each iteration, if the sizes bound them.
std::optional<Exprs> findTermShape(IterateOp loop);
/// Replaces the loop by a `for`, which is null if it writes nothing, and by a reduction of the
/// chains that it carries. A value that nothing uses has no chain.
std::pair<ForOp, ReduceOp> splitOffReductions(IterateOp loop,
                                              llvm::MutableArrayRef<std::optional<Chain>> chains);

// Searches.cpp
/// Replaces a loop that finds an extreme and its place.
bool formSearch(IterateOp loop);

// Scatters.cpp
/// `tensor[...] = tensor[...] + term`, or the same with another combiner.
struct Update {
  LoadOp load;
  StoreOp store;
  Chain chain;
};
/// The loop's updates of a tensor, if it uses it in no other way than to add to it.
std::optional<llvm::SmallVector<Update, 1>> findAdditions(IterateOp loop, mlir::Value tensor);
/// Replaces the update by a scatter of one iteration.
ScatterOp makeScatter(Update &update);
/// Replaces nested loops whose only effect is one write by a scatter. Returns null, and changes
/// nothing, if it cannot.
ScatterOp formScatter(mlir::Operation *outermost);
/// Replaces a scatter whose subscripts are just axes by a `for` in which each element reduces.
bool gatherInstead(ScatterOp scatter);

// Nests.cpp
/// The only op with a region in the scope's body, if it comes last and only scalar ops come before
/// it. Otherwise it returns null.
mlir::Operation *findOnlyChild(mlir::Operation *scope);
/// Expands the maps in the loop's body, since the other steps know only `for` and `store`.
void openMaps(IterateOp loop);
/// Merges each `for` or reduction that the steps have made with its only child of the same kind.
void mergeNests(mlir::Operation *statement);
/// Moves the axes along which the loop is parallel into a `for` around it, and returns their names.
llvm::SmallVector<std::string> hoistParallelAxes(IterateOp loop);

} // namespace opsmith::ordering

#endif // OPSMITH_COMPILER_ORDERING_STEPS_H
