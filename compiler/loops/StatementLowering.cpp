#include "compiler/loops/StatementLowering.h"
#include "codegen/common/Memory.h"
#include "compiler/entry/Entry.h"
#include "dialects/analysis/CombinerLaws.h"
#include "dialects/analysis/FrameLayout.h"

using namespace mlir;

namespace opsmith {

Value lowerTemp(IndexBuilder &b, TempOp temp) {
  return createScratch(b, temp.getLabel(), temp.getElement(),
                       exprsOf(temp.getDims(), temp.getIndices()));
}

void StatementLowering::lowerStatement() {
  Operation *op = statement.getOp();
  if (auto map = dyn_cast<MapOp>(op))
    return lowerMap(map);
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return lowerScatter(scatter);
  // Checks run in order, so that the message names the first iteration that fails.
  loopOver(axesOf(op), statement.mayFail() ? AxisKind::Sequential : AxisKind::Parallel,
           [&] { lowerBody(op); });
}

/// The axis over a list's items covers only the run at hand.
Axes StatementLowering::describeAxes(ValueRange axes, AxisKind kind) const {
  Axes own = axesLike(axes, kind);
  for (auto [axis, described] : llvm::zip(axes, own))
    if (RunsOp run = runs; run && axis == statement.getItemAxis())
      described.range = {Expr(run.getFirst()), Expr(run.getFirst()) + Expr(run.getCount())};
  return own;
}

void StatementLowering::loopOver(ValueRange axes, AxisKind kind, function_ref<void()> fill) {
  buildLoop(b, describeAxes(axes, kind), [&](ValueRange own) {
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
  TypeSwitch<Operation *>(&op)
      .Case([&](MapOp map) { lowerMap(map); })
      .Case([&](ReduceOp reduce) { lowerReduce(reduce); })
      .Case([&](CheckOp check) { lowerCheck(check); })
      .Case([&](LoadOp load) { values.map(load.getResult(), lowerLoad(load)); })
      .Case([&](TempOp temp) { values.map(temp.getResult(), lowerTemp(b, temp)); })
      .Case<EvalOp, TestOp>([&](auto named) {
        Value result = named.getResult();
        values.map(result, valueOf(b, translate(Expr(result))));
      })
      .Default([&](Operation *) { b.clone(op, values); });
}

Expr StatementLowering::translate(const Expr &expr) const {
  return expr.substitute([&](Value leaf) { return Expr(values.lookupOrDefault(leaf)); });
}

void StatementLowering::lowerMap(MapOp map) {
  loopOver(axesOf(map), AxisKind::Parallel, [&] {
    Values yielded = lowerBody(map);
    for (auto [write, value] :
         llvm::zip(statement.getAccessesOf(map.getBody()->getTerminator()), yielded))
      createSet(b, values.lookup(write.value), indicesFor(write), value);
  });
}

void StatementLowering::lowerScatter(ScatterOp scatter) {
  loopOver(axesOf(scatter), AxisKind::Sequential, [&] {
    const Access &put = statement.getAccesses().back();
    Value value = lowerBody(scatter)[0];
    Values operands;
    ArrayAttr subscripts = storeAll(b.getContext(), indicesFor(put), operands);
    UpdateOp::create(b, values.lookup(put.value), operands, subscripts, maskFor(put), value,
                     scatter.getCombiner(), scatter.getInitialAttr());
  });
}

/// Makes a copy of the reduction's region give the identity, and not NaN, for two identities.
static void guardIdentity(ReduceOp reduce, Block &combiner) {
  ImplicitLocOpBuilder b(reduce.getLoc(), combiner.getTerminator());
  for (const IdentityHazard &hazard : findIdentityHazards(reduce)) {
    OpOperand &result = combiner.getTerminator()->getOpOperand(hazard.value);
    Value areBoth;
    for (unsigned cause : hazard.causes) {
      Value identity = ConstantOp::create(b, reduce.getType(cause), reduce.getIdentities()[cause]);
      for (unsigned number : {cause, cause + reduce.getNumResults()}) {
        Value is = CompareOp::create(b, Comparison::Eq, combiner.getArgument(number), identity);
        areBoth = areBoth ? MulOp::create(b, areBoth, is) : is;
      }
    }
    result.set(SelectOp::create(b, areBoth, combiner.getArgument(hazard.value), result.get()));
  }
}

void StatementLowering::lowerReduce(ReduceOp reduce) {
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
    reduce.getCombine().cloneInto(&loop.getCombine(), values);
    guardIdentity(reduce, loop.getCombine().front());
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
  FailIfOp::create(b, !b(values.lookupOrDefault(check.getCondition())),
                   check.getKind() == Failure::LinAlg ? Refusal::LinAlg : Refusal::Check,
                   message + (check.getInBatch() ? "{*}" : "{#}"), iteration, message,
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

/// An access is masked where it has an `else`. So is one at a loaded index, although the call
/// checks those first: a GPU cannot always wait for that check, and another thread may change the
/// index.
Value StatementLowering::maskFor(const Access &access) {
  Value mask;
  if (access.tensor.getOptional())
    mask = isPassed(b, statement.getDef(), access.tensor);
  for (Subscript subscript : access.subscripts) {
    if (subscript.spans() ||
        !(access.guarded || statement.getVariables().hasLoaded(subscript.index)))
      continue;
    subscript.index = translate(subscript.index);
    Index inside = isInside(b, subscript);
    mask = mask ? b(mask) & inside : inside;
  }
  return mask;
}

} // namespace opsmith
