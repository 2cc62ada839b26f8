// Brings the active part of a def into the few forms that Reverse.cpp knows:
//
// - a `for` or a loop over ranges, around loads and stores
// - a reduction by `add`, or by `min` or `max` of terms that come out the same each time
// - a scatter by `add`
// - a `map` that only scans a temp by `add`
//
// Any other combiner becomes a loop that carries its total:
//
//   %p = reduce mul over (%i < %n) { yield %v }   =>   %p = iterate (%i < %n) from (%t = 1) {
//                                                        yield %t * %v
//
// The gradient of that product multiplies the terms before each one by those after it. It divides
// by nothing, so it is right at zeros, and so are its own derivatives.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"
#include "compiler/loops/Scans.h"
#include "compiler/rewriting/Maps.h"
#include "dialects/source/Numbers.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::gradients {

static ValueRange termsOf(Operation *scope) { return terminatorOf(scope)->getOperands(); }

//===--- Simple rewrites --------------------------------------------------===//

/// `for (%h) { for (%i) {...} }` becomes `for (%h, %i) {...}`.
static void mergeWithInner(ForOp outer) {
  auto inner = llvm::hasSingleElement(*outer.getBody()) ? dyn_cast<ForOp>(outer.getBody()->front())
                                                        : ForOp();
  if (!inner ||
      llvm::any_of(axesOf(inner), [&](Value axis) { return Variables(outer).isRagged(axis); }))
    return;
  SourceBuilder b(outer);
  b.forEach(rangesOf(axesAround(inner, outer)), [&](ValueRange axes) {
    b.take(outer, axes.take_front(axesOf(outer).size()));
    b.take(inner, axes.take_back(axesOf(inner).size()));
    inner.erase();
  });
  outer.erase();
}

/// The reader writes a loop under an `if` as a `while` that runs at most once. This turns that into
/// a loop over a range of 0 or 1 iterations. Any other `while` is refused.
static LogicalResult boundWhile(Derivation &derivation, IterateOp loop) {
  if (!isZero(termsOf(loop).back()))
    return derivation.refuse(loop.getLoc(),
                             "has a 'while' that computes with the values in question");
  SourceBuilder b(loop);
  Expr count(b.convert(b.convert(loop.getCondition(), b.getI64Type()), b.getIndexType()));
  IterateOp once = b.iterate(Range{AxisRange::upTo(count.min(1)), named("once", loop.getLoc())},
                             loop.getInits(), [&](ValueRange, ValueRange carried) {
                               replaceEach(loop.getCarried(), carried);
                               b.take(*loop.getBody());
                               return Values(termsOf(loop).drop_back());
                             });
  loop->replaceAllUsesWith(once);
  loop.erase();
  return success();
}

//===--- Scatters ---------------------------------------------------------===//

/// Writes a scatter's `from` to the slice that the axes around it pick.
static void separateStart(ScatterOp scatter) {
  SourceBuilder b(scatter);
  Values around = axesAround(scatter->getParentOp());
  Subscripts subscripts = Element::of(scatter).getSubscripts();
  auto isPicked = [&](const Subscript &part) {
    return llvm::is_contained(around, part.index.getValue());
  };
  Ranges ranges;
  for (const Subscript &part : subscripts)
    if (!isPicked(part))
      ranges.push_back({AxisRange::upTo(part.extent), named("i", b.getLoc())});
  b.forEach(ranges, [&](ValueRange axes) {
    size_t next = 0;
    for (Subscript &part : subscripts)
      part.index = isPicked(part) ? part.index : Expr(axes[next++]);
    Element element{scatter.getTarget(), indicesOf(subscripts)};
    element.isGuarded = !element.spans();
    b.store(ConstantOp::create(b, elementTypeOf(element.tensor), scatter.getInitialAttr()),
            element);
  });
  scatter.removeInitialAttr();
}

