#include "compiler/sweeps/RowGraph.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Hulls.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Scatters.h"
#include "dialects/analysis/Inequalities.h"

using namespace mlir;

namespace opsmith {

RowGraph::RowGraph(IndexBuilder &b, ValueRange axes, Block &body) {
  rows = copyIntoLoop(b, axesLike(axes, AxisKind::Parallel), axes, body);
  // A loop without axes is just its body.
  for (LoopOp loop : collect<LoopOp>(rows))
    if (loop->getParentOp() == rows && loop.isParallel() && loop.getAxes().empty() &&
        loop.getBody()->getOps<UpdateOp>().empty()) {
      OpBuilder before(loop);
      inlineBody(before, loop, {});
      loop.erase();
    }
  // Two ranges that load the same bound are then equal.
  mergeEqualOps();
}

RowGraph::~RowGraph() {
  rows->dropAllReferences();
  rows.erase();
}

static SmallVector<LoopOp> loopsDirectlyIn(LoopOp loop) {
  return llvm::to_vector(loop.getBody()->getOps<LoopOp>());
}

/// Each range of a loop that holds a dot product is a candidate, since a `for` may have other
/// matrix products, such as a projection. A range that is ragged, or that a maximum is taken over,
/// is most likely the keys'.
SmallVector<AxisRange> RowGraph::findKeyRanges() const {
  SmallVector<AxisRange> all, likely;
  for (LoopOp loop : collect<LoopOp>(rows)) {
    if (loop == rows || loop.getAxes().size() != 1)
      continue;
    Value axis = loop.getAxes()[0];
    if (Variables(rows).isRagged(axis) ||
        (loop.isReduction() && !loop.getCombine().getOps<MaxOp>().empty()))
      likely.push_back(rangeOf(axis));
    if (llvm::any_of(loopsDirectlyIn(loop), std::mem_fn(&LoopOp::isReduction)) &&
        !rangeOf(axis).isPack() && !llvm::is_contained(all, rangeOf(axis)))
      all.push_back(rangeOf(axis));
  }
  auto isLikely = [&](const AxisRange &range) { return llvm::is_contained(likely, range); };
  SmallVector<AxisRange> sorted = llvm::filter_to_vector(all, isLikely);
  llvm::copy_if(all, std::back_inserter(sorted), std::not_fn(isLikely));
  return sorted;
}

//===--- Forwarding -------------------------------------------------------===//

/// The index of an access to one of a row's own temps of rank 1, or else null.
static Expr indexIntoRowTemp(ViewAccess access, LoopOp rows) {
  ScratchOp temp = access.getView().getScratch();
  Subscripts subscripts = access.getSubscripts();
  return temp && temp->getParentOp() == rows && subscripts.size() == 1 ? subscripts[0].index
                                                                       : Expr();
}

/// A *key loop* has an axis over the keys, and holds a dot product or uses a temp over the keys.
void RowGraph::findKeyLoops(const AxisRange &keys) {
  rows.walk<WalkOrder::PreOrder>([&](LoopOp loop) {
    const auto *own =
        llvm::find_if(loop.getAxes(), [&](Value axis) { return rangeOf(axis) == keys; });
    if (loop == rows || own == loop.getAxes().end())
      return WalkResult::advance();
    bool isOne = !loopsDirectlyIn(loop).empty();
    for (ViewAccess access : accessesIn(loop)) {
      Expr index = indexIntoRowTemp(access, rows);
      if (index && index.getValue() == *own && access.writes())
        elements.try_emplace(access.getView());
      isOne |= elements.contains(access.getView());
    }
    if (isOne)
      ownKeys[loop] = *own;
    return WalkResult::skip();
  });
}

Values RowGraph::sharedAxesOf(LoopOp loop) const {
  Values axes(loop.getAxes());
  llvm::replace(axes, ownKeys.lookup(loop), key);
  return axes;
}

/// Whether the access has no mask but the test that its subscript is in range.
static bool isUnconditional(ViewAccess access) {
  if (!access.getMask())
    return true;
  auto guard = access.getMask().getDefiningOp<WithinOp>();
  Subscript own = access.getSubscripts()[0];
  return guard && Expr(guard.getValue()) == own.index && Expr(guard.getLow()).isConstant(0) &&
         Expr(guard.getHigh()) == extentOf(own.extent) - 1;
}

/// Replaces a read at another index than the key, such as `%s[%label]`, by computing that one
/// element again.
Value RowGraph::emitAlone(GetOp read, const Expr &index) {
  IndexBuilder b(read);
  Value element = elements.lookup(read.getView()), padding = paddings.lookup(read.getView()),
        mask = read.getMask();
  AxisRange keys = rangeOf(key);
  Value place = valueOf(b, index), first = valueOf(b, keys.low);
  Value inside = joinMasks(b, WithinOp::create(b, place, first, valueOf(b, keys.high - 1)), mask);
  auto isOfRow = [&](Value value) { return isKeyLoop(value.getDefiningOp()); };
  IRMapping copies;
  copies.map(key, place);
  for (Operation *op : sliceOf(element, rows)) {
    if (!sourcesOf(op->getResults(), isOfRow).contains(key))
      continue;
    Operation *copy = b.clone(*op, copies);
    if (isLoop(copy))
      loneScores.insert_range(copy->getResults());
    copy->walk([&](GetOp own) { narrowMask(own, inside); });
  }
  Value zero = emitIdentity(b, Combiner::Add, element.getType());
  Value outside = !padding ? zero : mask ? SelectOp::create(b, mask, padding, zero) : padding;
  return SelectOp::create(b, inside, copies.lookupOrDefault(element), outside);
}

bool RowGraph::forwardRead(GetOp read) {
  Value element = elements.lookup(read.getView());
  Expr index = indexIntoRowTemp(ViewAccess(read), rows);
  bool isAtKey = index.getValue() == key;
  bool isKnownOutside = !paddings.contains(read.getView()) || paddings.at(read.getView());
  if (!element || (!isAtKey && (read->getParentOp() != rows || !isKnownOutside)))
    return false;
  IndexBuilder b(read);
  if (!isAtKey)
    element = emitAlone(read, index);
  else if (!isUnconditional(ViewAccess(read)))
    element = SelectOp::create(b, read.getMask(), element,
                               emitIdentity(b, Combiner::Add, element.getType()));
  read.replaceAllUsesWith(element);
  read.erase();
  return true;
}

bool RowGraph::forwardWrite(SetOp write) {
  auto loop = cast<LoopOp>(write->getParentOp());
  Expr index = indexIntoRowTemp(ViewAccess(write), rows);
  Value &element = elements[write.getView()];
  if ((loop != rows && loop->getParentOp() != rows) || !loop.isParallel())
    return false;
  if (isKeyLoop(loop)) {
    if (index.getValue() != key || !isUnconditional(ViewAccess(write)) ||
        loop.getAxes().size() != 1)
      return false;
    element = write.getValue();
    // The call is refused if any row writes a key outside the temp.
    hull = AxisRange::upTo(extentOf(ViewAccess(write).getSubscripts()[0].extent));
  } else if (element && loop == rows) {
    if (!isSurelyIn(index, rangeOf(key)) &&
        rangeOf(key) != AxisRange::upTo(View(write.getView()).getDims()[0]))
      paddings[write.getView()] = {};
    IndexBuilder b(write);
    Value isThere = valueOf(b, Expr::node(ExprKind::Eq, {Expr(key), index}));
    element =
        SelectOp::create(b, joinMasks(b, isThere, write.getMask()), write.getValue(), element);
  } else {
    bool fills = ViewAccess(write).getSubscripts()[0].spans() &&
                 write.getValue().getDefiningOp<ConstantOp>() && !write.getMask();
    element = paddings[write.getView()] = fills ? write.getValue() : Value();
  }
  write.erase();
  return true;
}

/// Turns `update add %t[%j], %v` over the keys into a sum with what `%t` holds. The gradient of a
/// load over a loaded range is such a scatter.
bool RowGraph::forwardUpdate(UpdateOp update) {
  Operation *loop = update->getParentOp();
  Value &element = elements[update.getView()];
  if (!element || update.getCombiner() != Combiner::Add || !isKeyLoop(loop) ||
      loop->getParentOp() != rows || axesOf(loop).size() != 1 ||
      indexIntoRowTemp(ViewAccess(update), rows).getValue() != key ||
      !isUnconditional(ViewAccess(update)) ||
      (update.getMask() &&
       !(hull.high && hull.high == extentOf(View(update.getView()).getDims()[0]))))
    return false;
  IndexBuilder b(update);
  element = AddOp::create(b, element, update.getValue());
  update.erase();
  return true;
}

bool RowGraph::forwardTemps(const AxisRange &keys) {
  for (UpdateOp update : collect<UpdateOp>(rows))
    if (Expr index = indexIntoRowTemp(ViewAccess(update), rows);
        index && index.getValue() &&
        llvm::is_contained(axesOf(update->getParentOp()), index.getValue()) &&
        rangeOf(index.getValue()) == keys)
      sumBeforeUpdating(update);
  findKeyLoops(keys);
  if (ownKeys.empty())
    return false;
  key = ownKeys.front().second;
  for (Value own : llvm::drop_begin(llvm::make_second_range(ownKeys)))
    own.replaceAllUsesWith(key);
  for (ViewAccess access : accessesIn(rows)) {
    if (elements.contains(access.getView()) &&
        !TypeSwitch<Operation *, bool>(access.getOp())
             .Case([&](GetOp read) { return forwardRead(read); })
             .Case([&](SetOp write) { return forwardWrite(write); })
             .Case([&](UpdateOp update) { return forwardUpdate(update); })
             .Default(false))
      return false;
  }
  if (comparesLoneScore())
    return false;
  mergeEqualOps();
  keepComparedProductsRounded();
  if (!isRagged()) {
    hull = rangeOf(key);
  } else if (!hull.high) {
    Variables variables(rows);
    hull = {hullOf(rangeOf(key).low, variables).low, hullOf(rangeOf(key).high, variables).high};
  }
  return hull.low && hull.high;
}

static SmallVector<CompareOp> findComparisonsOfVariables(LoopOp rows) {
  auto isConstant = [](Value side) { return side.getDefiningOp<ConstantOp>() != nullptr; };
  return llvm::filter_to_vector(collect<CompareOp>(rows), [&](CompareOp comparison) {
    return llvm::none_of(comparison->getOperands(), isConstant);
  });
}

/// A tile adds a score's terms in another order than `emitAlone` does. So in the rank of a label,
/// `sum(s[j] > s[label] for j)`, the label's score could come out as greater than itself.
bool RowGraph::comparesLoneScore() const {
  return llvm::any_of(findComparisonsOfVariables(rows), [&](CompareOp comparison) {
    return llvm::any_of(sourcesOf(comparison->getOperands(), [](Value) { return false; }),
                        [&](Value source) { return loneScores.contains(source); });
  });
}

/// A product is fused into a sum only if it has no other use, which may hold in one sweep and not
/// in another. The two would then disagree on `s == peak`. A cast to its own type keeps it from
/// being fused.
void RowGraph::keepComparedProductsRounded() {
  Values compared;
  for (CompareOp comparison : findComparisonsOfVariables(rows))
    llvm::append_range(compared, comparison->getOperands());
  for (Operation *op : sliceOf(compared, rows))
    for (OpOperand &term : op->getOpOperands())
      if (isa<AddOp, SubOp>(op) && isKeyLoop(op->getParentOp()) &&
          isa_and_present<MulOp, LoopOp>(term.get().getDefiningOp()) &&
          !isKeyLoop(term.get().getDefiningOp())) {
        IndexBuilder b(op);
        term.set(
            UnrealizedConversionCastOp::create(b, term.get().getType(), term.get()).getResult(0));
      }
}

//===----------------------------------------------------------------------===//

/// Eliminates common subexpressions across the loops over the keys, so that a score which the
/// source spells out twice is computed once.
void RowGraph::mergeEqualOps() {
  llvm::DenseMap<size_t, SmallVector<Operation *, 1>> seen;
  auto isWritten = [&](ViewAccess access) { return mayWrite(rows, access.getView()); };
  for (Operation *op : collect<Operation *>(rows)) {
    if (!op->getNumResults() || op->getParentRegion()->getRegionNumber() || isa<ScratchOp>(op) ||
        isKeyLoop(op) || llvm::any_of(accessesIn(op), isWritten))
      continue;
    // Any other loop is copied whole, and so may share only what the row computes before it.
    bool isSliced = op->getParentOp() == rows || isKeyLoop(op->getParentOp());
    auto &alike = seen[OperationEquivalence::computeHash(op, OperationEquivalence::directHashValue,
                                                         OperationEquivalence::ignoreHashValue,
                                                         OperationEquivalence::IgnoreLocations)];
    auto *first = llvm::find_if(alike, [&](Operation *other) {
      return (isSliced || other->getParentOp() == rows) &&
             OperationEquivalence::isEquivalentTo(other, op, OperationEquivalence::IgnoreLocations);
    });
    if (first != alike.end())
      op->replaceAllUsesWith(*first);
    else if (isSliced)
      alike.push_back(op);
  }
}

SetVector<Value> RowGraph::sourcesOf(ValueRange values, function_ref<bool(Value)> isFinal) const {
  SetVector<Value> reached(llvm::from_range, values), sources;
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *op = value.getDefiningOp();
    if (!isDefinedIn(rows, value))
      continue;
    if (!op || isLoop(op))
      sources.insert(value);
    if (!op || (isLoop(op) && isFinal(value)))
      continue;
    reached.insert_range(valuesUsedBy(op));
  }
  return sources;
}

} // namespace opsmith
