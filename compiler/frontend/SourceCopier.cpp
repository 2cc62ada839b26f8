// An axis over a pack becomes an axis for each dimension that the pack stands for. One over a size
// that stands for a product becomes an axis for each factor, so that indexing it needs no division.
#include "compiler/frontend/SourceCopier.h"
#include "dialects/analysis/Axes.h"
#include "dialects/analysis/Subscripts.h"

using namespace mlir;

namespace opsmith {

SourceCopier::SourceCopier(DefOp source, Operation *place)
    : source(source), target(place->getParentOfType<DefOp>()), b(place) {}

void SourceCopier::copyBody(Block &block) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>())
      copy(op);
}

void SourceCopier::copyBlock(Block &from, Block &to) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(&to);
  for (Operation &op : from)
    copy(op);
}

void SourceCopier::copy(Operation &op) {
  SmallVector<Value> indices;
  if (auto map = dyn_cast<MapOp>(op)) {
    copyMap(map);
  } else if (isa<ScatterOp, ForOp, IterateOp, ReduceOp>(op)) {
    TypeSwitch<Operation *>(&op).Case<ScatterOp, ForOp, IterateOp, ReduceOp>(
        [&](auto scope) { copyScope(scope); });
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    copyLoad(load);
  } else if (auto temp = dyn_cast<TempOp>(op)) {
    copyTemp(temp);
  } else if (auto routine = dyn_cast<ExternOp>(op)) {
    copyExtern(routine);
  } else if (auto eval = dyn_cast<EvalOp>(op)) {
    Position position{translate(eval.getExpr(), eval.getIndices())};
    positions[eval] = {position};
  } else if (auto test = dyn_cast<TestOp>(op)) {
    ExprAttr expr = translate(test.getExpr(), test.getIndices()).store(b.getContext(), indices);
    scalars.map(test.getResult(), TestOp::create(b, op.getLoc(), indices, expr));
  } else if (auto put = dyn_cast<PutOp>(op)) {
    Value target = cast<ScatterOp>(op.getParentOp()).getTarget();
    ArrayAttr subscripts =
        storeAll(b.getContext(), translateSubscripts(target, put.getSubscripts(), put.getIndices()),
                 indices);
    PutOp::create(b, op.getLoc(), scalarFor(put.getValue()), indices, subscripts, put.getSkips(),
                  scalarFor(put.getCondition()));
  } else if (auto store = dyn_cast<StoreOp>(op)) {
    ArrayAttr subscripts = storeAll(
        b.getContext(),
        translateSubscripts(store.getTensor(), store.getSubscripts(), store.getIndices()), indices);
    StoreOp::create(b, op.getLoc(), scalarFor(store.getValue()),
                    standInFor(store.getTensor()).value, indices, subscripts, store.getSkips(),
                    scalarFor(store.getCondition()));
  } else if (auto check = dyn_cast<CheckOp>(op)) {
    CheckOp::create(b, op.getLoc(), scalarFor(check.getCondition()), check.getKind(),
                    check.getMessage(), check.getInBatch(), axesFor(check.getBatch()));
  } else {
    copyScalar(op);
  }
}

void SourceCopier::copyMap(MapOp map) {
  SmallVector<Value> axes(map.getBody()->getArguments());
  llvm::append_range(axes, map.getFixed());
  auto body = std::make_unique<Block>();
  TensorStandIn first = standInFor(map.getOutputs()[0]);
  for (auto [subscript, dims] : llvm::zip(exprsOf(map.getSubscripts()[0]), first.dims)) {
    bool hasFactors = subscript.is(ExprKind::Factors);
    for (auto [number, part] : llvm::enumerate(subscript.getFactors()))
      if (part.getPosition() < map.getBody()->getNumArguments())
        addAxes(axes[part.getPosition()], inTarget(hasFactors ? Dims{dims[0][number]} : dims),
                *body);
  }
  SmallVector<Value> outputs, indices(body->getArguments());
  SmallVector<Attribute> lists;
  for (auto [output, subscripts] : llvm::zip(map.getOutputs(), map.getSubscripts())) {
    outputs.push_back(standInFor(output).value);
    lists.push_back(
        storeAll(b.getContext(), translateSubscripts(output, subscripts, axes), indices));
  }
  auto clone =
      MapOp::create(b, map.getLoc(), outputs,
                    ValueRange(indices).drop_front(body->getNumArguments()), b.getArrayAttr(lists));
  clone.getRegion().push_back(body.release());
  copyBlock(*map.getBody(), *clone.getBody());
}

