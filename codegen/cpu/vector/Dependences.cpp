#include "codegen/cpu/vector/Dependences.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"

using namespace mlir;

namespace opsmith {

/// The pointers from which `pointer` may be derived, through offsets and selects.
static void findRoots(Value pointer, SmallVectorImpl<Value> &roots) {
  if (auto offset = pointer.getDefiningOp<LLVM::GEPOp>()) {
    findRoots(offset.getBase(), roots);
  } else if (auto select = pointer.getDefiningOp<arith::SelectOp>()) {
    findRoots(select.getTrueValue(), roots);
    findRoots(select.getFalseValue(), roots);
  } else {
    roots.push_back(pointer);
  }
}

/// Whether a root names a tensor by itself. One that is loaded or computed may point anywhere.
static bool isIdentified(Value root) {
  if (auto argument = dyn_cast<BlockArgument>(root))
    return isa<func::FuncOp>(argument.getOwner()->getParentOp());
  return isa<SlotOp, SlotAddressOp, ItemOp, ScratchOp, RuntimeOp, BufferOp, LLVM::AllocaOp>(
      root.getDefiningOp());
}

static bool rootsMayAlias(Value first, Value second) {
  if (first == second || !isIdentified(first) || !isIdentified(second))
    return true;
  Operation *one = first.getDefiningOp(), *other = second.getDefiningOp();
  if (!one || !other || one->getName() != other->getName() || isa<BufferOp, LLVM::AllocaOp>(one))
    return false;
  if (auto item = dyn_cast<ItemOp>(one))
    return mayAlias(item.getTable(), cast<ItemOp>(other).getTable());
  // Two reads of one slot, or two calls of one function, differ only if a constant operand does.
  auto areDifferentConstants = [](auto operands) {
    Attribute lhs, rhs;
    return matchPattern(std::get<0>(operands), m_Constant(&lhs)) &&
           matchPattern(std::get<1>(operands), m_Constant(&rhs)) && lhs != rhs;
  };
  return one->getAttrDictionary() == other->getAttrDictionary() &&
         llvm::none_of(llvm::zip(one->getOperands(), other->getOperands()), areDifferentConstants);
}

bool mayAlias(Value first, Value second) {
  SmallVector<Value, 2> firsts, seconds;
  findRoots(first, firsts);
  findRoots(second, seconds);
  return llvm::any_of(firsts, [&](Value one) {
    return llvm::any_of(seconds, [&](Value other) { return rootsMayAlias(one, other); });
  });
}

/// Whether some read of the body may alias one of its writes, among the pairs that `counts` admits.
static bool anyReadAliasesAWrite(NestOp nest, function_ref<bool(ReadOp, WriteOp)> counts) {
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    for (ReadOp read : nest.getBody()->getOps<ReadOp>())
      if (counts(read, write) && mayAlias(read.getBase(), write.getBase()))
        return true;
  return false;
}

bool readsItsOutput(NestOp nest) {
  return anyReadAliasesAWrite(nest, [](ReadOp, WriteOp) { return true; });
}

bool readsAfterWriting(NestOp nest) {
  return anyReadAliasesAWrite(
      nest, [](ReadOp read, WriteOp write) { return write->isBeforeInBlock(read); });
}

bool readsBackThroughAlias(NestOp nest) {
  return anyReadAliasesAWrite(nest, [](ReadOp read, WriteOp write) {
    return write->isBeforeInBlock(read) && read.getBase() != write.getBase();
  });
}

bool maySeeEarlierWrite(NestOp nest, ReadOp read) {
  return nest.isOrdered() && llvm::any_of(nest.getBody()->getOps<WriteOp>(), [&](WriteOp write) {
           return mayAlias(read.getBase(), write.getBase());
         });
}

/// Whether both accesses advance alike, by at least their size. If they also start at one address,
/// then each iteration has bytes of its own.
static bool advanceTogether(const Conflict &pair, const LaneAnalysis &lanes) {
  KnownStep step = lanes.stepOf(pair.write.offset);
  int64_t bytes = std::max(pair.write.bytes(), pair.other.bytes());
  return step && step == lanes.stepOf(pair.other.offset) && (*step >= bytes || *step <= -bytes);
}

SmallVector<Conflict> findConflicts(NestOp nest, const LaneAnalysis &lanes) {
  SmallVector<Conflict> conflicts;
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    for (Operation &op : *nest.getBody()) {
      std::optional<ElementAccess> other = ElementAccess::of(&op);
      // A pair of writes is visited once, from the earlier one.
      if (!other || (isa<WriteOp>(op) && !write->isBeforeInBlock(&op)))
        continue;
      Conflict pair{*ElementAccess::of(write), *other};
      bool isOneAddress = pair.write.base == other->base && pair.write.offset == other->offset;
      if (isOneAddress ? !advanceTogether(pair, lanes) : mayAlias(pair.write.base, other->base))
        conflicts.push_back(pair);
    }
  return conflicts;
}

bool areTestable(NestOp nest, const LaneAnalysis &lanes, ArrayRef<Conflict> conflicts) {
  auto isKnown = [&](const ElementAccess &access) {
    return !isDefinedIn(nest, access.base) && lanes.stepOf(access.offset).has_value() &&
           (!isDefinedIn(nest, access.offset) || isa<BlockArgument>(access.offset));
  };
  return llvm::all_of(
      conflicts, [&](const Conflict &pair) { return isKnown(pair.write) && isKnown(pair.other); });
}

namespace {

/// The addresses that an access touches over a row: its first, and a range that holds them all.
struct Footprint {
  Index first, begin, end;
};

} // namespace

static Footprint footprintOf(IndexBuilder &b, NestOp row, const ElementAccess &access) {
  Value start = access.offset, step = b.index(0);
  if (isDefinedIn(row, start)) {
    unsigned cursor = cast<BlockArgument>(start).getArgNumber();
    start = row.getStarts()[cursor];
    step = row.getSteps(cursor)[0];
  }
  Index first = addressOf(b, access.base) + start;
  Index last = first + (b(row.getExtents()[0]) - 1) * step;
  return {first, first.min(last), first.max(last) + access.bytes()};
}

Index areHarmless(IndexBuilder &b, NestOp row, ArrayRef<Conflict> conflicts) {
  LaneAnalysis lanes(row);
  Index all = b.boolean(true);
  for (const Conflict &pair : conflicts) {
    Footprint write = footprintOf(b, row, pair.write), other = footprintOf(b, row, pair.other);
    Index isHarmless = write.end <= other.begin;
    isHarmless = isHarmless | (other.end <= write.begin);
    if (advanceTogether(pair, lanes))
      isHarmless = isHarmless | (write.first == other.first);
    all = all & isHarmless;
  }
  return all;
}

} // namespace opsmith
