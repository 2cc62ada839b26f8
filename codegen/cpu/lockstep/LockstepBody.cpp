// A value stays a scalar as long as it is the same in all lanes, and an index stays a scalar plus a
// step. An inner nest stays a scalar loop, whose body works on vectors.
//
// An inner loop *diverges* if its length differs among the lanes, as that of a `while` does. It
// then runs until its last lane is done. The lanes that are still *active* mask its reads and
// writes, and the others give a fold its identity.
#include "codegen/cpu/lockstep/LockstepBody.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/lockstep/LaneAccesses.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith {

namespace {

class LockstepEmitter {
public:
  LockstepEmitter(NestOp row, const LockstepGroup &about, Value scratch)
      : row(row), about(about), group(about.lanes), b(group.b), scratch(scratch) {}
  void run();

private:
  void emitBlock(Block &block);
  void emit(Operation &op);
  void emitNest(NestOp nest);
  void emitAxes(NestOp nest, unsigned first, SmallVector<LaneValue> cursors);
  void emitWhile(NestOp nest, RepeatIfOp repeat);
  void emitWalk(WalkOp walk);
  void emitFold(FoldOp fold);
  void emitTake(TakeOp take);
  void emitRead(ReadOp read);
  void emitWrite(WriteOp write);
  void emitGuard(WithinOp guard);
  void emitCount(RuntimeOp probe);
  bool emitLinear(Operation *op);
  bool emitCondition(Operation *op);
  void emitElementwise(Operation *op);

  template <typename Op>
  LaneAccess describe(Op access);
  LaneValue lookUp(Value value) const { return values.lookup_or(value, LaneValue{value}); }
  Value vectorOf(Value value) const { return group.vectorOf(lookUp(value)); }
  LaneMask maskOf(Value condition) const;
  /// The conjunction of two conditions, of which either may be null.
  Value both(Value first, Value second) const {
    return first && second ? b(first) & second : first ? first : second;
  }

  NestOp row;
  const LockstepGroup &about;
  const LaneGroup &group;
  IndexBuilder &b;
  Value scratch;
  DenseMap<Value, LaneValue> values;
  DenseMap<Value, LaneMask> masks; ///< Of the conjunctions.
  Value active;                    ///< Null if all lanes are.
};

} // namespace

void emitLockstepBody(NestOp row, const LockstepGroup &group, Value scratch) {
  LockstepEmitter(row, group, scratch).run();
}

void LockstepEmitter::run() {
  for (auto [cursor, start, step] :
       llvm::zip(row.getBody()->getArguments(), row.getStarts(), row.getSteps()))
    values[cursor] = {b(start) + b(about.first) * step,
                      matchPattern(step, m_Zero()) ? Value() : step};
  emitBlock(*row.getBody());
}

void LockstepEmitter::emitBlock(Block &block) {
  for (Operation &op : block)
    emit(op);
}

void LockstepEmitter::emit(Operation &op) {
  TypeSwitch<Operation *>(&op)
      .Case([&](NestOp nest) { emitNest(nest); })
      .Case([&](WalkOp walk) { emitWalk(walk); })
      .Case([&](FoldOp fold) { emitFold(fold); })
      .Case([&](TakeOp take) { emitTake(take); })
      .Case([&](ReadOp read) { emitRead(read); })
      .Case([&](WriteOp write) { emitWrite(write); })
      .Case([&](WithinOp guard) { emitGuard(guard); })
      .Case([&](RuntimeOp probe) { emitCount(probe); })
      .Case([](RepeatIfOp) {})
      .Case([&](ThreadScratchOp own) { values[own] = {scratch}; })
      .Case([&](BufferOp buffer) {
        values[buffer] = {BufferOp::create(b, buffer.getBytes() * group.lanes)};
      })
      .Default([&](Operation *other) {
        if (!emitLinear(other) && !emitCondition(other))
          emitElementwise(other);
      });
}

//===--- Loops ------------------------------------------------------------===//