template <typename Scope>
void SourceCopier::copyScope(Scope scope) {
  auto clone = cast<Scope>(b.insert(scope->cloneWithoutRegions()));
  Block &body = clone.getRegion().emplaceBlock();
  Exprs starts, ranges;
  for (Value axis : axesOf(scope)) {
    AxisRange range = rangeOf(axis);
    Exprs dims = range.low.isConstant(0) ? findWrittenDims(axis).value_or(dimsFor(range.high))
                                         : Exprs{translate(range.high)};
    llvm::append_range(ranges, addAxes(axis, dims, body));
    starts.resize(ranges.size(), translate(range.low));
  }
  // A reduction over a pack of no dimensions has one iteration.
  if (ranges.empty() && !axesOf(scope).empty() && isa<ReduceOp>(scope)) {
    starts.push_back(0);
    ranges.push_back(1);
    body.addArgument(b.getIndexType(), scope.getLoc());
  }
  SmallVector<Value> indices;
  clone.setRangesAttr(storeAll(b.getContext(), ranges, indices));
  if (scope.getStarts())
    clone.setStartsAttr(storeAll(b.getContext(), starts, indices));
  clone.getIndicesMutable().assign(indices);
  if constexpr (std::is_same_v<Scope, ReduceOp>)
    clone.getAlongMutable().assign(axesFor(scope.getAlong()));
  if constexpr (std::is_same_v<Scope, IterateOp>) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(clone);
    for (OpOperand &operand : clone->getOpOperands().drop_front(indices.size()))
      operand.set(scalarFor(operand.get()));
    for (Value value : scope.getCarried())
      scalars.map(value, body.addArgument(typeFor(value.getType()), value.getLoc()));
  }
  if constexpr (std::is_same_v<Scope, ScatterOp>)
    clone.getTargetMutable().set(standInFor(scope.getTarget()).value);
  for (auto [result, own] : llvm::zip(scope->getResults(), clone->getResults())) {
    own.setType(typeFor(result.getType()));
    scalars.map(result, own);
  }
  if (scope->getNumRegions() > 1 && !scope->getRegion(1).empty()) {
    Block &combiner = clone->getRegion(1).emplaceBlock();
    for (BlockArgument value : scope->getRegion(1).getArguments())
      scalars.map(value, combiner.addArgument(typeFor(value.getType()), value.getLoc()));
    copyBlock(scope->getRegion(1).front(), combiner);
  }
  copyBlock(*scope.getBody(), body);
}

void SourceCopier::copyLoad(LoadOp load) {
  Type type = typeFor(load.getType());
  Value tensor = standInFor(load.getTensor()).value;
  Value value = load.getFallback() ? scalarFor(load.getFallback()) : Value();
  if (tensor) {
    SmallVector<Value> indices;
    ArrayAttr subscripts = storeAll(
        b.getContext(),
        translateSubscripts(load.getTensor(), load.getSubscripts(), load.getIndices()), indices);
    value = LoadOp::create(b, load.getLoc(), type, tensor, indices, subscripts, value,
                           load.getLiteralAttr(), scalarFor(load.getCondition()));
  } else if (!value) {
    value = ConstantOp::create(b, load.getLoc(), type, load.getLiteralAttr());
  }
  scalars.map(load.getResult(), value);
}

void SourceCopier::copyTemp(TempOp temp) {
  TensorStandIn standIn;
  Exprs all;
  for (const Expr &dim : exprsOf(temp.getDims(), temp.getIndices())) {
    Exprs own = dimsFor(dim);
    standIn.dims.push_back(
        llvm::map_to_vector<4>(own, [&](const Expr &each) { return toSignature(target, each); }));
    all.append(own);
  }
  SmallVector<Value> indices;
  ArrayAttr dims = storeAll(b.getContext(), all, indices);
  standIn.value = TempOp::create(b, temp.getLoc(), temp.getType(), temp.getLabel(),
                                 typeFor(temp.getElement()), indices, dims);
  tensors[temp] = standIn;
}

