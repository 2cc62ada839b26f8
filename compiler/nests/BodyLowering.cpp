#include "compiler/nests/BodyLowering.h"
#include "dialects/analysis/CombinerLaws.h"

using namespace mlir;

namespace opsmith {

void BodyLowering::lowerBlock(Block &block) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>())
      lower(op);
}

void BodyLowering::lowerMap(MapOp map) {
  nests.nest(llvm::to_vector(statement.getAxesOf(map)), {}, [&] {
    ArrayRef<Access> writes = statement.getAccessesOf(map.getBody()->getTerminator());
    auto cursors = llvm::map_to_vector(
        writes, [&](const Access &access) { return nests.cursorOf(nests.viewOf(access), access); });
    lowerBlock(*map.getBody());
    for (auto [access, cursor, value] : llvm::zip(writes, cursors, writes[0].op->getOperands()))
      write(values.lookupOrDefault(value),
            nests.guard(nests.locate(nests.viewOf(access), access, cursor), access));
  });
}

static Attribute identityOf(Builder &b, Combiner combiner) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (combiner == Combiner::Min || combiner == Combiner::Max)
    return b.getF64FloatAttr(combiner == Combiner::Min ? infinity : -infinity);
  return b.getI64IntegerAttr(combiner == Combiner::Mul);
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

void BodyLowering::lowerReduce(ReduceOp reduce) {
  auto combiners = llvm::to_vector(reduce.getCombiners().getAsValueRange<CombinerAttr>());
  SmallVector<Value> identities;
  for (auto [number, type] : llvm::enumerate(reduce.getResultTypes()))
    identities.push_back(ConstantOp::create(b, type,
                                            combiners.empty() ? reduce.getIdentities()[number]
                                                              : identityOf(b, combiners[number])));
  auto fold = FoldOp::create(b, reduce.getResultTypes(), identities);
  b.createBlock(&fold.getRegion());
  nests.nest(llvm::to_vector(statement.getAxesOf(reduce)), {}, [&] {
    lowerBlock(*reduce.getBody());
    TakeOp::create(b,
                   llvm::map_to_vector(reduce.getBody()->getTerminator()->getOperands(),
                                       [&](Value value) { return values.lookupOrDefault(value); }));
  });
  if (combiners.empty()) {
    reduce.getCombine().cloneInto(&fold.getCombine(), values);
    guardIdentity(reduce, fold.getCombine().front());
  } else {
    Block *block = b.createBlock(&fold.getCombine());
    size_t count = combiners.size();
    for (size_t i = 0; i < 2 * count; ++i)
      block->addArgument(reduce.getType(i % count), b.getLoc());
    YieldOp::create(b, llvm::map_to_vector(llvm::seq(count), [&](size_t i) {
                      return combine(combiners[i], block->getArgument(i),
                                     block->getArgument(count + i));
                    }));
  }
  b.setInsertionPointAfter(fold);
  values.map(reduce.getResults(), fold.getResults());
}

void BodyLowering::lower(Operation &op) {
  if (auto map = dyn_cast<MapOp>(op))
    return lowerMap(map);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return lowerReduce(reduce);
  Value result = op.getResult(0);
  if (isa<LoadOp>(op)) {
    values.map(result, lowerLoad(statement.getAccessesOf(&op).front()));
  } else if (ExprAttr expr = computed.lookup(&op)) {
    values.map(result, convert(nests.evaluate(expr), result.getType()));
  } else if (!isa<EvalOp, TempOp>(op)) {
    Value clone = b.clone(op, values)->getResult(0);
    if (result.getType().isIndex())
      nests.bind(statement.resolve(result).getPosition(), clone);
  }
}

Value BodyLowering::lowerLoad(const Access &access) {
  auto load = cast<LoadOp>(access.op);
  if (mode.isNumber && access.tensor.getNumberType())
    return nests.slot(layout.ofTail(access.tensor) + NUMBER_VALUE, load.getType(),
                      access.tensor.getName().getValue());
  Element element = nests.guard(nests.locate(nests.viewOf(access), access), access);
  Value value = read(element);
  // From a temp, a half comes as the f32 that holds it.
  if (element.type != load.getType())
    value = UnrealizedConversionCastOp::create(b, load.getType(), value).getResult(0);
  auto literal = dyn_cast_or_null<IntegerAttr>(load.getLiteralAttr());
  if (!element.mask || !load.isGuarded() || (literal && literal.getValue().isZero()))
    return value;
  Value fallback = load.getFallback()
                       ? values.lookupOrDefault(load.getFallback())
                       : ConstantOp::create(b, load.getType(), load.getLiteralAttr()).getResult();
  return SelectOp::create(b, element.mask, value, fallback);
}

Value BodyLowering::combine(Combiner combiner, Value lhs, Value rhs) {
  switch (combiner) {
  case Combiner::Add:
    return AddOp::create(b, lhs, rhs);
  case Combiner::Mul:
    return MulOp::create(b, lhs, rhs);
  case Combiner::Min:
    return MinOp::create(b, lhs, rhs);
  default:
    return MaxOp::create(b, lhs, rhs);
  }
}

void BodyLowering::accumulate(const Element &element) {
  Value value = values.lookupOrDefault(cast<PutOp>(statement.getAccesses().back().op).getValue());
  Combiner combiner = cast<ScatterOp>(statement.getOp()).getCombiner();
  if (combiner == Combiner::Set)
    return write(value, element);
  Value old = read(element);
  write(combine(combiner, old, convert(value, element.type)), element);
}

/// Along an axis on which no cursor moves, one iteration tells as much as all.
static void skipRepeats(NestOp nest) {
  IndexBuilder b(nest);
  for (auto [axis, extent] : llvm::enumerate(nest.getExtentsMutable())) {
    if (nest.isPack(axis))
      continue;
    Index moves = b.index(0);
    for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
      moves = moves | nest.getSteps(cursor)[axis];
    Value once = b(extent.get()).min(1);
    extent.set((moves == 0).select(once, extent.get()));
  }
}

Index BodyLowering::holdsAnywhere(ArrayRef<unsigned> axes, function_ref<Value()> fill) {
  IndexBuilder &before = nests.before();
  Element flag{b.getI64Type(), {}, before.index(0)};
  if (mode.isOnGpu) {
    before.runtimeOrReturn("lower_flag", before.frame());
    flag.base = ScratchOp::create(before, flag.offset);
  } else {
    flag.base = BufferOp::create(before, byteWidth(flag.type));
    write(b.zero(flag.type), flag);
  }
  nests.nest(axes, {}, [&] {
    Value holds = fill();
    write(b.integer(flag.type, 1), {flag.type, flag.base, flag.offset, holds});
    skipRepeats(cast<NestOp>(b.getBlock()->getParentOp()));
  });
  if (!mode.isOnGpu)
    return b(read(flag)) != 0;
  b.runtimeOrReturn("await_flag", b.frame());
  return b(b.runtime("flag", b.frame(), b.getIndexType())) != 0;
}

Type BodyLowering::accumulatorType() const {
  Combiner combiner = cast<ScatterOp>(statement.getOp()).getCombiner();
  Type type = storedType(statement.getAccesses().back().tensor);
  bool rounds = combiner == Combiner::Add || combiner == Combiner::Mul;
  return rounds && isHalf(type) ? b.getF32Type() : type;
}

} // namespace opsmith