void LockstepEmitter::emitNest(NestOp nest) {
  emitAxes(nest, 0,
           llvm::map_to_vector(nest.getStarts(), [&](Value start) { return lookUp(start); }));
}

/// Emits the axes from `first` on, given the cursors' values where those axes start. Axes that do
/// not diverge stay together in one nest.
void LockstepEmitter::emitAxes(NestOp nest, unsigned first, SmallVector<LaneValue> cursors) {
  auto repeats = nest.getBody()->getOps<RepeatIfOp>();
  // The last axis of a `while` has one iteration or none.
  unsigned rank = nest.getRank() - !repeats.empty(), end = first;
  if (first == rank) {
    for (auto [cursor, value] : llvm::zip(nest.getBody()->getArguments(), cursors))
      values[cursor] = value;
    return repeats.empty() ? emitBlock(*nest.getBody()) : emitWhile(nest, *repeats.begin());
  }
  Values extents;
  for (; end < rank && lookUp(nest.getExtents()[end]).isUniform(); ++end)
    extents.push_back(lookUp(nest.getExtents()[end]).scalar);
  Value lengths;
  if (extents.empty()) {
    lengths = b(vectorOf(nest.getExtents()[end++])).to(group.widen(b.getI64Type()));
    lengths = active ? b(active).select(lengths, 0) : lengths;
    Value longest = vector::ReductionOp::create(b, vector::CombiningKind::MAXSI, lengths);
    extents.push_back(b(longest).to(b.getIndexType()));
  }
  Value zero = b.index(0), one = b.index(1);
  auto loop = NestOp::create(b, extents, nest.getOrdered().slice(first, end - first));
  for (auto [number, cursor] : llvm::enumerate(cursors)) {
    Values steps = llvm::map_to_vector(nest.getSteps(number).slice(first, end - first),
                                       [&](Value step) { return lookUp(step).scalar; });
    cursor.scalar = loop.addCursor(cursor.scalar ? cursor.scalar : zero, steps,
                                   nest.getCursor(number), b.getLoc());
  }
  b.setInsertionPointToStart(loop.getBody());
  llvm::SaveAndRestore around(active);
  if (lengths) {
    Value counter = loop.addCursor(zero, one, b.getAttr<CursorAttr>(0, Pace::Fixed, 1), b.getLoc());
    active = group.splat(b(counter).to(b.getI64Type())) < lengths;
  }
  emitAxes(nest, end, cursors);
  b.setInsertionPointAfter(loop);
}

