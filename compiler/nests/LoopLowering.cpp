// Lowers the ops of one root loop, in order.
#include "compiler/nests/LoopLowering.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Dependence.h"
#include "compiler/nests/Addresses.h"
#include "dialects/analysis/Bounds.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
namespace {

class LoopLowering {
public:
  LoopLowering(LoopOp root, const FrameLayout &layout)
      : root(root), cursors(root, layout, values), addresses(cursors, layout), b(cursors.body()) {}

  void lower(Operation &op);
  Values lookUpAll(ValueRange originals) {
    return llvm::map_to_vector(originals, [&](Value value) { return lookUp(value); });
  }

private:
  void lowerLoop(LoopOp loop);
  void lowerReduction(LoopOp loop);
  void lowerContract(ContractOp contract);
  void lowerAccess(ViewAccess access);
  void findRecords(Block &body);
  void lowerRecord(const RecordAccesses &accesses);
  void copy(Operation &op);
  Values lowerBody(Operation *loop);

  Value lookUp(Value value);
  Value read(const Element &element, Type type);
  void write(Value value, const Element &element) {
    WriteOp::create(b, castIfNeeded(b, value, element.type), element.base, element.offset,
                    element.mask);
  }

  LoopOp root;
  IRMapping values;
  Cursors cursors;
  Addresses addresses;
  IndexBuilder &b;
  /// One `read` or `write` serves a whole group of accesses to a record. It is emitted at the
  /// group's first read or last write, which maps to the group here. The other accesses map to an
  /// empty group.
  DenseMap<Operation *, RecordAccesses> records;
};

} // namespace

void LoopLowering::lower(Operation &op) {
  AtLocation own(b, op.getLoc());
  if (ViewAccess::isOne(&op))
    tag(b, Tag::Tensor, ViewAccess(&op).getView().getName());
  if (auto loop = dyn_cast<LoopOp>(op)) {
    loop.isReduction() ? lowerReduction(loop) : lowerLoop(loop);
  } else if (auto contract = dyn_cast<ContractOp>(op)) {
    lowerContract(contract);
  } else if (records.contains(&op)) {
    lowerRecord(records.at(&op));
  } else if (ViewAccess::isOne(&op)) {
    lowerAccess(ViewAccess(&op));
  } else if (auto failure = dyn_cast<FailIfOp>(op)) {
    Value condition = lookUp(failure.getCondition());
    refuseIf(b, condition, failure.getReason(), failure.getMessage(),
             lookUpAll(failure.getValues()), 0);
  } else if (!isa<ExprOp, ScratchOp>(op)) {
    copy(op);
  }
}

/// An axis or an expression is evaluated where it is used, by a cursor of the innermost nest.
Value LoopLowering::lookUp(Value value) {
  if (value && (isAxis(value) || value.getDefiningOp<ExprOp>()))
    return cursors.evaluate(Expr(value));
  return value ? values.lookupOrDefault(value) : value;
}

void LoopLowering::copy(Operation &op) {
  Values operands = lookUpAll(op.getOperands());
  b.clone(op, values)->setOperands(operands);
}

/// Returns the values that the body yields.
Values LoopLowering::lowerBody(Operation *loop) {
  Block &body = loop->getRegion(0).front();
  findRecords(body);
  auto isCarriedOut = [&](Operation *op) {
    return ViewAccess::isOne(op) && (!records.contains(op) || !records.at(op).empty());
  };
  // The back ends expect a nest's cursors in this order: writes, reads, and then indices.
  for (bool writes : {true, false})
    for (Operation &op : body)
      if (isCarriedOut(&op) && ViewAccess(&op).writes() == writes)
        addresses.addCursor(ViewAccess(&op));
  for (Operation &op : body) {
    if (isa<YieldOp>(op))
      return lookUpAll(op.getOperands());
    lower(op);
  }
  return {};
}