/// A pack may come to stand for named dimensions, so each tensor's rank is spelled out.
void SourceCopier::copyExtern(ExternOp routine) {
  SmallVector<Value> values, indices;
  SmallVector<Attribute> all;
  for (PassedAttr passed : routine.getPassedList().getAsRange<PassedAttr>()) {
    size_t first = values.size();
    Attribute literal = passed.getLiteral();
    if (passed.getValue() >= 0)
      for (Value value : routine.getValues().slice(passed.getValue(), 1 + passed.is(Passing::Into)))
        if (literal = literals.lookup(value); !literal)
          values.push_back(passed.isTensor() ? standInFor(value).value : scalarFor(value));
    auto exprs = llvm::map_to_vector(
        passed.getExprs(), [&](ExprAttr expr) { return translate(expr, routine.getIndices()); });
    all.push_back(b.getAttr<PassedAttr>(
        passed.getPassing(), first < values.size() ? static_cast<int>(first) : -1,
        passed.isTensor() ? static_cast<int>(itemRank(routine, passed)) : passed.getNumber(),
        passed.getSkipped(), storeAll(b.getContext(), exprs, indices),
        passed.getType() ? typeFor(passed.getType()) : Type(), literal));
  }
  auto clone = cast<ExternOp>(b.clone(*routine));
  if (routine.getSkip())
    clone.setSkipAttr(
        translate(*routine.getSkip(), routine.getIndices()).store(b.getContext(), indices));
  clone.getValuesMutable().assign(values);
  clone.getIndicesMutable().assign(indices);
  clone.setPassedListAttr(b.getArrayAttr(all));
  if (routine.getSelector())
    clone.setSelector(typeFor(*routine.getSelector()));
}

void SourceCopier::copyScalar(Operation &op) {
  auto operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) -> Value {
    if (!operand.getType().isIndex())
      return scalarFor(operand);
    SmallVector<Value> indices;
    // Only a `cast` can take the position of an axis over a pack.
    Expr flat = flatPositionOf(operand);
    if (!flat.is(ExprKind::Operand))
      flat = flat.substitute([&](Value leaf) {
        if (!isAxis(leaf) || !rangeOf(leaf).isPack())
          return Expr();
        Value position = CastOp::create(b, op.getLoc(), b.getI64Type(), leaf);
        return Expr(Value(CastOp::create(b, op.getLoc(), b.getIndexType(), position)));
      });
    ExprAttr expr = flat.store(b.getContext(), indices);
    return expr.is(ExprKind::Operand) ? indices[0] : EvalOp::create(b, op.getLoc(), indices, expr);
  });
  Operation *clone = b.insert(op.clone());
  clone->setOperands(operands);
  for (auto [result, own] : llvm::zip(op.getResults(), clone->getResults())) {
    own.setType(typeFor(result.getType()));
    if (result.getType().isIndex())
      positions[result] = {{Expr(own)}};
    else
      scalars.map(result, own);
  }
}

Type SourceCopier::typeFor(Type type) {
  if (auto derived = dyn_cast<DerivedType>(type))
    return target.getDerived(typeFor(derived.getVariable()), derived.getIsComplex());
  return types.lookup_or(type, type);
}

/// An op's optional operand may be null, and then stays so.
Value SourceCopier::scalarFor(Value value) {
  if (Attribute literal = literals.lookup(value))
    return ConstantOp::create(b, value.getLoc(), typeFor(value.getType()), literal);
  return scalars.lookupOrDefault(value);
}

Exprs SourceCopier::inTarget(ArrayRef<ExprAttr> dims) {
  return llvm::map_to_vector<4>(dims, [&](ExprAttr dim) { return fromSignature(target, dim); });
}

/// What a range or a temp's dimension stands for.
Exprs SourceCopier::dimsFor(const Expr &dim) {
  auto size = dyn_cast_or_null<BlockArgument>(dim.getValue());
  if (size && size.getOwner() == source.getBody() && sizes.contains(size.getArgNumber()))
    return inTarget(sizes[size.getArgNumber()]);
  return {translate(dim)};
}

