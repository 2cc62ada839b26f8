#include "compiler/loops/StatementLowering.h"
#include "codegen/common/Memory.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/RangeTests.h"
#include "compiler/loops/Scans.h"
#include "dialects/analysis/Bounds.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Inequalities.h"
#include "dialects/analysis/LateValues.h"
#include "dialects/source/Races.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

Value lowerTemp(IndexBuilder &b, TempOp temp) {
  return createScratch(b, temp.getLabel(), temp.getElement(),
                       exprsOf(temp.getDims(), temp.getIndices()));
}

/// The loop's axes for some axes of the statement. The axis over a list's items covers only the run
/// at hand. A range such as `%a to %b` becomes `%a to max(%b, %a)`, so that later passes can
/// multiply extents, none of which is negative.
Axes StatementLowering::describeAxes(ValueRange axes, AxisKind kind) const {
  Axes own = axesLike(axes, kind);
  for (auto [axis, described] : llvm::zip(axes, own)) {
    auto &[low, high] = described.range;
    if (RunsOp run = runs; run && axis == statement.getItemAxis()) {
      low = Expr(run.getFirst());
      high = low + Expr(run.getCount());
    } else if (statement.getVariables().isRagged(axis)) {
      low = translate(low);
      high = translate(high);
    } else if (!low.isConstant(0) ||
               (high.is(ExprKind::Constant)
                    ? high.getNumber() < 0
                    : !high.getValue() && !isDimension(statement.getDef(), high))) {
      high = high.max(low);
    }
  }
  return own;
}

/// A loop only counts up, so a reversed axis is its mirror image.
void StatementLowering::mapAxes(ValueRange axes, ValueRange own, bool isReversed) {
  for (auto [axis, counter] : llvm::zip_equal(axes, own)) {
    AxisRange range = rangeOf(counter);
    values.map(axis,
               isReversed ? valueOf(b, range.high - 1 - (Expr(counter) - range.low)) : counter);
  }
}

LoopOp StatementLowering::loopOver(ValueRange axes, AxisKind kind, function_ref<void()> fill) {
  return buildLoop(b, describeAxes(axes, kind), [&](ValueRange own) {
    values.map(axes, own);
    fill();
  });
}

/// Returns the values that the terminator takes.
Values StatementLowering::lowerBody(Operation *scope) {
  Block &body = scope->getRegion(0).front();
  for (Operation &op : body)
    if (!op.hasTrait<OpTrait::IsTerminator>())
      lower(op);
  if (!body.mightHaveTerminator())
    return {};
  return llvm::map_to_vector(body.getTerminator()->getOperands(),
                             [&](Value value) { return values.lookupOrDefault(value); });
}

void StatementLowering::lower(Operation &op) {
  AtLocation own(b, op.getLoc());
  TypeSwitch<Operation *>(&op)
      .Case([&](MapOp map) { lowerMap(map); })
      .Case([&](ScatterOp scatter) { lowerScatter(scatter); })
      .Case([&](ForOp scope) { lowerFor(scope); })
      .Case([&](IterateOp iterate) { lowerIterate(iterate); })
      .Case([&](StoreOp store) { lowerStore(store); })
      .Case([&](ReduceOp reduce) { lowerReduce(reduce); })
      .Case([&](CheckOp check) { lowerCheck(check); })
      .Case([&](LoadOp load) { values.map(load.getResult(), lowerLoad(load)); })
      .Case([&](SelectOp select) { lowerSelect(select); })
      .Case([&](TempOp temp) { values.map(temp.getResult(), lowerTemp(b, temp)); })
      .Case([&](EvalOp eval) {
        values.map(eval.getResult(), valueOf(b, translate(Expr(Value(eval)))));
      })
      .Case([&](TestOp test) { values.map(test.getResult(), lowerTest(Expr(Value(test)))); })
      .Default([&](Operation *) { b.clone(op, values); });
}

/// A masked `get` already gives 0 where its mask fails.
void StatementLowering::lowerSelect(SelectOp select) {
  auto read = values.lookupOrDefault(select.getIfTrue()).getDefiningOp<GetOp>();
  Value ifFalse = select.getIfFalse();
  if (read && read.getMask() == values.lookupOrDefault(select.getCondition()) &&
      isPositiveZero(ifFalse))
    values.map(select.getResult(), read.getResult());
  else
    b.clone(*select, values);
}