/// Cuts each axis on which all cursors have stride 0 to one iteration, since the others would
/// repeat it. A cursor that only an error message shows does not count, since the first iteration
/// to fail is at the start of such an axis.
static void skipRepeats(NestOp nest) {
  IndexBuilder b(nest);
  SmallVector<unsigned> cursors;
  for (BlockArgument cursor : nest.getBody()->getArguments())
    if (!llvm::all_of(cursor.getUsers(), llvm::IsaPred<RefuseIfOp>))
      cursors.push_back(cursor.getArgNumber());
  for (auto [axis, extent] : llvm::enumerate(nest.getExtentsMutable())) {
    if (!nest.isPack(axis)) {
      Index moves = b.index(0);
      for (unsigned cursor : cursors)
        moves = moves | nest.getSteps(cursor)[axis];
      Value once = b(extent.get()).min(1);
      extent.set((moves == 0).select(once, extent.get()));
    } else if (!nest->getParentOfType<NestOp>()) {
      Value copy = allocateWords(b, PACK_SLOTS), steps = allocateWords(b, std::ssize(cursors) + 1);
      for (auto [number, cursor] : llvm::enumerate(cursors))
        storeWord(b, steps, static_cast<int64_t>(number), nest.getSteps(cursor)[axis]);
      b.runtime("drop_repeats", {copy, extent.get(), steps, b.index(std::ssize(cursors))});
      extent.set(copy);
    }
  }
}

/// Each carried value has a buffer, which LLVM turns into a register.
void LoopLowering::lowerLoop(LoopOp loop) {
  SmallVector<Element> carried;
  for (Value init : loop.getInits()) {
    Type type = isHalf(init.getType()) ? b.getF32Type() : init.getType();
    Value buffer = BufferOp::create(b, byteWidth(type));
    write(lookUp(init), carried.emplace_back(Element{type, buffer, cursors.size(0), {}}));
  }
  auto readCarried = [&](ValueRange originals) {
    for (auto [original, element] : llvm::zip(originals, carried))
      values.map(original, read(element, original.getType()));
  };
  NestOp nest = cursors.nest(loop, [&] {
    readCarried(loop.getCarried());
    for (auto [value, element] : llvm::zip(lowerBody(loop), carried))
      write(value, element);
  });
  readCarried(loop.getResults());
  nest.setInWarps(loop.getInWarps());
  if (loop.getIdempotent() || (loop == root && !collect<FailIfOp>(loop).empty()))
    skipRepeats(nest);
}

/// Whether each read along the reduction's axes is shared by several results, or has a subscript in
/// which those axes meet the root's, as in `x[i + p]`.
static bool isWindowed(LoopOp reduction, LoopOp root) {
  if (root.getAxes().empty())
    return false;
  Dependence dependence(root, root.getAxes(), reduction);
  uint64_t all = dependence.of(ValueRange(root.getAxes()));
  return llvm::all_of(accessesIn(reduction), [&](ViewAccess read) {
    uint64_t moves = 0;
    for (const Expr &index : read.getIndices()) {
      uint64_t own = dependence.of(index.getLeaves());
      if (own & Dependence::onInner && own & all)
        return true;
      moves |= own;
    }
    return !(moves & Dependence::onInner) || (moves & all) != all;
  });
}

void LoopLowering::lowerReduction(LoopOp loop) {
  auto fold =
      FoldOp::create(b, loop.getResultTypes(), lookUpAll(loop.getInits()), /*has_tiles=*/false);
  b.createBlock(&fold.getRegion());
  cursors.nest(loop, [&] { TakeOp::create(b, lowerBody(loop)); })
      .setWindowed(isWindowed(loop, root));
  loop.getCombine().cloneInto(&fold.getCombine(), values);
  b.setInsertionPointAfter(fold);
  values.map(loop.getResults(), fold.getResults());
}

void LoopLowering::lowerContract(ContractOp contract) {
  Type type = contract.getType();
  Value zero = ConstantOp::create(b, type, b.getI64IntegerAttr(0));
  auto fold = FoldOp::create(b, type, zero, /*has_tiles=*/false);
  b.createBlock(&fold.getRegion());
  cursors.nest(contract, [&] {
    Values factors = lowerBody(contract);
    for (Value &factor : factors)
      factor = castIfNeeded(b, factor, type);
    auto take = TakeOp::create(b, MulOp::create(b, factors[0], factors[1]).getResult());
    std::optional<AxisGroups> groups = findTiledGroups(contract);
    bool isScore = !contract->getBlock()->getOps<SweepOp>().empty();
    if (!groups && !isScore)
      return;
    if (groups && groups->isSwapped)
      std::swap(factors[0], factors[1]);
    take.getFactorsMutable().assign(factors);
    if (isHalf(type))
      take.setHalf(type);
    if (isScore)
      return;
    take.setGroups(llvm::map_to_vector(root.getAxes(), [&](Value axis) -> int32_t {
      if (llvm::is_contained(groups->batch, axis))
        return GROUP_BATCH;
      return llvm::is_contained(groups->rows, axis) ? GROUP_ROWS : GROUP_COLUMNS;
    }));
  });
  Block *combiner = b.createBlock(&fold.getCombine(), {}, {type, type}, {b.getLoc(), b.getLoc()});
  YieldOp::create(b, combine(b, Combiner::Add, combiner->getArgument(0), combiner->getArgument(1)));
  b.setInsertionPointAfter(fold);
  values.map(contract.getResult(), fold.getResult(0));
}

