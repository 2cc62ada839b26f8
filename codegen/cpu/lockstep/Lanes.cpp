#include "codegen/cpu/lockstep/Lanes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

static Index countUpTo(IndexBuilder &b, int64_t count, Type type) {
  auto numbers = llvm::map_to_vector(
      llvm::seq(count), [&](int64_t lane) -> Attribute { return b.getIntegerAttr(type, lane); });
  return b(
      arith::ConstantOp::create(b, DenseElementsAttr::get(VectorType::get(count, type), numbers)));
}

LaneGroup::LaneGroup(IndexBuilder &builder, int64_t lanes, int64_t segmentLanes, Index count)
    : b(builder), lanes(lanes), segmentLanes(segmentLanes) {
  Type narrow = b.getI32Type();
  Index last = count - segmentLanes;
  Values segments;
  for (int64_t lane = 0; lane < lanes; lane += segmentLanes) {
    Index start = b(segmentStarts.emplace_back(lane ? last.min(lane) : b.index(0)));
    Value first = b.createOrFold<vector::BroadcastOp>(VectorType::get(segmentLanes, narrow),
                                                      Value(start.to(narrow)));
    segments.push_back(countUpTo(b, segmentLanes, narrow) + first);
  }
  ids = join(segments);
}

Index LaneGroup::splat(Value scalar) const {
  return b(b.createOrFold<vector::BroadcastOp>(widen(scalar.getType()), scalar));
}

Index LaneGroup::laneNumbers(Type type) const { return countUpTo(b, lanes, type); }

Value LaneGroup::vectorOf(const LaneValue &value) const {
  Value sum = value.rest;
  auto add = [&](Index part) { sum = sum ? part + sum : part; };
  if (value.step)
    add(iterations(b.getIndexType()) * splat(value.step));
  if (value.scalar)
    add(splat(value.scalar));
  return sum;
}

Index LaneGroup::any(Value conditions) const {
  return b(vector::ReductionOp::create(b, vector::CombiningKind::OR, conditions));
}

Value LaneGroup::segmentOf(Value vector, size_t segment) const {
  int64_t first = static_cast<int64_t>(segment) * segmentLanes;
  return b.createOrFold<vector::ShuffleOp>(vector, vector,
                                           llvm::to_vector(llvm::seq(first, first + segmentLanes)));
}

Value LaneGroup::join(ArrayRef<Value> segments) const {
  if (segments.size() == 1)
    return segments[0];
  Value low = join(segments.take_front(segments.size() / 2));
  Value high = join(segments.drop_front(segments.size() / 2));
  return vector::ShuffleOp::create(b, low, high,
                                   llvm::to_vector(llvm::seq(segmentLanes * std::ssize(segments))));
}

} // namespace opsmith
