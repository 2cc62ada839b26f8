// Runs a scatter at computed indices on a GPU, at a cost of about its number of updates.
//
//   loop sequential(%i, %j) {                loop parallel(%i) { words[%i] = (%ids[%i], %i) }
//     update add %y[%ids[%i], %j], %v   =>   bucket words
//   }                                        loop parallel(%s, %j) {
//                                              if a bucket starts at %s, add its values in order }
//
// An axis that is just a subscript, such as `%j`, stays a parallel axis. The iterations of the
// other axes are the *items*, and the other subscripts together are an item's *key*. A stable sort
// brings the items of one key together as a *bucket*, in the source's order. So the result is that
// of the plain loop, and no two threads write one element.
//
// A histogram has few buckets and no parallel axis. So if its values may be regrouped, other
// threads first combine a long bucket in *segments*. Integers need no sort: atomics give the same
// result in any order.
//
// A scatter whose subscripts are all linear is left to `opsmith-solve-scatters`.
#include "codegen/common/Memory.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Distribution.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/KernelLimits.h"
#include "compiler/loops/Scatters.h"
#include "mlir/IR/Matchers.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_BUCKETSCATTERS
#include "compiler/Passes.h.inc"

/// A thread combines at most this many items, and then one value for each further segment.
constexpr int64_t segmentItems = 512;

namespace {

class ScatterBucketer {
public:
  explicit ScatterBucketer(UpdateOp update);
  void run();

private:
  void fillTarget();
  void updateAtomically();
  void sortItems();
  Value emitKey(IRMapping &copies);
  Value combineSegments();
  void combineBuckets(Value segments);
  Value combineItems(Index first, Index count, Value key, Value total, const IRMapping &element);
  Value emitConditions(bool ofElement, IRMapping &copies);
  Index wordAt(Value memory, Index place) {
    return b(ReadOp::create(b, b.getI64Type(), memory, place * wordBytes, Value()).getResult(0));
  }
  Index keyAt(Index place) { return (wordAt(sorted, place) >> itemBits).to(b.getIndexType()); }
  Axis parallelUpTo(const Expr &end) {
    return {AxisKind::Parallel, AxisRange::upTo(end), b.getLoc()};
  }
  bool isKeyed(const Subscript &subscript) const {
    return !llvm::is_contained(elementAxes, subscript.index.getValue());
  }

  UpdateOp update;
  LoopOp scatter;
  IndexBuilder b;
  Subscripts subscripts;
  Values elementAxes, itemAxes;
  /// How many items and keys there are. An item that is masked or out of range gets the key `keys`.
  Expr items, keys = 1;
  Value itemBits, sorted, lengths;
};

} // namespace

ScatterBucketer::ScatterBucketer(UpdateOp update)
    : update(update), scatter(cast<LoopOp>(update->getParentOp())), b(scatter),
      subscripts(ViewAccess(update).getSubscripts()) {
  Dependence dependence(scatter, scatter.getAxes());
  for (const Subscript &subscript : subscripts) {
    auto shares = [&](const Subscript &other) {
      return dependence.of(other.index.getLeaves()) & dependence.of(subscript.index.getValue());
    };
    if (subscript.spans() && llvm::count_if(subscripts, shares) == 1)
      elementAxes.push_back(subscript.index.getValue());
    else
      keys = keys * extentOf(subscript.extent);
  }
  itemAxes = llvm::filter_to_vector(ValueRange(scatter.getAxes()), [&](Value axis) {
    return !llvm::is_contained(elementAxes, axis);
  });
  items = countIterations(itemAxes);
}

static bool hasAtomic(UpdateOp update) {
  Type type = update.getValue().getType();
  return (type.isInteger(32) || type.isInteger(64)) &&
         llvm::is_contained({Combiner::Add, Combiner::Min, Combiner::Max}, update.getCombiner());
}

void ScatterBucketer::run() {
  remark(scatter, "scatter",
         hasAtomic(update)
             ? "its indices are computed, and its integers are combined by atomics"
             : "its indices are computed, so its updates are sorted by their targets");
  if (update.getInitial())
    fillTarget();
  if (hasAtomic(update))
    return updateAtomically();
  b.when(valueOf(b, areNonEmpty(scatter.getAxes())), [&] {
    sortItems();
    bool mayRegroup =
        llvm::none_of(subscripts, std::mem_fn(&Subscript::spans)) && canReduce(update, {});
    combineBuckets(mayRegroup ? combineSegments() : Value());
  });
  scatter.erase();
}

