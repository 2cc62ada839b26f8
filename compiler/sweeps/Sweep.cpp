// Decides what a sweep can compute, and which part each factor and each axis plays in it.
#include "compiler/sweeps/Sweep.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/FindContractions.h"

using namespace mlir;

namespace opsmith {

/// A thread's registers hold this many tiles of scores, and this many sums for each row.
constexpr size_t mostScores = 2, mostMembers = 7;
/// Scores are computed again for each 128 columns, and in each sweep. Beyond these sizes, it is
/// faster to store them.
constexpr int64_t mostColumns = 256, mostDepth = 256;
constexpr int64_t fewestKeys = 8;

/// A known result was stored for each row, so it counts as depending on all the rows' axes.
SetVector<Value> Sweep::sourcesOf(ValueRange values) const {
  SetVector<Value> sources = graph->sourcesOf(values, [&](Value result) {
    return known->contains(result) || graph->isKeyLoop(result.getDefiningOp());
  });
  if (sources.remove_if([&](Value source) { return known->contains(source); }))
    sources.insert_range(axesOf(graph->rows));
  return sources;
}

bool Sweep::dependsOn(ValueRange values, ValueRange axes) const {
  return llvm::any_of(sourcesOf(values),
                      [&](Value source) { return llvm::is_contained(axes, source); });
}

bool Sweep::computes(Value result) const {
  return llvm::any_of(members, [&](const Member &each) { return each.reduction.result == result; });
}

/// Whether the value can be computed now: it uses no result of a loop over the keys that is yet to
/// run.
bool Sweep::isComputable(Value value) const {
  return llvm::none_of(sourcesOf(value),
                       [&](Value source) { return graph->isKeyLoop(source.getDefiningOp()); });
}

bool Sweep::tryToAdd(const KeyReduction &reduction, ValueRange moreAxes) {
  Sweep next = *this;
  llvm::append_range(next.outer, moreAxes);
  next.members.push_back({reduction});
  Type type = reduction.term.getType();
  if (!isa<FloatType>(type) || type != next.sourceType() || next.members.size() > mostMembers ||
      next.outer.size() + summed.size() >= mostAxes || !next.takeApart(next.members.back()) ||
      !next.findScores() || !next.sortAxes())
    return false;
  *this = next;
  return true;
}

//===--- Terms ------------------------------------------------------------===//

bool Sweep::takeApart(Member &member) const {
  Value term = member.reduction.term;
  if (member.reduction.combiner == Combiner::Max) {
    member.weight.list.push_back({term, /*divides=*/false});
    return members.size() == 1 && isComputable(term);
  }
  FactorList factors = splitProduct(term, [&](Value value) { return dependsOn(value, summed); });
  if (isOnline() && !findShift(member, factors))
    return false;
  member.weight.isNegated = factors.isNegated;
  for (const FactorList::Factor &factor : factors.list)
    (isComputable(factor.value) ? member.weight : member.outside).list.push_back(factor);

  Values late = member.outside.getValues();
  if (member.shift)
    late.push_back(member.shift);
  return !dependsOn(late, summed) && llvm::all_of(sourcesOf(late), [&](Value source) {
    return isAxis(source) || (source != member.reduction.result && computes(source));
  });
}

/// Python's `max` passes over NaN, and so takes the maximum of `s if s > -inf else -inf`.
static Value findScoreBehind(Value term) {
  auto select = term.getDefiningOp<SelectOp>();
  auto test = select ? select.getCondition().getDefiningOp<CompareOp>() : CompareOp();
  bool isSo = test && test.getComparison() == Comparison::Gt &&
              test.getLhs() == select.getIfTrue() && test.getRhs() == select.getIfFalse() &&
              isMinusInfinity(test.getRhs());
  return isSo ? select.getIfTrue() : Value();
}

static bool isAtLeast(Value shift, Value peak) {
  auto greater = shift.getDefiningOp<MaxOp>();
  return shift == peak ||
         (greater && (isAtLeast(greater.getLhs(), peak) || isAtLeast(greater.getRhs(), peak)));
}

/// Removes the factor `exp(score - shift)`, where the sweep takes the maximum of `score`. With a
/// shift below that, a score of +inf would give NaN where the source gives infinity.
bool Sweep::findShift(Member &member, FactorList &factors) const {
  Value greatest = members[0].reduction.term;
  for (FactorList::Factor &factor : factors.list) {
    auto power = factor.value.getDefiningOp<ExpOp>();
    auto difference = power ? power->getOperand(0).getDefiningOp<SubOp>() : SubOp();
    if (!difference || factor.divides)
      continue;
    Value score = difference.getLhs();
    if (auto same = score.getDefiningOp<UnrealizedConversionCastOp>())
      score = same.getOperand(0);
    if ((score != greatest && score != findScoreBehind(greatest)) ||
        !isAtLeast(difference.getRhs(), members[0].reduction.result))
      continue;
    member.score = score == greatest ? Value() : score;
    member.shift = difference.getRhs();
    factors.list.erase(&factor);
    return true;
  }
  return false;
}

/// All that a member computes for each key.
Values Sweep::weightsOf(const Member &member) const {
  Values all = member.weight.getValues();
  all.append(member.value.getValues());
  return all;
}

//===--- Scores -----------------------------------------------------------===//

bool Sweep::findScores() {
  Values terms;
  for (const Member &member : members)
    terms.append(weightsOf(member));
  scores.clear();
  for (Value source : sourcesOf(terms)) {
    auto loop = source.getDefiningOp<LoopOp>();
    if (!loop)
      continue;
    Value product = findTerm(source);
    auto isIrregular = [&](Value axis) {
      return rangeOf(axis).isPack() || Variables(graph->rows).isRagged(axis);
    };
    if (!product || loop.getNumResults() != 1 || source.getType() != sourceType() ||
        llvm::any_of(loop.getAxes(), isIrregular) || !llvm::all_of(sourcesOf(product), isAxis))
      return false;
    FactorList factors =
        splitProduct(product, [&](Value value) { return dependsOn(value, loop.getAxes()); });
    Score &score = scores.emplace_back(loop);
    score.outside.isNegated = factors.isNegated;
    for (const FactorList::Factor &factor : factors.list)
      (!dependsOn(factor.value, loop.getAxes()) ? score.outside
       : dependsOn(factor.value, graph->key)    ? score.ofKey
                                                : score.ofRow)
          .list.push_back(factor);
    // The factors are grouped alike in every sweep, so that the score has the same bits.
    if (llvm::is_contained(outer, graph->key))
      std::swap(score.ofRow, score.ofKey);
    if (score.ofRow.list.empty() || !dependsOn(score.ofKey.getValues(), summed) ||
        dependsOn(score.ofRow.getValues(), summed))
      return false;
  }
  return !scores.empty() && scores.size() <= mostScores;
}

//===--- Axes -------------------------------------------------------------===//

/// Finds the sweep's `rows` and `columns`, and returns whether a tiled kernel can run it. In
/// attention, the query `i` is a row, since neither `k` nor `v` depends on it. The channel `c` is a
/// column, since only `v` depends on it.
bool Sweep::sortAxes() {
  Values ofScores = rangeOf(graph->key).isNonEmpty().getLeaves(), ofAll, ofKeys, ofRows;
  for (Member &member : members) {
    llvm::append_range(member.weight.list, std::exchange(member.value.list, {}));
    for (Value factor : member.weight.getValues())
      (llvm::all_of(sourcesOf(factor), isAxis) && member.reduction.combiner == Combiner::Add
           ? ofAll
           : ofScores)
          .push_back(factor);
  }
  columns = llvm::filter_to_vector(outer, [&](Value axis) {
    return !rangeOf(axis).isPack() && !dependsOn(ofScores, axis) && dependsOn(ofAll, axis);
  });
  for (Member &member : members) {
    auto moves = [&](const FactorList::Factor &factor) { return dependsOn(factor.value, columns); };
    member.value.list = llvm::filter_to_vector<2>(member.weight.list, moves);
    llvm::erase_if(member.weight.list, moves);
    ofKeys.append(member.value.getValues());
  }
  for (const Score &score : scores) {
    ofKeys.append(score.ofKey.getValues());
    ofRows.append(score.ofRow.getValues());
  }
  rows = llvm::filter_to_vector(outer, [&](Value axis) {
    return !rangeOf(axis).isPack() && !dependsOn(ofKeys, axis) && dependsOn(ofRows, axis);
  });
  bool hasKeysAsRows = llvm::is_contained(outer, graph->key);
  // Along such an axis of a map, each iteration would compute the same scores again.
  auto repeatsScores = [&](Value axis) {
    return !llvm::is_contained(axesOf(graph->rows), axis) && !llvm::is_contained(columns, axis) &&
           llvm::none_of(scores,
                         [&](Score score) { return dependsOn(score.loop.getResults(), axis); });
  };
  return !rows.empty() && llvm::none_of(outer, repeatsScores) &&
         llvm::none_of(summed, [](Value axis) { return rangeOf(axis).isPack(); }) &&
         llvm::count_if(members, [](const Member &each) { return !each.value.list.empty(); }) <=
             1 &&
         (!graph->isRagged() || (hasKeysAsRows ? rows : summed) == Values{graph->key});
}

Axes Sweep::axesFor(ValueRange axes, AxisKind kind) const {
  return axesWithRange(axes, graph->key, graph->hull, kind);
}

/// The limits on the depth and the columns do not apply to a ragged sweep, since the loops that
/// would run instead could not be tiled.
Expr Sweep::isWorthIt() const {
  Expr condition = graph->hull.getExtent().isAtLeast(fewestKeys);
  Values axes = llvm::to_vector(llvm::concat<const Value>(outer, summed));
  llvm::erase(axes, graph->key);
  bool isLimited = !graph->isRagged() && !columns.empty();
  for (Score score : scores) {
    llvm::append_range(axes, score.loop.getAxes());
    if (isLimited)
      condition = condition & Expr(mostDepth).isAtLeast(countIterations(score.loop.getAxes()));
  }
  if (isLimited)
    condition = condition & Expr(mostColumns).isAtLeast(countIterations(columns));
  return condition & areNonEmpty(axes);
}

} // namespace opsmith