/// Emits one update of a scatter by `min` or `max`. Values that tie should share the gradient
/// equally. So on a tie the element becomes their running mean, which is the same number but
/// depends on each of them. `ties` counts them.
static Value emitExtreme(SourceBuilder &b, Combiner combiner, Value old, Value value,
                         const Element &ties) {
  Type type = value.getType();
  Value count = b.load(ties);
  Value wins = OrOp::create(
      b, b.compare(combiner == Combiner::Max ? Comparison::Gt : Comparison::Lt, value, old),
      IsNanOp::create(b, b.getI1Type(), value));
  Value gap = SubOp::create(b, value, old);
  Value isTied =
      b.compare(Comparison::Eq, b.convert(gap, b.getF64Type()), b.number(0, b.getF64Type()));
  Value more = AddOp::create(b, count, b.number(1, type));
  Value mean =
      AddOp::create(b, old, DivOp::create(b, gap, AddOp::create(b, more, b.number(1, type))));
  b.store(SelectOp::create(b, wins, b.number(0, type), SelectOp::create(b, isTied, more, count)),
          ties);
  // A comparison of halves rounds them, so the value may be the greater although it does not win.
  Value other = SelectOp::create(b, isTied, mean, combine(b, combiner, old, value));
  return SelectOp::create(b, wins, value, other);
}

/// Replaces a scatter by stores. Its axes that are subscripts of their own need no order.
static void expandScatter(ScatterOp scatter) {
  SourceBuilder b(scatter);
  Element element = Element::of(scatter);
  Combiner combiner = scatter.getCombiner();
  Value ties = isExtreme(combiner)
                   ? b.temp("ties", elementTypeOf(element.tensor), dimsOf(element.tensor))
                   : Value();
  Values free, ordered;
  for (Value axis : axesOf(scatter)) {
    auto isIt = [&](const Subscript &part) { return part.index == Expr(axis); };
    bool isFree = combiner == Combiner::Add || llvm::any_of(element.getSubscripts(), isIt);
    (isFree ? free : ordered).push_back(axis);
  }
  auto update = [&] {
    b.take(*scatter.getBody());
    element = Element::of(scatter);
    Value value = termsOf(scatter)[0];
    if (combiner == Combiner::Add)
      return b.accumulate(value, element);
    if (ties)
      value = emitExtreme(b, combiner, b.load(element), value,
                          {ties, element.indices, element.condition, element.isGuarded});
    else if (combiner == Combiner::Mul)
      value = MulOp::create(b, b.load(element), value);
    b.store(value, element);
  };
  b.forEach(rangesOf(free), [&](ValueRange outer) {
    replaceEach(free, outer);
    if (ordered.empty())
      return update();
    b.iterate(rangesOf(ordered), {}, [&](ValueRange inner, ValueRange) {
      replaceEach(ordered, inner);
      update();
      return Values();
    });
  });
  scatter.erase();
}

//===--- Reductions and scans ---------------------------------------------===//

static SmallVector<Combiner> combinersOf(ReduceOp reduce) {
  return llvm::to_vector(reduce.getCombiners().getAsValueRange<CombinerAttr>());
}

static Values emitIdentities(SourceBuilder &b, ReduceOp reduce) {
  Values identities;
  for (auto [identity, type] : llvm::zip(reduce.getIdentities(), reduce.getResultTypes()))
    identities.push_back(ConstantOp::create(b, type, identity));
  for (auto [combiner, type] : llvm::zip(combinersOf(reduce), reduce.getResultTypes()))
    identities.push_back(emitIdentity(b, combiner, type));
  return identities;
}