/// If the axis covers a whole dimension of a tensor that is written, returns what replaces that
/// dimension. The new axes must run over these very dimensions, and not over others that a
/// `require` makes equal to them.
std::optional<Exprs> SourceCopier::findWrittenDims(Value axis) {
  for (Operation *user : axis.getUsers()) {
    auto map = dyn_cast<MapOp>(user);
    auto store = dyn_cast<StoreOp>(user);
    if (!map && !store)
      continue;
    Value tensor = map ? map.getOutputs()[0] : store.getTensor();
    Exprs indices =
        map ? indicesOfOutput(map, 0) : exprsOf(store.getSubscripts(), store.getIndices());
    for (auto [index, dim, dims] :
         llvm::zip(indices, source.getTensor(tensor).getDims(), standInFor(tensor).dims))
      if (index == Expr(axis) && fromSignature(source, dim) == rangeOf(axis).high)
        return inTarget(dims);
  }
  return std::nullopt;
}

/// The new axes that stand for some of the source's.
SmallVector<Value> SourceCopier::axesFor(ValueRange axes) {
  SmallVector<Value> own;
  for (Value axis : axes)
    llvm::append_range(own, llvm::make_filter_range(flatPositionOf(axis).getLeaves(), isAxis));
  return own;
}

/// Replaces an axis by one for each factor of `dims`, as arguments of `body`. Returns their ranges.
Exprs SourceCopier::addAxes(Value axis, ArrayRef<Expr> dims, Block &body) {
  Exprs ranges;
  Positions all;
  for (const Expr &dim : dims) {
    Exprs parts;
    Expr flat = 0;
    for (const Expr &factor : dim.getFactors()) {
      parts.emplace_back(body.addArgument(b.getIndexType(), axis.getLoc()));
      flat = flat * ranges.emplace_back(extentOf(factor)) + parts.back();
    }
    all.push_back({flat, dim, parts.size() > 1 ? Expr::node(ExprKind::Factors, parts) : Expr()});
  }
  positions[axis] = all;
  return ranges;
}

/// An index that is no axis, `eval` or `cast` is a size of the source.
SourceCopier::Positions SourceCopier::positionsOf(Value index) {
  if (auto known = positions.find(index); known != positions.end())
    return known->second;
  Expr count = 1;
  for (const Expr &dim : inTarget(sizes.lookup(cast<BlockArgument>(index).getArgNumber())))
    count = count * extentOf(dim);
  return {{count}};
}

/// An axis over a pack gives its row-major position among the dimensions that stand for the pack.
Expr SourceCopier::flatPositionOf(Value index) {
  Expr flat;
  for (const Position &position : positionsOf(index))
    flat = flat ? flat * extentOf(position.dim) + position.flat : position.flat;
  return flat ? flat : 0;
}

Expr SourceCopier::translate(const Expr &expr) {
  return expr.substitute([&](Value leaf) { return flatPositionOf(leaf); });
}

Exprs SourceCopier::translateSubscripts(Value tensor, Attribute subscripts, ValueRange indices) {
  TensorStandIn standIn = standInFor(tensor);
  ParameterAttr own = source.getTensor(tensor);
  Exprs result = llvm::map_to_vector<4>(standIn.at, [](Value axis) { return Expr(axis); });
  for (auto [index, dim, given] : llvm::zip(exprsOf(subscripts), own.getDims(), standIn.dims)) {
    Exprs dims = inTarget(given);
    Positions all;
    if (index.is(ExprKind::Operand)) {
      all = positionsOf(indices[index.getPosition()]);
    } else if (!index.is(ExprKind::Factors)) {
      all = {{translate(index, indices)}};
    } else if (!dims.empty()) {
      Expr parts = translate(index, indices), flat = 0;
      for (auto [part, factor] : llvm::zip(parts.getOperands(), dim.getOperands()))
        flat = flat * translate(factor, source.getBody()->getArguments()) + part;
      all = {{flat, dims[0],
              dims[0].getFactors().size() == dim.getOperands().size() ? parts : Expr()}};
    }
    // Shapes that broadcast are aligned at their ends.
    for (auto [position, target] : llvm::zip(ArrayRef(all).take_back(dims.size()), dims))
      result.push_back(broadcastsIn(own, dim) && target.isConstant(1) ? Expr(0)
                       : position.factors && position.dim == target   ? position.factors
                                                                      : position.flat);
  }
  Exprs arranged(ArrayRef(result).drop_front(standIn.at.size()));
  for (auto [place, index] : llvm::zip(standIn.order, arranged))
    result[standIn.at.size() + place] = index;
  return result;
}

} // namespace opsmith