void LockstepEmitter::emitWhile(NestOp nest, RepeatIfOp repeat) {
  Value entering = both(b(vectorOf(nest.getExtents().back())) > 0, active);
  auto loop = scf::WhileOp::create(b, entering.getType(), entering, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, group.any(loop.getBeforeArguments()[0]), loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  llvm::SaveAndRestore around(active, Value(loop.getAfterArguments()[0]));
  emitBlock(*nest.getBody());
  scf::YieldOp::create(b, both(vectorOf(repeat.getCondition()), active));
  b.setInsertionPointAfter(loop);
}

void LockstepEmitter::emitWalk(WalkOp walk) {
  auto copy = WalkOp::create(b, walk.getPlan(), lookUp(walk.getShare()).scalar,
                             lookUp(walk.getShares()).scalar);
  Block *body = b.createBlock(&copy.getRegion());
  for (BlockArgument argument : walk.getBody()->getArguments())
    values[argument] = {body->addArgument(argument.getType(), argument.getLoc())};
  emitBlock(*walk.getBody());
  b.setInsertionPointAfter(copy);
}

void LockstepEmitter::emitFold(FoldOp fold) {
  Values totals = foldLike(b, fold, group.lanes, [&] { emitBlock(*fold.getBody()); });
  for (auto [result, total] : llvm::zip(fold.getResults(), totals))
    values[result] = {.rest = total};
}

/// A term that is a product is fused with its addition. Which version of a nest runs an iteration
/// may depend on the threads' shares, so a term must be a product in all versions or in none.
void LockstepEmitter::emitTake(TakeOp take) {
  Values terms;
  for (auto [term, identity] : llvm::zip(take.getValues(), take.getFold().getIdentities())) {
    auto orIdentity = [&](Value value) -> Value {
      return active ? b(active).select(vectorOf(value), group.splat(identity)) : vectorOf(value);
    };
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (product && (!active || matchPattern(identity, m_PosZeroFloat()))) {
      Value lhs = orIdentity(product.getLhs());
      terms.push_back(arith::MulFOp::create(b, lhs, orIdentity(product.getRhs())));
    } else if (terms.emplace_back(orIdentity(term)).getDefiningOp<arith::MulFOp>()) {
      terms.back() = LLVM::FreezeOp::create(b, terms.back());
    }
  }
  TakeOp::create(b, terms);
}

/// A probe of `explain` reports the sum of its counts in the active lanes. A group at the end of a
/// row repeats some iterations, so the sum is scaled to those that are distinct.
void LockstepEmitter::emitCount(RuntimeOp probe) {
  Index counts = b(vectorOf(probe.getArguments()[1])).to(group.widen(b.getI64Type()));
  Value sum = vector::ReductionOp::create(b, vector::CombiningKind::ADD,
                                          active ? b(active).select(counts, 0) : counts);
  Index distinct = b(group.segmentStarts.back()) + group.segmentLanes;
  emitProbe(b, (b(sum).to(b.getIndexType()) * distinct).unsignedDiv(group.lanes), Value(),
            getConstantIntValue(lookUp(probe.getArguments()[0]).scalar).value_or(0));
}

//===--- Accesses ---------------------------------------------------------===//

template <typename Op>
LaneAccess LockstepEmitter::describe(Op access) {
  LaneMask mask = maskOf(access.getMask());
  auto inner = access->template getParentOfType<NestOp>();
  return {.base = lookUp(access.getBase()).scalar,
          .offset = lookUp(access.getOffset()),
          .mask = {mask.shared, both(mask.own, active)},
          .partType = access.getParts()[0].getType(),
          .parts = std::ssize(access.getParts()),
          .isPrivate = isDefinedIn(row, access.getBase()),
          .isCold = inner == row && !row.isInnermost(),
          .ahead = access.getAhead() ? lookUp(access.getAhead()).scalar : Value()};
}

/// If all lanes read one address, the read needs no mask for the active lanes: some lane is active,
/// so the address is in range. That fails if the read's own mask differs among the lanes, since it
/// may then be true only in idle ones.
void LockstepEmitter::emitRead(ReadOp read) {
  LaneAccess access = describe(read);
  if (access.offset.isUniform())
    if (auto mask = maskOf(read.getMask()); !mask.own)
      access.mask = mask;
  if (access.offset.isUniform() && !access.isPrivate && !access.mask.own) {
    auto shared = ReadOp::create(b, read.getResultTypes(), access.base, access.offset.scalar,
                                 access.mask.shared);
    for (auto [part, own] : llvm::zip(read.getParts(), shared.getParts()))
      values[part] = {own};
    return;
  }
  for (auto [part, own] : llvm::zip(read.getParts(), readLanes(group, access)))
    values[part] = {.rest = own};
}

void LockstepEmitter::emitWrite(WriteOp write) {
  Values parts = llvm::map_to_vector(write.getParts(), [&](Value part) { return vectorOf(part); });
  writeLanes(group, describe(write), parts);
}

//===--- Arithmetic -------------------------------------------------------===//

/// A guard on an index with a small step compares narrow integers, of which a vector holds more.
/// Its bounds are first made relative to the group. Their distances are taken as unsigned numbers,
/// so nothing overflows.
void LockstepEmitter::emitGuard(WithinOp guard) {
  constexpr int64_t largestStep = 1 << 16, farAway = 1 << 30;
  LaneValue value = lookUp(guard.getValue());
  LaneValue low = lookUp(guard.getLow()), high = lookUp(guard.getHigh());
  int64_t step = value.step ? getConstantIntValue(value.step).value_or(0) : 0;
  if (llvm::is_contained(about.holding, guard)) {
    values[guard] = {b.boolean(true)};
  } else if (value.isUniform() && low.isUniform() && high.isUniform()) {
    emitElementwise(guard);
  } else if (!value.rest && step > 0 && step <= largestStep && low.isUniform() &&
             high.isUniform()) {
    Type narrow = b.getI32Type();
    Index at = b(value.scalar), moved = group.iterations(narrow) * step;
    Index first = (at < low.scalar).select((b(low.scalar) - at).unsignedMin(farAway), 0);
    Index last = (at <= high.scalar).select((b(high.scalar) - at).unsignedMin(farAway), -1);
    Index hasBegun = moved >= group.splat(first.to(narrow));
    values[guard] = {.rest = hasBegun & (moved <= group.splat(last.to(narrow)))};
  } else {
    Index all = b(group.vectorOf(value)), hasBegun = all >= group.vectorOf(low);
    values[guard] = {.rest = hasBegun & (all <= group.vectorOf(high))};
  }
}

/// Emits a sum or a difference of indices part by part, and likewise a product with a scalar.
bool LockstepEmitter::emitLinear(Operation *op) {
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) ||
      !op->getResult(0).getType().isIndex())
    return false;
  LaneValue lhs = lookUp(op->getOperand(0)), rhs = lookUp(op->getOperand(1)), result;
  if (isa<arith::MulIOp>(op) && !rhs.isUniform())
    std::swap(lhs, rhs);
  if (isa<arith::MulIOp>(op) && !rhs.isUniform())
    return false;
  for (auto part : {&LaneValue::scalar, &LaneValue::step, &LaneValue::rest}) {
    Value x = lhs.*part, y = rhs.*part;
    if (isa<arith::MulIOp>(op))
      result.*part =
          !x ? x : b(x) * (part == &LaneValue::rest ? group.splat(rhs.scalar) : rhs.scalar);
    else if (y && isa<arith::SubIOp>(op))
      result.*part = x ? b(x) - y : b(y) * -1;
    else
      result.*part = x && y ? b(x) + y : x ? x : y;
  }
  values[op->getResult(0)] = result;
  return true;
}

