// Turns an accumulation into a sum over its rows, for each element of the target.
//
//   loop parallel(%i) {                        loop parallel(%j, %p) {
//     loop (%j, %p) {                    =>      %sum = contract (%i) { %s[%i, %j], %q[%i, %p] }
//       %v = %s[%i, %j] * %q[%i, %p]             %old = get %k[%j, %p]
//       update add %k[%j, %p], %v                set %k[%j, %p], %old + %sum
//
// In the gradient of causal attention, the range of `%j` differs among the rows. A mask on the term
// would keep the sum from being tiled. So on a CPU, `%s` is copied with zeros up to the hull of
// those ranges. That is exact unless `%q` holds an infinity or NaN, which the zeros would spread
// to other columns. Each block tests for that, and then runs row by row.
#include "compiler/loops/Accumulations.h"
#include "codegen/common/NestEditing.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/FindContractions.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/RaggedRanges.h"
#include "compiler/loops/Scatters.h"

using namespace mlir;

namespace opsmith {

LoopOp findUnorderedLoop(LoopOp root) {
  Block &body = *root.getBody();
  auto loop = llvm::hasSingleElement(body) ? dyn_cast<LoopOp>(body.front()) : LoopOp();
  return loop && loop.getUnordered() ? loop : LoopOp();
}

bool hasAxesAsSubscripts(UpdateOp update, Operation *scope) {
  DenseSet<Value> seen;
  return llvm::all_of(ViewAccess(update).getSubscripts(), [&](const Subscript &subscript) {
    Value axis = subscript.index.getValue();
    return !Variables(scope).occurIn(subscript.index) ||
           (axis && isAxis(axis) && seen.insert(axis).second);
  });
}

/// Whether the subscript is in range even in an iteration that no check has covered. That holds for
/// an axis over a whole dimension, for an axis over one block of a dimension, and for `%j - %low`
/// into a scratch that the range of `%j` has sized.
static bool isSurelyInside(const Subscript &subscript) {
  SmallVector<Value> axes = llvm::filter_to_vector(subscript.index.getLeaves(), isAxis);
  return subscript.extent.isPack() || subscript.spans() || llvm::any_of(axes, [&](Value axis) {
           AxisRange range = rangeOf(axis);
           Expr length = range.getExtent();
           if (subscript.index == Expr(axis) - range.low && length == subscript.extent)
             return true;
           return subscript.index == Expr(axis) && range.low.is(ExprKind::Mul) &&
                  length.is(ExprKind::Min) && length[1] == subscript.extent - range.low;
         });
}

namespace {

class RowSummer {
public:
  RowSummer(LoopOp rows, UpdateOp update)
      : rows(rows), scatter(cast<LoopOp>(update->getParentOp())), update(update), b(rows),
        type(update.getValue().getType()) {
    for (Value axis : axesAround(update, rows))
      (llvm::is_contained(update.getIndices(), axis) ? written : summed).push_back(axis);
    ragged = llvm::filter_to_vector(ValueRange(scatter.getAxes()),
                                    [&](Value axis) { return Variables(rows).isRagged(axis); });
  }
  bool run(bool isBlock);

private:
  using TermEmitter = function_ref<Value(IRMapping &)>;
  void emitSums(const AxisRange &rectangular, TermEmitter emitTerm);
  Value emitWithinRange(Value value, IRMapping &copies);
  Value emitAlone(Value value, IRMapping &copies);
  bool sumPadded();
  Value emitPadded(Value factor, const AxisRange &hull, ValueRange axes);
  Value emitIsFinite(Value factor);
  Values axesUsedIn(Value value) const;