/// A test that a subscript is in range becomes the guard that an `else` would give.
Value StatementLowering::lowerTest(const Expr &condition) {
  auto [guarded, rest] = findRangeTests(statement, condition);
  Value all = rest ? valueOf(b, translate(rest)) : Value();
  for (Subscript subscript : guarded) {
    subscript.index = translate(subscript.index);
    all = joinMasks(b, all, isInside(b, subscript));
  }
  return all;
}

void StatementLowering::lowerSources(const Expr &expr) {
  SetVector<Operation *> sources = statement.getSources(expr);
  statement.getBody()->walk([&](Operation *op) {
    if (sources.contains(op) && !values.contains(op->getResult(0)))
      lower(*op);
  });
}

Expr StatementLowering::translate(const Expr &expr) const { return remap(expr, values); }

/// Checks run in order, so that the message names the first iteration that fails. So do iterations
/// that add to the same elements, until a later pass finds a better way.
void StatementLowering::lowerFor(ForOp scope) {
  Values shared = findSharedAxes(statement, scope);
  Values owning = llvm::filter_to_vector(
      axesOf(scope), [&](Value axis) { return !llvm::is_contained(shared, axis); });
  loopOver(owning, statement.mayFail() ? AxisKind::Sequential : AxisKind::Parallel, [&] {
    if (shared.empty())
      lowerBody(scope);
    else
      loopOver(shared, AxisKind::Sequential, [&] { lowerBody(scope); }).setUnordered(true);
  });
}

void StatementLowering::lowerMap(MapOp map) {
  auto scans =
      llvm::filter_to_vector(map.getBody()->getOps<ReduceOp>(), std::mem_fn(&ReduceOp::isScan));
  if (scans.empty())
    loopOver(axesOf(map), AxisKind::Parallel, [&] { lowerMapBody(map); });
  else
    lowerScanningMap(map, scans);
}

void StatementLowering::lowerMapBody(MapOp map) {
  Values yielded = lowerBody(map);
  for (auto [write, value] :
       llvm::zip(statement.getAccessesOf(map.getBody()->getTerminator()), yielded))
    createSet(b, values.lookup(write.value), indicesFor(write), value, maskFor(write));
}

/// The axes that the map scans along make a sequential loop inside a parallel one over the others.
void StatementLowering::lowerScanningMap(MapOp map, ArrayRef<ReduceOp> scans) {
  ReduceOp first = scans.front();
  Values others = llvm::filter_to_vector(
      axesOf(map), [&](Value axis) { return !llvm::is_contained(first.getAlong(), axis); });
  loopOver(others, AxisKind::Parallel, [&] {
    Values inits;
    for (ReduceOp scan : scans)
      inits.append(scanStates[scan] = startScan(b, scan));
    buildLoop(b, describeAxes(first.getAlong(), AxisKind::Sequential), inits,
              [&](ValueRange own, ValueRange carried) {
                mapAxes(first.getAlong(), own, first.getReversed());
                for (ReduceOp scan : scans) {
                  scanStates[scan] = carried.take_front(scanStates[scan].size());
                  carried = carried.drop_front(scanStates[scan].size());
                }
                lowerMapBody(map);
                Values next;
                for (ReduceOp scan : scans)
                  next.append(scanStates[scan]);
                return next;
              });
  });
}

/// A `while` is a loop of one iteration or none, which repeats that iteration.
void StatementLowering::lowerIterate(IterateOp iterate) {
  Axes axes = describeAxes(iterate.getAxes(), AxisKind::Sequential);
  if (Value condition = iterate.getCondition()) {
    Value count = CastOp::create(b, b.getI64Type(), values.lookupOrDefault(condition));
    count = CastOp::create(b, b.getIndexType(), count);
    axes.push_back({AxisKind::Sequential, AxisRange::upTo(Expr(count)), b.getLoc()});
  }
  Values inits = llvm::map_to_vector(iterate.getInits(),
                                     [&](Value init) { return values.lookupOrDefault(init); });
  LoopOp loop = buildLoop(b, axes, inits, [&](ValueRange own, ValueRange carried) {
    mapAxes(iterate.getAxes(), own.take_front(iterate.getAxes().size()), iterate.getReversed());
    values.map(iterate.getCarried(), carried);
    Values next = lowerBody(iterate);
    if (iterate.getCondition())
      RepeatIfOp::create(b, next.pop_back_val());
    return next;
  });
  values.map(iterate.getResults(), loop.getResults());
}

/// Whether a loop follows the store in its block, or a read of its tensor.
static bool hasLaterWork(StoreOp store) {
  for (Operation *op = store->getNextNode(); op; op = op->getNextNode())
    if (auto load = dyn_cast<LoadOp>(op);
        op->getNumRegions() || (load && load.getTensor() == store.getTensor()))
      return true;
  return false;
}