/// Emits one step of a reduction or a scan as plain arithmetic. If a term ties with the running
/// `min` or `max`, the gradient goes to that later term, as in PyTorch.
static Values emitStep(SourceBuilder &b, ReduceOp reduce, ValueRange totals, ValueRange terms) {
  Values next(totals);
  if (!reduce.getCombine().empty())
    return advanceScan(b, reduce, next, terms, /*marksTerms=*/false);
  for (auto [total, term, combiner] : llvm::zip(next, terms, combinersOf(reduce))) {
    Value combined = combine(b, combiner, total, term);
    total = !isExtreme(combiner)
                ? combined
                : SelectOp::create(b, b.compare(Comparison::Eq, term, total), term, combined);
  }
  return next;
}

namespace {

/// The temps that hold the terms of a reduction or a scan. A loop cannot run backwards over a pack.
/// So each axis in `flat` that runs over a pack gets one plain dimension, which its row-major
/// position indexes.
class TermStash {
public:
  TermStash(ValueRange axes, ValueRange flat)
      : axes(axes), flat(flat), layout(StashLayout::over(axes)) {
    for (size_t i = 0; layout && i < axes.size(); ++i)
      if (isFlattened(axes[i]))
        layout->dims[i] = extentOf(layout->dims[i]).max(0);
  }
  explicit operator bool() const { return layout.has_value(); }

  Values create(SourceBuilder &b, const Twine &label, TypeRange types) const {
    return llvm::map_to_vector(types, [&](Type type) { return b.temp(label, type, layout->dims); });
  }
  /// The element for the iteration that `copies` maps the axes to.
  Element locate(SourceBuilder &b, Value temp, const IRMapping &copies) const;
  void write(SourceBuilder &b, ValueRange temps, ValueRange values, const IRMapping &copies) const;

private:
  bool isFlattened(Value axis) const {
    return rangeOf(axis).isPack() && llvm::is_contained(flat, axis);
  }

  Values axes, flat;
  std::optional<StashLayout> layout;
};

} // namespace

Element TermStash::locate(SourceBuilder &b, Value temp, const IRMapping &copies) const {
  Element element = Element{temp, layout->indices}.in(copies);
  for (auto [axis, index] : llvm::zip(axes, element.indices))
    if (isFlattened(axis) && rangeOf(index.getValue()).isPack()) {
      index = b.positionOf(index.getValue());
      element.isGuarded = true;
    }
  return element;
}

/// Writes one iteration's values. An element at a pack's row-major position is written by a
/// scatter, since the race check would refuse a store at that computed index.
void TermStash::write(SourceBuilder &b, ValueRange temps, ValueRange values,
                      const IRMapping &copies) const {
  for (auto [temp, value] : llvm::zip(temps, values))
    if (Element element = locate(b, temp, copies); element.isGuarded)
      b.accumulate(value, element);
    else
      b.store(value, element);
}

/// Computes the terms in a `for` before the reduction, which then only loads them.
static FailureOr<ReduceOp> stashTerms(Derivation &derivation, ReduceOp reduce, bool flattens) {
  ValueRange axes = axesOf(reduce);
  TermStash stash(axes, flattens ? axes : ValueRange());
  if (!stash)
    return derivation.refuse(reduce.getLoc(), unboundedRange);
  SourceBuilder b(reduce);
  Values temps = stash.create(b, "terms", reduce.getResultTypes());
  IRMapping copies;
  b.forEach(rangesOf(axes), [&](ValueRange own) {
    copies.map(axes, own);
    b.take(reduce, own);
    stash.write(b, temps, termsOf(reduce), copies);
  });
  Ranges ranges = rangesOf(axes);
  for (Range &range : ranges)
    range.values.high = flattens ? extentOf(range.values.high) : range.values.high;
  ReduceOp loading = b.reduce(ranges, reduce.getCombiners().getValue(), reduce.getResultTypes(),
                              [&](ValueRange own) {
                                copies.map(axes, own);
                                return llvm::map_to_vector(temps, [&](Value temp) {
                                  return b.load(stash.locate(b, temp, copies));
                                });
                              });
  loading.setIdentitiesAttr(reduce.getIdentities());
  loading.getCombine().takeBody(reduce.getCombine());
  reduce->replaceAllUsesWith(loading);
  reduce.erase();
  return loading;
}

