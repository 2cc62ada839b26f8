#include "compiler/rewriting/SourceBuilder.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith::rewriting {

Ranges rangesOf(ValueRange axes, const IRMapping &copies) {
  return llvm::map_to_vector<4>(axes, [&](Value axis) {
    AxisRange range = rangeOf(axis);
    return Range{{substitute(range.low, copies), substitute(range.high, copies)}, axis.getLoc()};
  });
}

Value SourceBuilder::number(int64_t value, Type type) {
  return ConstantOp::create(*this, type, integerLiteral(getContext(), value));
}

Value SourceBuilder::convert(Value value, Type type) {
  return value.getType() == type ? value : CastOp::create(*this, type, value);
}

Value SourceBuilder::compare(Comparison comparison, Value lhs, Value rhs) {
  return CompareOp::create(*this, comparison, lhs, rhs);
}

Value SourceBuilder::onlyIf(Value condition, Value value) {
  return SelectOp::create(*this, condition, value, number(0, value.getType()));
}

Value SourceBuilder::evaluate(const Expr &index) {
  Values operands;
  ExprAttr stored = index.store(getContext(), operands);
  return index.is(ExprKind::Operand) ? operands[0] : EvalOp::create(*this, operands, stored);
}

Value SourceBuilder::test(const Expr &condition) {
  Values operands;
  ExprAttr stored = condition.store(getContext(), operands);
  return TestOp::create(*this, operands, stored);
}

Expr SourceBuilder::positionOf(Value axis) {
  return Expr(rangeOf(axis).isPack() ? convert(convert(axis, getI64Type()), getIndexType()) : axis);
}

Value SourceBuilder::temp(const Twine &label, Type element, ArrayRef<Expr> dims) {
  Values sizes;
  ArrayAttr stored = storeAll(getContext(), dims, sizes);
  return TempOp::create(*this, getType<opsmith::TensorType>(), label.str(), element, sizes, stored);
}

Value SourceBuilder::load(const Element &element) {
  Values operands;
  ArrayAttr subscripts = storeAll(getContext(), element.indices, operands);
  return LoadOp::create(*this, elementTypeOf(element.tensor), element.tensor, operands, subscripts,
                        Value(), element.isGuarded ? integerLiteral(getContext(), 0) : Attribute(),
                        element.condition);
}

void SourceBuilder::store(Value value, const Element &element) {
  Values operands;
  ArrayAttr subscripts = storeAll(getContext(), element.indices, operands);
  StoreOp::create(*this, value, element.tensor, operands, subscripts, element.isGuarded,
                  element.condition);
}

void SourceBuilder::put(Value value, const Element &element) {
  Values operands;
  ArrayAttr subscripts = storeAll(getContext(), element.indices, operands);
  PutOp::create(*this, value, operands, subscripts, element.isGuarded, element.condition);
}

void SourceBuilder::accumulate(Value value, const Element &element) {
  scatter(element.tensor, {}, [&](ValueRange) { put(value, element); });
}

/// Creates a `for`, a scatter, a reduction or a loop, and enters its body. Its operands are
/// `before`, the leaves of its ranges, and `after`.
/// `%i < %batch` would run over the pack's dimensions. So a plain range over the pack's element
/// count is stored as `%i < max(%batch, 0)`.
template <typename Op>
Op SourceBuilder::createScope(ArrayRef<Range> ranges, TypeRange types, ValueRange before,
                              ValueRange after) {
  Exprs starts, ends;
  for (const Range &range : ranges) {
    bool counts = isPackSize(range.values.high.getValue()) && !range.values.isPack();
    starts.push_back(range.values.low);
    ends.push_back(counts ? range.values.high.max(0) : extentOf(range.values.high));
  }
  Values indices;
  OperationState state(getLoc(), Op::getOperationName());
  auto &properties = state.getOrAddProperties<typename Op::Properties>();
  properties.ranges = storeAll(getContext(), ends, indices);
  if (!llvm::all_of(starts, [](const Expr &start) { return start.isConstant(0); }))
    properties.starts = storeAll(getContext(), starts, indices);
  if constexpr (llvm::is_one_of<Op, IterateOp, ReduceOp>::value) {
    properties.operandSegmentSizes[0] = static_cast<int32_t>(indices.size());
    properties.operandSegmentSizes[1] = static_cast<int32_t>(after.size());
  }
  state.addOperands(before);
  state.addOperands(indices);
  state.addOperands(after);
  state.addTypes(types);
  Block &body = state.addRegion()->emplaceBlock();
  for (const Range &range : ranges)
    body.addArgument(getIndexType(), range.location);
  if (std::is_same_v<Op, ReduceOp>)
    state.addRegion();
  auto op = cast<Op>(OpBuilder::create(state));
  setInsertionPointToEnd(op.getBody());
  return op;
}

ForOp SourceBuilder::forEach(ArrayRef<Range> ranges, Filler fill) {
  InsertionGuard guard(*this);
  auto scope = createScope<ForOp>(ranges, {}, {}, {});
  fill(axesOf(scope));
  return scope;
}

