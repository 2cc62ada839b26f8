// Emits a sweep as a reduction that holds a `contract` for each score, and a `sweep` op that names
// its parts for the back end. Halves are reduced as f32.
#include "compiler/loops/Copying.h"
#include "compiler/loops/Masks.h"
#include "compiler/sweeps/Sweep.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

static Value number(IndexBuilder &b, Type type, double value) {
  return ConstantOp::create(b, type, b.getF64FloatAttr(value));
}

static Value expOfDifference(IndexBuilder &b, Value x, Value y) {
  return ExpOp::create(b, SubOp::create(b, x, y));
}

/// Multiplies `first`, which may be null, by the factors.
Value Sweep::emitProduct(IndexBuilder &b, Value first, const FactorList &factors, Type type,
                         IRMapping &copies) const {
  for (const FactorList::Factor &factor : factors.list) {
    Value own = castIfNeeded(b, copySlice(b, factor.value, graph->rows, copies)[0], type);
    if (factor.divides)
      first = DivOp::create(b, first ? first : number(b, type, 1), own);
    else
      first = first ? MulOp::create(b, first, own) : own;
  }
  first = first ? first : number(b, type, 1);
  return factors.isNegated ? NegOp::create(b, first) : first;
}

void Sweep::emitScores(IndexBuilder &b, IRMapping &copies) const {
  Type type = sourceType();
  for (Score score : scores) {
    Value dot = buildContract(b, axesLike(score.loop.getAxes()), type, [&](ValueRange depth) {
      IRMapping inside = copies;
      inside.map(score.loop.getAxes(), depth);
      return Values{emitProduct(b, {}, score.ofRow, type, inside),
                    emitProduct(b, {}, score.ofKey, type, inside)};
    });
    copies.map(score.loop.getResult(0), emitProduct(b, dot, score.outside, type, copies));
  }
}

/// Emits the body of the reduction, and returns what it yields.
Values Sweep::emitTerms(IndexBuilder &b, IRMapping &copies, ArrayRef<const Member *> order) const {
  Type type = isHalf(sourceType()) ? b.getF32Type() : sourceType();
  emitScores(b, copies);
  Values terms, range;
  Value value;
  for (const Member *member : order) {
    Value first;
    if (member->score) {
      Value score = castIfNeeded(b, copySlice(b, member->score, graph->rows, copies)[0], type);
      Value isNan = IsNanOp::create(b, b.getI1Type(), score);
      first = SelectOp::create(b, isNan, score, number(b, type, 1));
    }
    terms.push_back(emitProduct(b, first, member->weight, type, copies));
    if (!member->value.list.empty())
      value = emitProduct(b, {}, member->value, type, copies);
  }
  Value inside;
  if (graph->isRagged()) {
    AxisRange own = copyRange(b, graph->key, graph->rows, copies);
    for (const Expr &end : {own.low, own.high})
      range.push_back(valueOf(b, end - graph->hull.low));
    inside = valueOf(b, isInRange(Expr(copies.lookup(graph->key)), own));
  }
  auto groups = llvm::map_to_vector(outer, [&](Value axis) -> int32_t {
    if (llvm::is_contained(rows, axis))
      return GROUP_ROWS;
    return llvm::is_contained(columns, axis) ? GROUP_COLUMNS : GROUP_BATCH;
  });
  SweepOp::create(b, terms, value, range, groups, isOnline(),
                  inside && llvm::is_contained(outer, graph->key),
                  isHalf(sourceType()) ? TypeAttr::get(sourceType()) : TypeAttr());

  if (value)
    terms.back() = MulOp::create(b, terms.back(), value);
  for (auto [term, member] : llvm::zip(terms, order))
    if (inside)
      term = SelectOp::create(b, inside, term, emitIdentity(b, member->reduction.combiner, type));
  return terms;
}

/// Makes the combiner online: it multiplies each side's sums by `exp(its peak - the greater peak)`.
/// The greater peak is clamped to the lowest finite float, since `-inf - -inf` would give NaN.
static void rescaleInCombiner(LoopOp loop) {
  Block &block = loop.getCombine().front();
  IndexBuilder b(block.front().getNextNode());
  Value peak = block.front().getResult(0);
  Type type = peak.getType();
  double lowest =
      type.isF32() ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest();
  Value shift = MaxOp::create(b, peak, number(b, type, lowest));
  unsigned count = loop.getNumResults();
  for (unsigned first : {0U, count}) {
    Value shrinking = expOfDifference(b, block.getArgument(first), shift);
    for (Value sum : block.getArguments().slice(first + 1, count - 1)) {
      auto scaled = MulOp::create(b, sum, shrinking);
      sum.replaceAllUsesExcept(scaled, scaled);
    }
  }
}

/// Turns the reduction's `raw` result into the member's: multiplies it by `exp(peak - shift)`, as
/// Sweep.h shows, and by the factors `outside`. Where every score is -inf, it gives NaN as the
/// source does.
Value Sweep::emitResult(IndexBuilder &b, const Member &member, Value raw, Value peak,
                        IRMapping &copies) const {
  Type type = raw.getType();
  Value result = raw;
  if (member.shift) {
    Value shift = castIfNeeded(b, copySlice(b, member.shift, graph->rows, copies)[0], type);
    result = MulOp::create(b, result, expOfDifference(b, peak, shift));
  }
  result = emitProduct(b, result, member.outside, type, copies);
  if (result != raw && graph->isRagged()) {
    Value hasTerms = valueOf(b, copyRange(b, graph->key, graph->rows, copies).isNonEmpty());
    result = SelectOp::create(b, hasTerms, result, number(b, type, 0));
  }
  // Unlike a `cast`, this does not round.
  return type == sourceType()
             ? result
             : UnrealizedConversionCastOp::create(b, sourceType(), result).getResult(0);
}

Values Sweep::emit(IndexBuilder &b, IRMapping &copies,
                   function_ref<void(IRMapping &)> readKnown) const {
  auto order = llvm::to_vector(llvm::make_pointer_range(members));
  // The sum of values goes last.
  if (auto *valued =
          llvm::find_if(order, [](const Member *each) { return !each->value.list.empty(); });
      valued != order.end())
    std::swap(*valued, order.back());
  auto combiners =
      llvm::map_to_vector(order, [](const Member *each) { return each->reduction.combiner; });
  SmallVector<Type> types(members.size(), isHalf(sourceType()) ? b.getF32Type() : sourceType());
  LoopOp loop =
      buildReduction(b, axesFor(summed, AxisKind::Reduce), combiners, types, [&](ValueRange own) {
        IRMapping inside = copies;
        inside.map(summed, own);
        readKnown(inside);
        return emitTerms(b, inside, order);
      });
  if (isOnline())
    rescaleInCombiner(loop);
  if (graph->isRagged())
    maskUnsureReads(loop);
  return llvm::map_to_vector(members, [&](const Member &member) {
    Value raw = loop.getResult(llvm::find(order, &member) - order.begin());
    Value result = emitResult(b, member, raw, loop.getResult(0), copies);
    if (member.reduction.result)
      copies.map(member.reduction.result, result);
    return result;
  });
}

} // namespace opsmith