/// The back ends move the reads and the reductions of a loop's body ahead of its writes. So a store
/// that must come first gets a loop of no axes to itself.
void StatementLowering::lowerStore(StoreOp store) {
  const Access &write = statement.getAccessesOf(store).front();
  auto emit = [&] {
    createSet(b, values.lookup(write.value), indicesFor(write),
              values.lookupOrDefault(store.getValue()), maskFor(write));
  };
  if (hasLaterWork(store))
    loopOver({}, AxisKind::Parallel, emit);
  else
    emit();
}

/// Gives a scatter's `from` to the slice that the axes around it pick. The put's own check does not
/// cover that slice if the put never runs, so a slice outside the tensor is skipped.
void StatementLowering::startSlice(ScatterOp scatter, const Access &put) {
  Values around = axesAround(scatter->getParentOp());
  auto isPicked = [&](const Subscript &part) {
    return llvm::is_contained(around, part.index.getValue());
  };
  Axes axes;
  for (const Subscript &part : put.subscripts)
    if (!isPicked(part))
      axes.push_back({AxisKind::Parallel, AxisRange::upTo(part.extent), b.getLoc()});
  buildLoop(b, axes, [&](ValueRange own) {
    Subscripts element = put.subscripts;
    Value mask;
    for (Subscript &part : element) {
      bool mayEscape = isPicked(part) && !part.spans();
      if (isPicked(part)) {
        part.index = translate(part.index);
      } else {
        part.index = Expr(own.front());
        own = own.drop_front();
      }
      if (mayEscape)
        mask = joinMasks(b, mask, isInside(b, part));
    }
    Value initial = ConstantOp::create(b, put.tensor.getElementType(), scatter.getInitialAttr());
    createSet(b, values.lookup(put.value), indicesOf(element), initial, mask);
  });
}

/// The passes that schedule a scatter take each of its axes to start at 0.
void StatementLowering::lowerScatter(ScatterOp scatter) {
  const Access &put = statement.getAccessesOf(scatter.getBody()->getTerminator()).front();
  bool isNested = scatter != statement.getOp();
  if (isNested && scatter.getInitial())
    startSlice(scatter, put);
  Axes axes = describeAxes(axesOf(scatter), AxisKind::Sequential);
  Exprs starts;
  for (Axis &axis : axes) {
    starts.push_back(isNested ? 0 : axis.range.low);
    if (!starts.back().isConstant(0))
      axis.range = AxisRange::upTo(axis.range.getExtent());
  }
  buildLoop(b, axes, [&](ValueRange own) {
    for (auto [axis, counter, start] : llvm::zip(axesOf(scatter), own, starts))
      values.map(axis, valueOf(b, Expr(counter) + start));
    Value value = lowerBody(scatter)[0];
    Values operands;
    ArrayAttr subscripts = storeAll(b.getContext(), indicesFor(put), operands);
    UpdateOp::create(b, values.lookup(put.value), operands, subscripts, maskFor(put), value,
                     scatter.getCombiner(), isNested ? Attribute() : scatter.getInitialAttr(),
                     /*atomic=*/false);
  });
}

void StatementLowering::lowerReduce(ReduceOp reduce) {
  if (reduce.isScan()) {
    Values terms = lowerBody(reduce);
    return values.map(reduce.getResults(), advanceScan(b, reduce, scanStates[reduce], terms,
                                                       /*marksTerms=*/purpose == LoweringFor::Gpu));
  }
  Axes axes = describeAxes(axesOf(reduce), AxisKind::Reduce);
  auto fill = [&](ValueRange own) {
    values.map(axesOf(reduce), own);
    return lowerBody(reduce);
  };
  LoopOp loop;
  if (reduce.getCombine().empty()) {
    loop = buildReduction(b, axes,
                          llvm::to_vector(reduce.getCombiners().getAsValueRange<CombinerAttr>()),
                          reduce.getResultTypes(), fill);
  } else {
    Values identities;
    for (auto [type, identity] : llvm::zip(reduce.getResultTypes(), reduce.getIdentities()))
      identities.push_back(ConstantOp::create(b, type, identity));
    loop = buildLoop(b, axes, identities, [&](ValueRange own, ValueRange) { return fill(own); });
    copyCombiner(reduce, loop.getCombine());
  }
  values.map(reduce.getResults(), loop.getResults());
}

