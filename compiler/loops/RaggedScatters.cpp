// Sums a scatter with a ragged range over its rows, as in the gradient of an embedding bag.
//
//   loop parallel(%i) {                             find the first and the last owner of each %p
//     loop (%p = %low[%i] to %high[%i]) {     =>    loop sequential(%p < %count) {
//       update add %y[%ids[%p]], %g[%i]               %sum = the sum of %g over the owners of %p
//                                                     update add %y[%ids[%p]], %sum
//
// The rows that have a value of `%p` are its *owners*. Most often there is one. What is left is a
// plain scatter, whose cost is linear. `%count` is the size of a dimension that `%p` indexes. With
// `else`, a range may pass the ends of that dimension, and one thread adds those values afterwards.
#include "compiler/loops/Accumulations.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Scatters.h"

using namespace mlir;

namespace opsmith {
namespace {

class OwnerSummer {
public:
  OwnerSummer(LoopOp rows, UpdateOp update)
      : rows(rows), scatter(cast<LoopOp>(update->getParentOp())), update(update), b(rows) {}
  bool plan();
  void run();

private:
  void findOwners();
  void emitScatter();
  void emitLeftovers();
  /// Emits an axis from the first to the last row that owns the value `place` of the ragged axis.
  /// All values outside the dimension share the place `count`.
  Axis ownersAt(const Expr &place, IRMapping &copies);
  Exprs slotOf(const Expr &place, IRMapping &copies);
  Index isCounted(IRMapping &copies) {
    return isInside(b, {Expr(copies.lookup(ragged)), count, 0, 1});
  }

