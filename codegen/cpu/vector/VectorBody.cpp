// A value that is uniform, or grows by a constant, is kept as the scalar of lane 0, and becomes a
// vector only when some vector op needs it. So addresses stay scalar, and accesses dense.
#include "codegen/cpu/vector/VectorBody.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith {
namespace {

class BodyEmitter {
public:
  BodyEmitter(IndexBuilder &builder, NestOp nest, int64_t lanes)
      : b(builder), nest(nest), analysis(nest), lanes(lanes) {}

  SmallVector<WriteOp> emit(const Iterations &iterations);

private:
  void emitRead(ReadOp read);
  WriteOp emitWrite(WriteOp write, bool nontemporal);
  void emitTake(TakeOp take, Value repeated);
  void emitElementwise(Operation *op);
  Index lanesBelow(Value count) {
    Type narrow = b.getIntegerType(8 * widestScalar(nest));
    return laneNumbers(narrow).unsignedLess(splat(b(count).to(narrow)));
  }
  Value maskFor(Value own);
  Value vectorOf(Value value);
  Index splat(Value scalar) {
    return b(b.createOrFold<vector::BroadcastOp>(widen(scalar.getType()), scalar));
  }
  Index laneNumbers(Type type);
  VectorType widen(Type type) const { return VectorType::get(lanes, type); }

  IndexBuilder &b;
  NestOp nest;
  LaneAnalysis analysis;
  int64_t lanes;
  IRMapping scalars;
  DenseMap<Value, Value> vectors;
  Value active; // null if all lanes are
  bool prefetches = true;
};

} // namespace

SmallVector<WriteOp> emitVectorBody(IndexBuilder &builder, NestOp nest, Iterations iterations) {
  return BodyEmitter(builder, nest, iterations.lanes).emit(iterations);
}

SmallVector<WriteOp> BodyEmitter::emit(const Iterations &iterations) {
  prefetches = iterations.prefetches;
  if (iterations.count)
    active = lanesBelow(iterations.count);
  for (auto [cursor, start, step] :
       llvm::zip(nest.getBody()->getArguments(), nest.getStarts(), nest.getSteps())) {
    Value value = b(start) + b(iterations.first) * step;
    scalars.map(cursor, value);
    if (!analysis.stepOf(cursor))
      vectors[cursor] = splat(value) + laneNumbers(b.getIndexType()) * splat(step);
  }

  SmallVector<WriteOp> writes;
  for (Operation &op : *nest.getBody()) {
    if (auto write = dyn_cast<WriteOp>(op)) {
      writes.push_back(emitWrite(write, iterations.nontemporal && write.getStreaming()));
    } else if (auto take = dyn_cast<TakeOp>(op)) {
      emitTake(take, iterations.repeated);
    } else if (analysis.stepOf(op.getResult(0)).has_value()) {
      b.clone(op, scalars);
    } else if (auto read = dyn_cast<ReadOp>(op)) {
      emitRead(read);
    } else if (auto guard = dyn_cast<WithinOp>(op)) {
      Index value = b(vectorOf(guard.getValue())), above = value >= vectorOf(guard.getLow());
      Value inside = above & (value <= vectorOf(guard.getHigh()));
      vectors[guard] = inside;
    } else {
      emitElementwise(&op);
    }
  }
  return writes;
}

/// A read with a small constant stride keeps a scalar offset. Any other becomes a gather.
void BodyEmitter::emitRead(ReadOp read) {
  std::optional<int64_t> step = analysis.elementStep(read.getOffset(), read.getResultTypes());
  Value offset = step ? scalars.lookupOrDefault(read.getOffset()) : vectorOf(read.getOffset());
  SmallVector<Type> types(read.getNumResults(), widen(read.getType(0)));
  auto wide = ReadOp::create(b, types, scalars.lookupOrDefault(read.getBase()), offset,
                             maskFor(read.getMask()), prefetches ? Value(read.getAhead()) : Value(),
                             step.value_or(1));
  for (auto [part, own] : llvm::zip(read.getParts(), wide.getParts()))
    vectors[part] = own;
}

WriteOp BodyEmitter::emitWrite(WriteOp write, bool nontemporal) {
  if (analysis.raisesFlag(write)) {
    Value mask = maskFor(write.getMask());
    if (mask && isa<VectorType>(mask.getType()))
      mask = vector::ReductionOp::create(b, vector::CombiningKind::OR, mask);
    auto once = cast<WriteOp>(b.clone(*write, scalars));
    if (mask)
      once.getMaskMutable().assign(mask);
    return once;
  }
  auto parts = llvm::map_to_vector(write.getParts(), [&](Value part) { return vectorOf(part); });
  return WriteOp::create(b, parts, scalars.lookupOrDefault(write.getBase()),
                         scalars.lookupOrDefault(write.getOffset()), maskFor(write.getMask()),
                         prefetches && !nontemporal ? Value(write.getAhead()) : Value(), Value(),
                         *analysis.elementStep(write.getOffset(), write.getParts().getTypes()),
                         nontemporal, CombinerAttr());
}

void BodyEmitter::emitTake(TakeOp take, Value repeated) {
  SmallVector<Value> values;
  for (auto [value, identity] : llvm::zip(take.getValues(), take.getFold().getIdentities())) {
    values.push_back(vectorOf(value));
    if (active)
      values.back() = b(active).select(values.back(), identity);
    if (repeated)
      values.back() = lanesBelow(repeated).select(identity, values.back());
  }
  TakeOp::create(b, values);
}

void BodyEmitter::emitElementwise(Operation *op) {
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, vectorOf(operand));
  Operation *wide = b.clone(*op, operands);
  for (auto [result, own] : llvm::zip(op->getResults(), wide->getResults())) {
    own.setType(widen(result.getType()));
    vectors[result] = own;
  }
}

/// Combines an access's own mask with that of the active lanes. If all lanes are active and agree,
/// the mask stays a scalar, which is lowered to a branch.
Value BodyEmitter::maskFor(Value own) {
  if (!own)
    return active;
  if (active)
    return b(vectorOf(own)) & active;
  return analysis.isUniform(own) ? scalars.lookupOrDefault(own) : vectorOf(own);
}

Value BodyEmitter::vectorOf(Value value) {
  if (Value known = vectors.lookup(value))
    return known;
  Index wide = splat(scalars.lookupOrDefault(value));
  if (int64_t step = analysis.stepOf(value).value_or(0))
    wide = wide + laneNumbers(value.getType()) * step;
  return vectors[value] = wide;
}

Index BodyEmitter::laneNumbers(Type type) {
  auto numbers = llvm::map_to_vector(
      llvm::seq(lanes), [&](int64_t lane) -> Attribute { return b.getIntegerAttr(type, lane); });
  return b(arith::ConstantOp::create(b, DenseElementsAttr::get(widen(type), numbers)));
}

} // namespace opsmith