static void expandReduction(ReduceOp reduce) {
  SourceBuilder b(reduce);
  reduce->replaceAllUsesWith(b.iterate(rangesOf(axesOf(reduce)), emitIdentities(b, reduce),
                                       [&](ValueRange axes, ValueRange totals) {
                                         b.take(reduce, axes);
                                         return emitStep(b, reduce, totals, termsOf(reduce));
                                       }));
  reduce.erase();
}

static void emitScanLoop(SourceBuilder &b, ReduceOp scan, const TermStash &stash, ValueRange terms,
                         ValueRange totals) {
  Values others = llvm::filter_to_vector(axesOf(scan->getParentOp()), [&](Value axis) {
    return !llvm::is_contained(scan.getAlong(), axis);
  });
  Ranges steps = rangesOf(scan.getAlong());
  for (Range &range : steps)
    range.values.high = extentOf(range.values.high);
  IRMapping copies;
  b.forEach(rangesOf(others), [&](ValueRange outer) {
    copies.map(others, outer);
    b.iterate(steps, emitIdentities(b, scan), [&](ValueRange inner, ValueRange carried) {
       copies.map(scan.getAlong(), inner);
       Values next = emitStep(b, scan, carried, llvm::map_to_vector(terms, [&](Value temp) {
                                return b.load(stash.locate(b, temp, copies));
                              }));
       stash.write(b, totals, next, copies);
       return next;
     }).setReversed(scan.getReversed());
  });
}

/// Splits the statement in three: one computes the terms, one scans them, and the rest loads that.
static LogicalResult separateScan(Derivation &derivation, ReduceOp scan) {
  Operation *statement = scan->getParentOp();
  ValueRange axes = axesOf(statement);
  bool isActive = derivation.isActive(scan);
  TermStash stash(axes, isActive ? ValueRange(scan.getAlong()) : ValueRange());
  if (!stash)
    return derivation.refuse(scan.getLoc(), unboundedRange);
  SourceBuilder b(statement);
  Values terms = stash.create(b, "terms", scan.getResultTypes());
  Values totals = stash.create(b, "totals", scan.getResultTypes());
  b.forEach(rangesOf(axes), [&](ValueRange own) {
    IRMapping copies;
    copies.map(axes, own);
    Values values = copySlice(b, termsOf(scan), statement, copies);
    stash.write(b, terms, values, copies);
  });
  if (isActive && llvm::count(combinersOf(scan), Combiner::Add) != scan.getNumResults()) {
    emitScanLoop(b, scan, stash, terms, totals);
  } else {
    b.map(totals, [&](const Exprs &indices) {
      IRMapping copies;
      for (auto [axis, index] : llvm::zip(axes, indices))
        copies.map(axis, index.getValue());
      auto own = cast<ReduceOp>(b.cloneWithoutRegions(*scan, copies));
      scan.getCombine().cloneInto(&own.getCombine(), copies);
      b.createBlock(&own.getRegion());
      YieldOp::create(
          b, llvm::map_to_vector(terms, [&](Value temp) { return b.load({temp, indices}); }));
      b.setInsertionPointAfter(own);
      return Values(own.getResults());
    });
  }
  b.setInsertionPoint(scan);
  scan->replaceAllUsesWith(
      llvm::map_to_vector(totals, [&](Value temp) { return b.load(stash.locate(b, temp, {})); }));
  scan.erase();
  return success();
}

/// Whether the term has the same bits wherever it is computed. A product may or may not be fused
/// with a sum, and a sum may be grouped in several ways.
static bool isRepeatable(Value term, Operation *scope) {
  return llvm::none_of(sliceOf(term, scope), [](Operation *op) {
    auto isProduct = [](Value value) {
      return isa_and_present<MulOp, NegOp, PowOp, CastOp>(value.getDefiningOp());
    };
    return op->getNumRegions() || isElementary(op) ||
           (isa<AddOp, SubOp>(op) && llvm::any_of(op->getOperands(), isProduct));
  });
}