/// The message names an iteration by its number of axes, and for each axis the address of its pack
/// or 0, and its position.
void StatementLowering::lowerCheck(CheckOp check) {
  ValueRange axes = check.getInBatch() ? ValueRange(check.getBatch()) : statement.getAxes();
  Values iteration{b.index(std::ssize(axes))};
  for (Value axis : axes) {
    AxisRange range = rangeOf(axis);
    Value pack = b.index(0);
    if (range.isPack()) {
      unsigned position = cast<BlockArgument>(range.high.getValue()).getArgNumber();
      pack = addressOf(b, SlotAddressOp::create(b, b.pointerType(),
                                                FrameLayout(statement.getDef()).ofSize(position)));
    }
    iteration.append({pack, values.lookup(axis)});
  }
  std::string message = escapeMessage(check.getMessage());
  // A singular matrix is no fault of one line.
  std::string line = check.getKind() == Failure::LinAlg ? "" : citeLine(check);
  FailIfOp::create(b, !b(values.lookupOrDefault(check.getCondition())),
                   check.getKind() == Failure::LinAlg ? Refusal::LinAlg : Refusal::Check,
                   message + (check.getInBatch() ? "{*}" : "{#}") + line, iteration, message + line,
                   ValueRange());
}

Value StatementLowering::lowerLoad(LoadOp load) {
  const Access &access = statement.getAccessesOf(load).front();
  Value mask = maskFor(access);
  Value value = createGet(b, values.lookup(access.value), indicesFor(access), mask);
  auto literal = dyn_cast_or_null<IntegerAttr>(load.getLiteralAttr());
  if (!mask || !load.isGuarded() || (literal && literal.getValue().isZero()))
    return value;
  Value fallback = load.getFallback()
                       ? values.lookupOrDefault(load.getFallback())
                       : ConstantOp::create(b, load.getType(), load.getLiteralAttr()).getResult();
  return SelectOp::create(b, mask, value, fallback);
}

Value StatementLowering::locate(const Access &load) {
  Values operands;
  ArrayAttr subscripts = storeAll(b.getContext(), indicesFor(load), operands);
  return LocateOp::create(b, values.lookup(load.value), operands, subscripts);
}

Exprs StatementLowering::indicesFor(const Access &access) const {
  return llvm::map_to_vector<4>(indicesOf(access.subscripts),
                                [&](const Expr &index) { return translate(index); });
}

/// Whether no data can take the index out of range, as with `min(max(%k, 0), %n - 1)`. If `%n` is
/// 0, the check has then failed whatever it read.
static bool isClamped(const Statement &statement, const Access &access,
                      const Subscript &subscript) {
  Variables variables = statement.getVariables();
  Expr last = subscript.extent - 1;
  auto isInside = [&](const Expr &index) {
    return isSurelyAtLeast(last, index) && isSurelyAtLeast(index, last.min(0));
  };
  // Arithmetic on data that is not yet clamped could wrap.
  std::function<bool(const Expr &)> cannotWrap = [&](const Expr &index) {
    bool compares = index.is(ExprKind::Min) || index.is(ExprKind::Max);
    return llvm::all_of(index.getOperands(), [&](const Expr &operand) {
      return cannotWrap(operand) &&
             (compares || !variables.hasLoaded(operand) || isInside(operand));
    });
  };
  auto isLoaded = [&](Value axis) { return variables.hasLoaded(Expr(axis)); };
  return !access.condition && llvm::none_of(axesAround(access.op), isLoaded) &&
         isInside(subscript.index) && cannotWrap(subscript.index);
}

/// Emits the mask of an access, or returns null. It joins the access's condition, the test that an
/// optional tensor was passed, and the guards of an `else`. A subscript whose check has read data
/// gets a guard too, since another thread may have changed that data since. A load that cannot be
/// out of range drops its condition, and runs faster.
Value StatementLowering::maskFor(const Access &access) {
  bool isHarmless =
      !access.writes && llvm::all_of(access.subscripts, std::mem_fn(&Subscript::spans));
  Value mask = isHarmless ? Value() : values.lookupOrDefault(access.condition);
  if (access.tensor.getOptional())
    mask = joinMasks(b, mask, isPassed(b, statement.getDef(), access.tensor));
  for (Subscript subscript : access.subscripts) {
    bool isUnsure = needsCheckingLoop(statement, access, subscript) &&
                    (purpose != LoweringFor::Cpu || (checkReadsData(statement, access, subscript) &&
                                                     !isClamped(statement, access, subscript)));
    if (subscript.spans() || !(access.guarded || isUnsure))
      continue;
    subscript.index = translate(subscript.index);
    mask = joinMasks(b, mask, isInside(b, subscript));
  }
  return mask;
}

} // namespace opsmith