void ScatterBucketer::fillTarget() {
  Axes axes = llvm::map_to_vector<4>(
      subscripts, [&](const Subscript &each) { return parallelUpTo(each.extent); });
  buildLoop(b, axes, [&](ValueRange own) {
    Subscripts element = subscripts;
    for (auto [subscript, axis] : llvm::zip(element, own))
      subscript.index = Expr(axis);
    createSet(b, update.getView(), indicesOf(element), emitInitial(b, update, indicesOf(element)));
  });
}

void ScatterBucketer::updateAtomically() {
  update.removeInitialAttr();
  update.setAtomic(true);
  setKinds(scatter, AxisKind::Parallel);
  skipIfEmpty(scatter, scatter.getAxes());
}

//===--- Sorting ----------------------------------------------------------===//

/// Emits the parts of the update's mask that depend on the element's axes, or else the others.
Value ScatterBucketer::emitConditions(bool ofElement, IRMapping &copies) {
  Dependence dependence(scatter, elementAxes);
  Index all = b.boolean(true);
  for (Value condition : findConditions(update.getMask()))
    if (ofElement == (dependence.of(condition) != 0))
      all = all & copySlice(b, condition, scatter, copies)[0];
  return all;
}

Value ScatterBucketer::emitKey(IRMapping &copies) {
  Index key = b.index(0), lands = b(emitConditions(/*ofElement=*/false, copies));
  for (Subscript subscript : subscripts) {
    if (!isKeyed(subscript))
      continue;
    subscript.index = copyExpr(b, subscript.index, scatter, copies);
    lands = lands & isInside(b, subscript);
    key = key * valueOf(b, extentOf(subscript.extent));
    key = key + valueOf(b, subscript.index);
  }
  return lands.select(key, valueOf(b, keys));
}

/// Writes a 64-bit word for each item, `key << itemBits | number`, and sorts the words by key.
void ScatterBucketer::sortItems() {
  Type i64 = b.getI64Type();
  Value count = valueOf(b, items);
  itemBits = bitWidthOf(b, count).to(i64);
  Value memory = b.runtime("area", {b.frame(), b.index(SORT_AREA)}, b.pointerType());
  LoopOp words = buildLoop(b, axesLike(itemAxes, AxisKind::Parallel), [&](ValueRange own) {
    IRMapping copies;
    copies.map(itemAxes, own);
    Expr number = rowMajorPosition(own);
    Index word = b(emitKey(copies)).to(i64) << itemBits;
    word = word | b(valueOf(b, number)).to(i64);
    WriteOp::create(b, Value(word), memory, valueOf(b, number * wordBytes), Value());
  });
  emitInPrologue(words, [&](IndexBuilder &host, Bounds &bounds) {
    checkThreadLoop(host, bounds, words.getAxes(), "a scatter can combine");
    Value all = bounds.evaluate(items), places = bounds.evaluate(keys);
    bounds.refuseOverflow("the number of a scatter's updates", 0);
    host.runtimeOrReturn("reserve_sort", {host.frame(), all, places});
  });
  Value keyBits = bitWidthOf(b, valueOf(b, keys));
  auto bucket = BucketOp::create(b, b.pointerType(), b.pointerType(), memory, count, keyBits,
                                 b(itemBits).to(b.getIndexType()));
  sorted = bucket.getSorted();
  lengths = bucket.getLengths();
}

//===--- Combining --------------------------------------------------------===//