/// Calls `addAxis` with the extent of each item, pack, dimension or factor, and returns the
/// indices.
static Exprs indexAll(Value tensor, function_ref<Expr(const Expr &extent)> addAxis) {
  Exprs indices;
  if (Expr length = lengthOf(tensor))
    indices.push_back(Expr::node(ExprKind::Item, addAxis(length)));
  for (const Expr &dim : dimsOf(tensor)) {
    Exprs parts = llvm::map_to_vector<4>(dim.getFactors(), addAxis);
    indices.push_back(parts.size() > 1 ? Expr::node(ExprKind::Factors, parts) : parts[0]);
  }
  return indices;
}

static Location locationOfAxis(size_t number, Location location) {
  return named("i" + Twine(number), location);
}

ForOp SourceBuilder::forEachElement(Value tensor, function_ref<void(const Exprs &)> visit) {
  Ranges ranges;
  indexAll(tensor, [&](const Expr &extent) {
    ranges.push_back({AxisRange::upTo(extent), locationOfAxis(ranges.size(), getLoc())});
    return Expr(0);
  });
  return forEach(ranges, [&](ValueRange axes) {
    size_t next = 0;
    visit(indexAll(tensor, [&](const Expr &) { return Expr(axes[next++]); }));
  });
}

MapOp SourceBuilder::map(ValueRange tensors, function_ref<Values(const Exprs &)> fill) {
  InsertionGuard guard(*this);
  auto body = std::make_unique<Block>();
  Exprs indices = indexAll(tensors[0], [&](const Expr &) {
    return Expr(
        body->addArgument(getIndexType(), locationOfAxis(body->getNumArguments(), getLoc())));
  });
  Values axes(body->getArguments());
  SmallVector<Attribute> lists(tensors.size(), storeAll(getContext(), indices, axes));
  auto op = MapOp::create(*this, tensors, ValueRange(), getArrayAttr(lists));
  op.getRegion().push_back(body.release());
  setInsertionPointToEnd(op.getBody());
  YieldOp::create(*this, fill(indices));
  return op;
}

ScatterOp SourceBuilder::scatter(Value target, ArrayRef<Range> ranges, Filler fill) {
  InsertionGuard guard(*this);
  auto scope = createScope<ScatterOp>(ranges, {}, target, {});
  scope.setCombiner(Combiner::Add);
  fill(axesOf(scope));
  return scope;
}

ReduceOp SourceBuilder::reduce(ArrayRef<Range> ranges, ArrayRef<Attribute> combiners,
                               TypeRange types, function_ref<Values(ValueRange)> fill) {
  InsertionGuard guard(*this);
  auto scope = createScope<ReduceOp>(ranges, types, {}, {});
  scope.setCombinersAttr(getArrayAttr(combiners));
  scope.setIdentitiesAttr(getArrayAttr({}));
  YieldOp::create(*this, fill(axesOf(scope)));
  return scope;
}

Value SourceBuilder::sum(ArrayRef<Range> ranges, Type type, function_ref<Value(ValueRange)> fill) {
  if (ranges.empty())
    return fill({});
  return reduce(ranges, getAttr<CombinerAttr>(Combiner::Add), type,
                [&](ValueRange axes) { return Values{fill(axes)}; })
      .getResult(0);
}

IterateOp SourceBuilder::iterate(ArrayRef<Range> ranges, ValueRange inits, Yielder fill) {
  InsertionGuard guard(*this);
  auto scope = createScope<IterateOp>(ranges, inits.getTypes(), {}, inits);
  for (Value init : inits)
    scope.getBody()->addArgument(init.getType(), getLoc());
  if (Values next = fill(scope.getAxes(), scope.getCarried()); !next.empty())
    YieldOp::create(*this, next);
  return scope;
}

void SourceBuilder::inStatement(function_ref<void()> fill) {
  if (isa<DefOp>(getBlock()->getParentOp()))
    forEach({}, [&](ValueRange) { fill(); });
  else
    fill();
}

void SourceBuilder::take(Block &block) {
  bool ends = !block.empty() && block.back().hasTrait<OpTrait::IsTerminator>();
  getBlock()->getOperations().splice(getInsertionPoint(), block.getOperations(), block.begin(),
                                     ends ? std::prev(block.end()) : block.end());
}

void SourceBuilder::take(Operation *scope, ValueRange axes) {
  replaceEach(axesOf(scope), axes);
  take(scope->getRegion(0).front());
}

void replaceEach(ValueRange values, ValueRange replacements) {
  for (auto [value, replacement] : llvm::zip_equal(values, replacements))
    value.replaceAllUsesWith(replacement);
}

void guardLoads(Operation *op) {
  op->walk([](LoadOp load) {
    if (!load.isGuarded() && !Element::of(load).spans())
      load.setLiteralAttr(integerLiteral(load.getContext(), 0));
  });
}

} // namespace opsmith::rewriting