/// From scratch, a half comes as the f32 that holds it, and is not rounded.
Value LoopLowering::read(const Element &element, Type type) {
  Value value =
      ReadOp::create(b, element.type, element.base, element.offset, element.mask).getResult(0);
  return element.type == type ? value
                              : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

void LoopLowering::lowerAccess(ViewAccess access) {
  Element element = addresses.locate(access, lookUp(access.getMask()));
  Type type = access.getView().getElementType();
  TypeSwitch<Operation *>(access.getOp())
      .Case([&](GetOp get) { values.map(get.getResult(), read(element, type)); })
      .Case([&](SetOp set) { write(lookUp(set.getValue()), element); })
      .Case([&](LocateOp locate) { values.map(locate.getResult(), element.offset); })
      .Case([&](UpdateOp update) {
        Value value = lookUp(update.getValue());
        if (update.getAtomic()) {
          auto atomic = WriteOp::create(b, value, element.base, element.offset, element.mask);
          atomic.setAtomic(update.getCombiner());
          atomic.setIsUnsigned(type.isUnsignedInteger());
          return;
        }
        if (update.getCombiner() != Combiner::Set)
          value = combine(b, update.getCombiner(), read(element, type), value);
        write(value, element);
      });
}

static ViewAccess leaderOf(const RecordAccesses &accesses) {
  return accesses.front().writes() ? accesses.back() : accesses.front();
}

void LoopLowering::findRecords(Block &body) {
  SetVector<Value> views;
  for (Operation &op : body)
    if (ViewAccess::isOne(&op) && recordOf(ViewAccess(&op).getView()).dims)
      views.insert(op.getOperand(0));
  for (Value view : views)
    for (const RecordAccesses &group : groupByRecord(body, View(view))) {
      for (ViewAccess access : group)
        records[access.getOp()] = {};
      records[leaderOf(group).getOp()] = group;
    }
}

void LoopLowering::lowerRecord(const RecordAccesses &accesses) {
  if (accesses.empty())
    return;
  ViewAccess leader = leaderOf(accesses);
  Element record = addresses.locate(leader, lookUp(leader.getMask()));
  Values fields(recordOf(leader.getView()).fields);
  if (!leader.writes())
    fields = ReadOp::create(b, SmallVector<Type>(fields.size(), record.type), record.base,
                            record.offset, record.mask)
                 .getParts();
  for (ViewAccess access : accesses) {
    Value &field = fields[fieldOf(access).value_or(0)];
    if (auto set = dyn_cast<SetOp>(access.getOp()))
      field = lookUp(set.getValue());
    else
      values.map(access.getOp()->getResult(0), field);
  }
  if (leader.writes())
    WriteOp::create(b, fields, record.base, record.offset, record.mask);
}

/// Moves out the reads of the frame, and the integer arithmetic that is the same in all iterations.
/// Indices that are computed from those then count as sizes.
static void hoistInvariants(LoopOp root) {
  for (Operation *op : collect<Operation *>(root))
    if ((isa<SlotOp, SlotAddressOp, ExprOp, LLVM::PtrToIntOp>(op) ||
         (isa<arith::ArithDialect>(op->getDialect()) && isPure(op))) &&
        llvm::none_of(op->getOperands(), [&](Value operand) { return isDefinedIn(root, operand); }))
      op->moveBefore(root);
}

void lowerRoot(LoopOp root, const FrameLayout &layout) {
  hoistInvariants(root);
  LoopLowering lowering(root, layout);
  lowering.lower(*root);
  root.replaceAllUsesWith(lowering.lookUpAll(root.getResults()));
  root.erase();
}

} // namespace opsmith