/// Combines `count` sorted items into `total`. If there is a `key`, it skips those that have
/// another.
Value ScatterBucketer::combineItems(Index first, Index count, Value key, Value total,
                                    const IRMapping &element) {
  return buildRunningTotal(b, Expr(Value(count)), total, [&](Index turn, Value before) -> Value {
    Index place = first + turn, word = wordAt(sorted, place);
    Index number = word - (word >> itemBits << itemBits);
    IRMapping copies = element;
    copies.map(itemAxes, splitPosition(b, number.to(b.getIndexType()), itemAxes));
    Value value = copySlice(b, update.getValue(), scatter, copies)[0];
    Index lands = b(emitConditions(/*ofElement=*/true, copies));
    if (key)
      lands = lands & (keyAt(place) == key);
    Value after = combine(b, update.getCombiner(), before, value);
    return matchPattern(Value(lands), m_One()) ? after : SelectOp::create(b, lands, after, before);
  });
}

/// Returns a scratch with a value for each segment of the sorted items: the total of those at its
/// start whose bucket began in an earlier segment.
Value ScatterBucketer::combineSegments() {
  Type type = update.getValue().getType();
  Expr count = items.ceilDiv(segmentItems);
  Value segments = createScratch(b, "segments", type, count);
  buildLoop(b, parallelUpTo(count), [&](ValueRange own) {
    Index first = b(valueOf(b, Expr(own[0]) * segmentItems));
    Index length = (b(valueOf(b, items)) - first).min(segmentItems);
    length = (wordAt(lengths, first) == 0).select(length, 0);
    Value key = keyAt(first), identity = emitIdentity(b, update.getCombiner(), type);
    createSet(b, segments, Expr(own[0]), combineItems(first, length, key, identity, {}));
  });
  return segments;
}

void ScatterBucketer::combineBuckets(Value segments) {
  Axes axes{parallelUpTo(items)};
  axes.append(axesLike(elementAxes, AxisKind::Parallel));
  eraseUnused(buildLoop(b, axes, [&](ValueRange own) {
    IRMapping element;
    element.map(elementAxes, own.drop_front());
    Index first = b(own[0]), key = keyAt(first),
          length = wordAt(lengths, first).to(b.getIndexType());
    length = (key < valueOf(b, keys)).select(length, 0);
    Index isHead = length > 0;
    Subscripts target = subscripts;
    for (Subscript &subscript : llvm::reverse(target)) {
      if (!isKeyed(subscript)) {
        subscript.index = Expr(element.lookup(subscript.index.getValue()));
        continue;
      }
      Value extent = valueOf(b, extentOf(subscript.extent));
      subscript.index = Expr(Value(key.unsignedRem(extent)));
      key = key.unsignedDiv(extent);
    }
    Value total = createGet(b, update.getView(), indicesOf(target), isHead);
    Index ownItems = segments ? length.min((first | (segmentItems - 1)) + 1 - first) : length;
    total = combineItems(first, ownItems, Value(), total, element);
    if (segments) {
      Value later = (length - ownItems + (segmentItems - 1)).unsignedDiv(segmentItems);
      total = buildRunningTotal(b, Expr(later), total, [&](Index turn, Value before) {
        Value segment = first.unsignedDiv(segmentItems) + turn + 1;
        return combine(b, update.getCombiner(), before, createGet(b, segments, Expr(segment)));
      });
    }
    createSet(b, update.getView(), indicesOf(target), total, isHead);
  }));
}

/// Whether some subscript is not linear in the scatter's axes, as `%ids[%i]` is not, so that
/// `opsmith-solve-scatters` could not solve for it. A scatter over a list or a tabled view is left
/// alone, since only an axis can pick a pointer from a table.
static bool needsBuckets(UpdateOp update) {
  auto scatter = cast<LoopOp>(update->getParentOp());
  Variables variables(scatter);
  Dependence dependence(scatter, scatter.getAxes());
  auto isComputed = [&](const Subscript &subscript) {
    return dependence.of(subscript.index.getLeaves()) &&
           (!variables.linearize(subscript.index) || variables.hasLoaded(subscript.index));
  };
  return findTableAxes(scatter).empty() && !scatter->getParentOfType<RunsOp>() &&
         llvm::any_of(ViewAccess(update).getSubscripts(), isComputed);
}

namespace {

struct BucketScattersPass : impl::BucketScattersBase<BucketScattersPass> {
  void runOnOperation() override {
    for (UpdateOp update : findUnscheduledScatters(getOperation()))
      if (needsBuckets(update))
        ScatterBucketer(update).run();
  }
};

} // namespace
} // namespace opsmith
