// Unrolls a thread's lanes, and jams them together op by op.
//
//   nest [%count] (%at = %s step [%t]) {unroll 2} {       %at1 = %s + min(1, %count - 1) * %t
//     %v = read %x[%at]                             =>    %v0 = read %x[%s];  %v1 = read %x[%at1]
//     write %v to %y[%at]                                 write %v0 to %y[%s]
//   }                                                     write %v1 to %y[%at1] if %count > 1
//
// A thread stalls when it first uses a loaded value, so this order has all its loads in flight at
// once. A lane beyond the count repeats the last one, which is safe to read, and writes nothing.
// A loop or a branch that is the same in all lanes is emitted once, around all of them.
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Folds.h"
#include "codegen/gpu/Lanes.h"
#include "codegen/gpu/Passes.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_UNROLLLANES
#include "codegen/gpu/Passes.h.inc"

namespace {

class LaneUnroller {
public:
  explicit LaneUnroller(NestOp nest)
      : nest(nest), b(nest), lanes(nest.getUnrollAttr().getLanes()) {}
  void unroll();

private:
  struct Lane {
    IRMapping values;
    Value isActive; ///< Null if it always is.
  };

  void emitBlock(Block &block);
  void emitOnce(Operation &op);
  void emitInEachLane(Operation &op);
  void emitVector(const ElementAccess &access);
  void emitTake(TakeOp take);
  bool isDense(const ElementAccess &access);
  bool varies(Operation &op) const;
  void share(ValueRange originals, ValueRange clones) {
    for (Lane &lane : lanes)
      lane.values.map(originals, clones);
  }

  NestOp nest;
  IndexBuilder b;
  std::vector<Lane> lanes;
  DenseSet<Value> varying;
};

} // namespace

void LaneUnroller::unroll() {
  Index count = b(nest.getExtents()[0]);
  for (auto [number, lane] : llvm::enumerate(lanes)) {
    Index own = b.index(static_cast<int64_t>(number));
    if (number) {
      Value isActive = count > own;
      lane.isActive = matchPattern(isActive, m_One()) ? Value() : isActive;
      own = own.min(count - 1);
    }
    for (auto [cursor, start, step] :
         llvm::zip(nest.getBody()->getArguments(), nest.getStarts(), nest.getSteps())) {
      lane.values.map(cursor, Value(b(start) + own * step));
      if (!matchPattern(step, m_Zero()))
        varying.insert(cursor);
    }
  }
  emitBlock(*nest.getBody());
  nest.erase();
}

/// Whether the op must be repeated for each lane. A loop or a branch without results is judged by
/// its own operands, and its ops one by one. One with results varies if any op inside it does.
bool LaneUnroller::varies(Operation &op) const {
  auto usesVarying = [&](Operation *user) {
    bool found = llvm::any_of(user->getOperands(), [&](Value v) { return varying.contains(v); });
    return found || isa<BufferOp>(user) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return (op.getNumResults() ? op.walk(usesVarying) : usesVarying(&op)).wasInterrupted();
}

void LaneUnroller::emitBlock(Block &block) {
  for (Operation &op : block) {
    if (auto take = dyn_cast<TakeOp>(op)) {
      emitTake(take);
      continue;
    }
    if (!varies(op)) {
      emitOnce(op);
      continue;
    }
    if (auto access = ElementAccess::of(&op); access && isDense(*access))
      emitVector(*access);
    else
      emitInEachLane(op);
    varying.insert_range(op.getResults());
  }
}

void LaneUnroller::emitOnce(Operation &op) {
  Operation *clone = b.cloneWithoutRegions(op, lanes[0].values);
  share(op.getResults(), clone->getResults());
  for (auto [from, to] : llvm::zip(op.getRegions(), clone->getRegions()))
    for (Block &block : from) {
      auto locations = llvm::map_to_vector(block.getArguments(), std::mem_fn(&Value::getLoc));
      share(block.getArguments(),
            b.createBlock(&to, to.end(), block.getArgumentTypes(), locations)->getArguments());
      emitBlock(block);
    }
  b.setInsertionPointAfter(clone);
}

void LaneUnroller::emitInEachLane(Operation &op) {
  for (Lane &lane : lanes)
    b.clone(op, lane.values)->walk([&](WriteOp write) {
      auto buffer = write.getBase().getDefiningOp<BufferOp>();
      if (!lane.isActive || (buffer && !buffer.getShared()))
        return;
      IndexBuilder before(write);
      write.getMaskMutable().assign(write.getMask() ? before(lane.isActive) & write.getMask()
                                                    : lane.isActive);
    });
}

/// Combines the lanes' terms, and gives the fold one. The grouping is the same whether or not the
/// lanes are known to be active, so that alignment does not change the result.
void LaneUnroller::emitTake(TakeOp take) {
  Values sums;
  for (Lane &lane : lanes) {
    Values own = llvm::map_to_vector(
        take.getValues(), [&](Value value) { return lane.values.lookupOrDefault(value); });
    if (!sums.empty())
      own = applyCombiner(b, take.getFold(), sums, own);
    if (lane.isActive)
      for (auto [value, before] : llvm::zip(own, sums))
        value = b(lane.isActive).select(value, before);
    sums = own;
  }
  TakeOp::create(b, sums);
}

bool LaneUnroller::isDense(const ElementAccess &access) {
  auto cursor = dyn_cast<BlockArgument>(access.offset);
  return nest.getUnrollAttr().getAligned() && !access.mask && !lanes.back().isActive && cursor &&
         cursor.getOwner() == nest.getBody() &&
         getConstantIntValue(nest.getSteps()[cursor.getArgNumber()]) == access.bytes();
}

void LaneUnroller::emitVector(const ElementAccess &access) {
  auto type = VectorType::get(static_cast<int64_t>(lanes.size()), access.parts[0]);
  Value base = lanes[0].values.lookupOrDefault(access.base);
  Value offset = lanes[0].values.lookup(access.offset);
  if (auto write = dyn_cast<WriteOp>(access.op)) {
    auto parts = llvm::map_to_vector(write.getParts(), [&](Value part) -> Value {
      auto inLane = [&](Lane &lane) { return lane.values.lookupOrDefault(part); };
      return vector::FromElementsOp::create(b, type, llvm::map_to_vector(lanes, inLane));
    });
    WriteOp::create(b, parts, base, offset, Value());
    return;
  }
  auto read =
      ReadOp::create(b, SmallVector<Type>(access.parts.size(), type), base, offset, Value());
  for (auto [original, part] : llvm::zip(access.op->getResults(), read.getParts()))
    for (auto [number, lane] : llvm::enumerate(lanes))
      lane.values.map(original, vector::ExtractOp::create(b, part, static_cast<int64_t>(number)));
}

int64_t lanesPerAccess(NestOp nest) {
  int64_t widest = 1;
  nest.walk([&](Operation *op) {
    if (auto access = ElementAccess::of(op); access && !access->base.getDefiningOp<BufferOp>())
      widest = std::max(widest, access->bytes());
  });
  return std::max<int64_t>(WIDEST_ACCESS / widest, 1);
}

void unrollLanes(NestOp nest) { LaneUnroller(nest).unroll(); }

namespace {

struct UnrollLanesPass : impl::UnrollLanesBase<UnrollLanesPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.getUnroll() && nest->getParentOfType<gpu::GPUFuncOp>())
        unrollLanes(nest);
  }
};

} // namespace
} // namespace opsmith