  LoopOp rows, scatter;
  UpdateOp update;
  IndexBuilder b;
  Values kept, summed; ///< The rows' axes that are subscripts of the target, and the others.
  Value ragged, firsts, lasts;
  Expr count;
};

} // namespace

bool OwnerSummer::plan() {
  Variables variables(rows);
  Values all = llvm::filter_to_vector(ValueRange(scatter.getAxes()),
                                      [&](Value axis) { return variables.isRagged(axis); });
  if (all.size() != 1 || !canReduce(update, {}) || !findTableAxes(rows).empty())
    return false;
  ragged = all[0];
  for (Value axis : rows.getAxes())
    (llvm::is_contained(ViewAccess(update).getIndices(), Expr(axis)) ? kept : summed)
        .push_back(axis);
  for (ViewAccess access : accessesIn(scatter))
    for (const Subscript &subscript : access.getSubscripts())
      if (subscript.index.getValue() == ragged && !variables.occurIn(subscript.extent))
        count = subscript.extent;
  return count && !count.isPack() && !Dependence(rows, summed).of(update.getIndices());
}

void OwnerSummer::run() {
  b.when(valueOf(b, areNonEmpty(rows.getAxes()) & Variables(rows).mayIterate(scatter.getAxes())),
         [&] {
           findOwners();
           emitScatter();
           emitLeftovers();
         });
  rows.erase();
}

Exprs OwnerSummer::slotOf(const Expr &place, IRMapping &copies) {
  Exprs slot = positionsOf(kept, copies);
  slot.push_back(place);
  return slot;
}

void OwnerSummer::findOwners() {
  Type i64 = b.getI64Type();
  Exprs dims = extentsOf(kept);
  dims.push_back(count + 1);
  firsts = createScratch(b, "first owners", i64, dims);
  lasts = createScratch(b, "last owners", i64, dims);
  Axes slots = axesLike(kept);
  slots.push_back({AxisKind::Parallel, AxisRange::upTo(count + 1), b.getLoc()});
  buildLoop(b, slots, [&](ValueRange own) {
    IRMapping copies;
    copies.map(kept, own);
    createSet(b, firsts, slotOf(Expr(own.back()), copies), emitIdentity(b, Combiner::Min, i64));
    createSet(b, lasts, slotOf(Expr(own.back()), copies),
              ConstantOp::create(b, i64, b.getI64IntegerAttr(-1)));
  });
  buildLoop(b, axesLike(rows.getAxes()), [&](ValueRange own) {
    IRMapping copies;
    copies.map(rows.getAxes(), own);
    Value number =
        CastOp::create(b, i64, valueOf(b, copyExpr(b, rowMajorPosition(summed), rows, copies)));
    buildLoop(b, Axis{AxisKind::Parallel, copyRange(b, ragged, rows, copies), b.getLoc()},
              [&](ValueRange value) {
                copies.map(ragged, value[0]);
                Value place = isCounted(copies).select(value[0], valueOf(b, count));
                createUpdate(b, firsts, slotOf(Expr(place), copies), number, Combiner::Min)
                    .setAtomic(true);
                createUpdate(b, lasts, slotOf(Expr(place), copies), number, Combiner::Max)
                    .setAtomic(true);
              });
  });
}

Axis OwnerSummer::ownersAt(const Expr &place, IRMapping &copies) {
  auto read = [&](Value owners) {
    return Expr(
        Value(CastOp::create(b, b.getIndexType(), createGet(b, owners, slotOf(place, copies)))));
  };
  Expr end = read(lasts) + 1;
  return {AxisKind::Sequential, {read(firsts).min(end), end}, b.getLoc()};
}

void OwnerSummer::emitScatter() {
  Values axes =
      llvm::to_vector(llvm::concat<Value>(ValueRange(kept), ValueRange(scatter.getAxes())));
  Axes own = axesWithRange(axes, ragged, AxisRange::upTo(count), AxisKind::Sequential);
  maskUnsureReads(buildLoop(b, own, [&](ValueRange values) {
    IRMapping copies;
    copies.map(axes, values);
    Axis owners = ownersAt(Expr(copies.lookup(ragged)), copies);
    Value zero = emitIdentity(b, Combiner::Add, update.getValue().getType());
    LoopOp total = buildLoop(b, owners, zero, [&](ValueRange number, ValueRange carried) {
      IRMapping ofRow = copies;
      ofRow.map(summed, splitPosition(b, b(number[0]), summed));
      AxisRange range = copyRange(b, ragged, rows, ofRow);
      Index counts = b(valueOf(b, isInRange(Expr(copies.lookup(ragged)), range)));
      for (Value condition : copySlice(b, findConditions(update.getMask()), rows, ofRow))
        counts = counts & condition;
      Value next = AddOp::create(b, carried[0], copySlice(b, update.getValue(), rows, ofRow)[0]);
      return Values{SelectOp::create(b, counts, next, carried[0])};
    });
    Subscripts subscripts = ViewAccess(update).getSubscripts();
    for (Subscript &subscript : subscripts)
      subscript.index = copyExpr(b, subscript.index, rows, copies);
    Value hasOwners = valueOf(b, owners.range.isNonEmpty());
    Value lands = joinMasks(b, hasOwners, guardUnsure(b, subscripts));
    createUpdate(b, update.getView(), indicesOf(subscripts), total.getResult(0), Combiner::Add,
                 lands);
  }));
}

void OwnerSummer::emitLeftovers() {
  buildLoop(b, axesLike(kept), [&](ValueRange own) {
    IRMapping copies;
    copies.map(kept, own);
    buildLoop(b, ownersAt(count, copies), [&](ValueRange number) {
      copies.map(summed, splitPosition(b, b(number[0]), summed));
      copyBody(b, *rows.getBody(), copies);
      auto copy = cast<UpdateOp>(copies.lookup(update.getOperation()));
      b.setInsertionPoint(copy);
      copy.getMaskMutable().assign(joinMasks(b, !isCounted(copies), copy.getMask()));
    });
  });
}

bool sumOverOwners(LoopOp rows) {
  UpdateOp update = findFinalUpdate(rows);
  if (!update)
    return false;
  OwnerSummer summer(rows, update);
  if (!summer.plan())
    return false;
  summer.run();
  return true;
}

} // namespace opsmith