  LoopOp rows, scatter;
  UpdateOp update;
  IndexBuilder b;
  Type type;
  Values written, summed, ragged;
};

} // namespace

bool RowSummer::run(bool isBlock) {
  bool isSum = hasAxesAsSubscripts(update, rows) && !update.getMask() && canReduce(update, summed);
  if (ragged.empty() && !isSum) {
    setKinds(collapse(rows, scatter), AxisKind::Sequential);
    return true;
  }
  if (!isSum || ragged.size() > 1 || (!ragged.empty() && !llvm::is_contained(written, ragged[0])))
    return false;
  if (ragged.empty()) {
    emitSums({},
             [&](IRMapping &copies) { return copySlice(b, update.getValue(), rows, copies)[0]; });
  } else if (isBlock) {
    return sumPadded();
  } else {
    Subscripts subscripts = ViewAccess(update).getSubscripts();
    const auto *own = llvm::find_if(
        subscripts, [&](const Subscript &each) { return each.index.getValue() == ragged[0]; });
    emitSums(AxisRange::upTo(own->extent),
             [&](IRMapping &copies) { return emitWithinRange(update.getValue(), copies); });
  }
  rows.erase();
  return true;
}

/// Emits the loop over the target's elements, which adds to each the sum of its terms. The ragged
/// axis, if there is one, runs over `rectangular`. If its range is empty in every row, the call has
/// not checked the target's other subscripts, so those get a mask.
void RowSummer::emitSums(const AxisRange &rectangular, TermEmitter emitTerm) {
  Subscripts subscripts = ViewAccess(update).getSubscripts();
  Values order;
  for (const Subscript &subscript : subscripts)
    if (llvm::is_contained(written, subscript.index.getValue()))
      order.push_back(subscript.index.getValue());
  Axes axes =
      axesWithRange(order, ragged.empty() ? Value() : ragged[0], rectangular, AxisKind::Parallel);
  Expr iterates = Variables(rows).mayIterate(summed);
  for (const Axis &axis : axes)
    iterates = iterates & axis.range.isNonEmpty();
  LoopOp sums = buildLoop(b, axes, [&](ValueRange own) {
    IRMapping copies;
    copies.map(order, own);
    auto fill = [&](ValueRange depth) {
      copies.map(summed, depth);
      return Values{emitTerm(copies)};
    };
    Value total = summed.empty() ? fill({})[0]
                                 : buildReduction(b, axesLike(summed, AxisKind::Reduce),
                                                  Combiner::Add, type, fill)
                                       .getResult(0);
    Value mask;
    for (Subscript &subscript : subscripts) {
      subscript.index = remap(subscript.index, copies);
      if (!ragged.empty() && subscript.index.getValue() != copies.lookup(ragged[0]) &&
          !isSurelyInside(subscript))
        mask = joinMasks(b, mask, isInside(b, subscript));
    }
    Exprs element = indicesOf(subscripts);
    Value old = createGet(b, update.getView(), element, mask);
    createSet(b, update.getView(), element, AddOp::create(b, old, total), mask);
  });
  if (iterates)
    b.when(valueOf(b, iterates), [&] { moveHere(b, sums); });
  findContractions(sums);
  distribute(sums);
}

/// Emits the value where the ragged axis is in its row's range, and else zero.
Value RowSummer::emitWithinRange(Value value, IRMapping &copies) {
  Value inside =
      valueOf(b, copyExpr(b, isInRange(Expr(ragged[0]), rangeOf(ragged[0])), rows, copies));
  for (Operation *op : sliceOf(value, rows))
    if (!copies.contains(op->getResult(0)))
      b.clone(*op, copies)->walk([&](GetOp read) {
        // A read that does not depend on the ragged axis stays unmasked, so that it can still be
        // hoisted out of the loop over that axis.
        if (!llvm::is_contained(read.getIndices(), copies.lookup(ragged[0])) &&
            llvm::all_of(ViewAccess(read).getSubscripts(), isSurelyInside))
          return;
        narrowMask(read, inside);
      });
  return SelectOp::create(b, inside, copies.lookupOrDefault(value),
                          emitIdentity(b, Combiner::Add, value.getType()));
}

/// Emits a value that does not depend on the ragged axis. Its reads were not checked for a row
/// whose range is empty.
Value RowSummer::emitAlone(Value value, IRMapping &copies) {
  for (Operation *op : sliceOf(value, rows))
    for (ViewAccess read : accessesIn(b.clone(*op, copies)))
      for (const Subscript &subscript : read.getSubscripts())
        if (!isSurelyInside(subscript))
          maskOutside(read, subscript);
  return copies.lookupOrDefault(value);
}

Values RowSummer::axesUsedIn(Value value) const {
  Values all = axesAround(update, rows);
  Dependence dependence(rows, all);
  return llvm::filter_to_vector(all, [&](Value axis) {
    return llvm::is_contained(axesOf(rows), axis) || dependence.of(value) & dependence.of(axis);
  });
}

/// Sums a ragged product through a zero-padded copy of one factor, as the head of this file says.
/// Returns false unless exactly one of the two factors depends on the ragged axis.
bool RowSummer::sumPadded() {
  auto product = update.getValue().getDefiningOp<MulOp>();
  if (!product || !isa<FloatType>(type) || !isKnownByRow(ragged[0], rows))
    return false;
  auto isRagged = [&](Value factor) { return llvm::is_contained(axesUsedIn(factor), ragged[0]); };
  Value varying = product.getLhs(), other = product.getRhs();
  if (isRagged(other))
    std::swap(varying, other);
  Values paddedAxes = axesUsedIn(varying);
  if (isRagged(other) || !isRagged(varying) || paddedAxes.size() != rows.getAxes().size() + 1)
    return false;

  AxisRange hull = measureHull(rows, ragged[0]);
  Expr iterates = Variables(rows).mayIterate(scatter.getAxes()) & hull.isNonEmpty();
  auto emitTiled = [&] {
    Value padded = emitPadded(varying, hull, paddedAxes);
    emitSums(hull, [&](IRMapping &copies) -> Value {
      Exprs position = llvm::map_to_vector<4>(paddedAxes, [&](Value axis) {
        return Expr(copies.lookup(axis)) - (axis == ragged[0] ? hull : rangeOf(axis)).low;
      });
      Value own = createGet(b, padded, position);
      return MulOp::create(b, own, emitAlone(other, copies));
    });
  };
  b.when(valueOf(b, iterates), [&] {
    b.when(emitIsFinite(other), emitTiled, [&] {
      buildLoop(b, {},
                [&](ValueRange) { setKinds(cast<LoopOp>(b.clone(*rows)), AxisKind::Sequential); });
    });
  });
  rows.erase();
  return true;
}

/// Emits a scratch with the factor for each row, over the whole hull.
Value RowSummer::emitPadded(Value factor, const AxisRange &hull, ValueRange axes) {
  Exprs dims = llvm::map_to_vector<4>(
      axes, [&](Value axis) { return (axis == ragged[0] ? hull : rangeOf(axis)).getExtent(); });
  Value padded = createScratch(b, "padded factor", type, dims);
  buildLoop(b, axesLike(rows.getAxes()), [&](ValueRange own) {
    IRMapping copies;
    copies.map(rows.getAxes(), own);
    buildLoop(b, Axis{AxisKind::Parallel, hull, b.getLoc()}, [&](ValueRange column) {
      copies.map(ragged[0], column[0]);
      Exprs position = positionsOf(own);
      position.push_back(Expr(column[0]) - hull.low);
      createSet(b, padded, position, emitWithinRange(factor, copies));
    });
  });
  return padded;
}

/// Emits the test that all values of the factor are finite. It sums `x - x`, which is 0 for a
/// finite `x`, and else NaN.
Value RowSummer::emitIsFinite(Value factor) {
  Values axes = axesUsedIn(factor);
  Axis once{AxisKind::Sequential, AxisRange::upTo(1), b.getLoc()};
  LoopOp test =
      buildLoop(b, once, emitIdentity(b, Combiner::Add, type), [&](ValueRange, ValueRange) {
        return Values(buildReduction(b, axesLike(axes, AxisKind::Reduce), Combiner::Add, type,
                                     [&](ValueRange own) {
                                       IRMapping copies;
                                       copies.map(axes, own);
                                       Value value = emitAlone(factor, copies);
                                       return Values{SubOp::create(b, value, value)};
                                     })
                          .getResults());
      });
  return NotOp::create(b, IsNanOp::create(b, b.getI1Type(), test.getResult(0)));
}

UpdateOp findFinalUpdate(LoopOp rows) {
  UpdateOp update = updateOf(&rows.getBody()->back());
  return update && axesAround(update, rows).size() <= mostAxes ? update : UpdateOp();
}

bool sumOverRows(LoopOp rows, bool isBlock) {
  UpdateOp update = findFinalUpdate(rows);
  return update && RowSummer(rows, update).run(isBlock);
}

} // namespace opsmith