LaneMask LockstepEmitter::maskOf(Value condition) const {
  if (!condition || masks.contains(condition))
    return masks.lookup(condition);
  LaneValue value = lookUp(condition);
  return {value.scalar && matchPattern(value.scalar, m_One()) ? Value() : value.scalar, value.rest};
}

/// Keeps apart the part of a conjunction that all lanes share, which masks an access by a branch.
/// It also picks the side of a `select` whose condition is known to hold.
bool LockstepEmitter::emitCondition(Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    LaneMask mask = maskOf(select.getCondition());
    if (!mask.shared && !mask.own)
      values[select] = lookUp(select.getTrueValue());
    return !mask.shared && !mask.own;
  }
  if (!isa<arith::AndIOp>(op) || !op->getResult(0).getType().isInteger(1))
    return false;
  LaneMask lhs = maskOf(op->getOperand(0)), rhs = maskOf(op->getOperand(1));
  LaneMask mask{both(lhs.shared, rhs.shared), both(lhs.own, rhs.own)};
  masks[op->getResult(0)] = mask;
  if (mask.own)
    values[op->getResult(0)] = {
        .rest = both(mask.own, mask.shared ? Value(group.splat(mask.shared)) : Value())};
  else
    values[op->getResult(0)] = {mask.shared ? mask.shared : b.boolean(true)};
  return true;
}

void LockstepEmitter::emitElementwise(Operation *op) {
  bool isUniform =
      llvm::all_of(op->getOperands(), [&](Value operand) { return lookUp(operand).isUniform(); });
  Values operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isUniform ? lookUp(operand).scalar : vectorOf(operand);
  });
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (auto [result, own] : llvm::zip(op->getResults(), copy->getResults())) {
    if (!isUniform)
      own.setType(group.widen(result.getType()));
    values[result] = isUniform ? LaneValue{own} : LaneValue{.rest = own};
  }
}

} // namespace opsmith