static bool needsLoop(const Derivation &derivation, ReduceOp reduce) {
  return llvm::any_of(reduce.getResults(), [&](OpResult result) {
    return derivation.isActive(result) &&
           (!reduce.getCombine().empty() ||
            combinerOf(reduce, result.getResultNumber()) == Combiner::Mul);
  });
}

static bool needsStoredTerms(const Derivation &derivation, ReduceOp reduce) {
  return llvm::any_of(
      llvm::zip(reduce.getResults(), combinersOf(reduce), termsOf(reduce)), [&](auto each) {
        auto [result, combiner, term] = each;
        return derivation.isActive(result) && isExtreme(combiner) && !isRepeatable(term, reduce);
      });
}

/// Whether an op inside the scope will need a temp, which cannot stand in a reduction or a scatter.
static bool needsStatements(const Derivation &derivation, Operation *scope) {
  return anyOp(scope, [&](Operation *op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return op != scope &&
           (reduce ? needsLoop(derivation, reduce) || needsStoredTerms(derivation, reduce)
                   : isa<IterateOp>(op) && derivation.isActive(op));
  });
}

/// Rewrites the op if it is not in normal form, and says whether it has.
static FailureOr<bool> rewriteScope(Derivation &derivation, Operation *op) {
  auto rewritten = [](LogicalResult result) { return failed(result) ? FailureOr<bool>() : true; };
  auto reduce = dyn_cast<ReduceOp>(op);
  if (reduce && reduce.isScan())
    return isa<MapOp>(op->getParentOp()) ? false : rewritten(separateScan(derivation, reduce));
  if (!isa<ReduceOp, ScatterOp, IterateOp>(op) || !derivation.isActive(op))
    return false;
  if (auto loop = dyn_cast<IterateOp>(op))
    return loop.getCondition() ? rewritten(boundWhile(derivation, loop)) : false;
  if (auto scatter = dyn_cast<ScatterOp>(op)) {
    bool expands = scatter.getCombiner() != Combiner::Add || needsStatements(derivation, op);
    auto comesEarlier = [&](Operation *user) {
      return writesTo(user, scatter.getTarget()) && mayRunBefore(user, op, scatter.getTarget());
    };
    if (scatter.getInitial() &&
        (expands || llvm::any_of(scatter.getTarget().getUsers(), comesEarlier)))
      separateStart(scatter);
    else if (expands)
      expandScatter(scatter);
    else
      return false;
    return true;
  }
  if (needsLoop(derivation, reduce)) {
    if (llvm::any_of(axesOf(op), [](Value axis) { return rangeOf(axis).isPack(); }))
      return rewritten(stashTerms(derivation, reduce, /*flattens=*/true));
    expandReduction(reduce);
    return true;
  }
  if (needsStoredTerms(derivation, reduce) || needsStatements(derivation, op))
    return rewritten(stashTerms(derivation, reduce, /*flattens=*/false));
  return false;
}

LogicalResult normalize(Derivation &derivation) {
  DefOp def = derivation.def;
  llvm::for_each(collect<MapOp>(def), expandMap);
  markCancelledShifts(def);
  stageAccesses(derivation);
  // Outer scopes go first, so that a temp can stand wherever an inner one needs it.
  for (FailureOr<bool> changed = true; *changed;) {
    findActive(derivation);
    def.walk<WalkOrder::PreOrder>([&](Operation *op) {
      changed = rewriteScope(derivation, op);
      return failed(changed) || *changed ? WalkResult::interrupt() : WalkResult::advance();
    });
    if (failed(changed))
      return failure();
  }
  llvm::for_each(collect<ForOp>(def), mergeWithInner);
  return success();
}

} // namespace opsmith::gradients
