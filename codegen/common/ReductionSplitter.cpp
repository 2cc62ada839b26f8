// A split reduction is two nests. The first reduces each piece, and the second combines the pieces.
//
//   nest [%m] {                     nest [%pieces, %m] {
//     %s = fold { nest [%n] }  =>     write (fold { nest [%n / %pieces] }) to %partials }
//     ...                           nest [%m] {
//   }                                 %s = fold { nest [%pieces] { take read %partials }
//                                                 nest [%n mod %pieces] }
//                                     ... }
//
// The longest axis of the reduction is the one that is cut. The number of pieces depends on the
// call's extents and steps, and not on the number of threads, so neither does the result. A
// contraction is left alone, and so is a nest with several folds.
//
// The same two nests serve a `gathered` reduction, such as `sum(x, axes=(0, 2))`, whose only axis
// is a pack. Its inner nest loops over the pack's last dimension alone, so that a call with one
// axis runs as fast as a named dimension does. If the pack has more dimensions, each combination of
// their indices is a *row*, and each row is a piece.
#include "codegen/common/ReductionSplitter.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Partials.h"
#include "codegen/common/Queries.h"
#include "codegen/common/Remarks.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
namespace {

class Splitter {
public:
  Splitter(NestOp nest, FoldOp fold, const SplitPolicy &policy)
      : nest(nest), fold(fold), inner(nestOf(fold)), b(nest), policy(policy) {}
  NestOp run();

private:
  void keepLastDim();
  Index countRows(IndexBuilder &at) const;
  Index hasRows(IndexBuilder &at) const;
  Index countPieces(IndexBuilder &at, ValueRange outer, ValueRange reduced) const;
  Index countBytes(Index count);
  void emitPieces();
  NestOp emitTotals();
  Values resized(Index size);
  Index stepAlongCut(unsigned cursor);
  Values addPartialCursors(NestOp clone, bool hasPieces);

  NestOp nest;
  FoldOp fold;
  NestOp inner;
  IndexBuilder b;
  const SplitPolicy &policy;
  Value pieces, length, pieceLength, results, partials;
  Value partialCount;   ///< The partial results of one result.
  Values isCut;         ///< For each axis of the reduction, whether it is the one that is cut.
  Value gathered;       ///< The pack that the reduction ran over, if it is `gathered`.
  Value rowLength;      ///< The size of its last dimension.
  Values gatheredSteps; ///< Each cursor's steps along that.
};

} // namespace

/// The length of an axis. That of a pack is its longest dimension's.
static Index lengthOf(IndexBuilder &b, Value extent) {
  if (extent.getType().isIndex())
    return b(extent);
  return b(
      b.runtime("along_longest", {extent, wordAddress(b, extent, PACK_DIMS)}, b.getIndexType()));
}

static Index longestOf(IndexBuilder &b, ValueRange extents) {
  Index longest = b.index(0);
  for (Value extent : extents)
    longest = longest.max(lengthOf(b, extent));
  return longest;
}

/// Makes the reduction run over the last dimension of its pack. One of rank 0 has one iteration.
void Splitter::keepLastDim() {
  gathered = inner.getExtents()[0];
  IndexBuilder early(nest);
  early.setInsertionPointAfterValue(gathered);
  Index rank = loadWord(early, gathered, PACK_RANK), count = countOf(early, gathered);
  Value last = (rank - 1).max(0) * wordBytes;
  Index size = loadWord(early, addBytes(early, gathered, last), PACK_DIMS);
  rowLength = (rank > 1).select(size.min(count), count);
  inner.getExtentsMutable()[0].set(rowLength);
  for (unsigned cursor = 0; cursor < inner.getNumCursors(); ++cursor) {
    Value steps = gatheredSteps.emplace_back(inner.getSteps(cursor)[0]);
    inner.setStep(cursor, 0,
                  isZeroStep(steps)
                      ? b.index(0)
                      : (b(rank) > 0).select(loadWord(b, addBytes(b, steps, last), 0), 0));
  }
  inner.setGathered(false);
}

Index Splitter::countRows(IndexBuilder &at) const {
  return gathered ? countOf(at, gathered).unsignedDiv(at(rowLength).max(1)) : at.index(1);
}

Index Splitter::hasRows(IndexBuilder &at) const {
  return gathered ? countOf(at, gathered) > rowLength : at.boolean(false);
}

/// Emits the number of pieces that the policy allows. It is 1 for a call with many results or few
/// terms, and for a gathered reduction with several rows, which are its pieces already.
Index Splitter::countPieces(IndexBuilder &at, ValueRange outer, ValueRange reduced) const {
  Index count = countOf(at, outer), terms = count * countOf(at, reduced);
  Index isFew = (count - 1).unsignedLess(policy.mostResults) & !hasRows(at);
  return at.choose(
      isFew & (terms >= 2 * policy.leastTerms),
      [&] {
        Index most = at.index(policy.mostPartials).unsignedDiv(count).min(policy.mostPieces);
        most = most.min(terms.unsignedDiv(policy.leastTerms));
        return most.min(longestOf(at, reduced).unsignedDiv(policy.shortestPiece));
      },
      at.index(1));
}

/// The size of the partial results of that many pieces, or 0 if the call is not split.
Index Splitter::countBytes(Index count) {
  int64_t width = 0;
  for (Type type : fold.getResultTypes())
    width += byteWidth(type);
  Index all = count.max(1) * countRows(b) * countOf(b, nest.getExtents());
  // Each value's array starts at a multiple of a word.
  Index bytes = all.min(INT64_MAX / 2 / width) * width + wordBytes * fold.getNumResults();
  return ((count > 1) | hasRows(b)).select(bytes, 0);
}

NestOp Splitter::run() {
  if (inner.getGathered() && inner.getRank() == 1 && inner.isPack(0))
    keepLastDim();
  Index most = countPieces(b, nest.getExtents(), inner.getExtents());
  pieces = policy.limitPieces ? policy.limitPieces(b, nest, inner, most) : most;
  Value bytes = countBytes(b(pieces));
  reservePartials(b, canReservePartials(b, bytes) ? bytes : countBytes(most));
  NestOp totals;
  b.when((b(pieces) > 1) | hasRows(b),
         [&] {
           if (gathered)
             pieces = b(pieces).max(1);
           partialCount = b(pieces) * countRows(b);
           length = longestOf(b, inner.getExtents());
           pieceLength = b(length).unsignedDiv(pieces);
           results = countOf(b, nest.getExtents());
           partials = addressOfPartials(b);
           Index isOpen = b.boolean(true);
           for (Value extent : inner.getExtents()) {
             isCut.push_back(isOpen & (lengthOf(b, extent) == length));
             isOpen = isOpen & !b(isCut.back());
           }
           emitPieces();
           totals = emitTotals();
         },
         [&] { moveHere(b, nest); });
  return totals;
}

/// The reduction's extents, with `size` in place of the length of the axis that is cut.
Values Splitter::resized(Index size) {
  return llvm::map_to_vector(llvm::zip(inner.getExtents(), isCut), [&](auto axis) -> Value {
    Value extent = std::get<0>(axis), own = b(std::get<1>(axis)).select(size, lengthOf(b, extent));
    if (extent.getType().isIndex())
      return own;
    Value copy = allocateWords(b, PACK_SLOTS);
    b.runtime("resize_pack", {copy, extent, own});
    return copy;
  });
}

Index Splitter::stepAlongCut(unsigned cursor) {
  Index along = b.index(0);
  for (auto [extent, step, isIt] : llvm::zip(inner.getExtents(), inner.getSteps(cursor), isCut))
    if (!isZeroStep(step))
      along = b(isIt).select(step.getType().isIndex()
                                 ? step
                                 : b.runtime("along_longest", {extent, step}, b.getIndexType()),
                             along);
  return along;
}

/// Adds a cursor for each of the fold's values, whose partial results form a row-major array of
/// pieces by results. With `hasPieces`, the clone's first axes run over the pieces.
Values Splitter::addPartialCursors(NestOp clone, bool hasPieces) {
  IndexBuilder before(clone);
  Values cursors;
  Index start = before.index(0);
  for (Type type : fold.getResultTypes()) {
    Values steps(clone.getRank());
    Index unit = before.index(byteWidth(type));
    for (unsigned axis = clone.getRank(); axis-- > 0;) {
      Value extent = clone.getExtents()[axis];
      steps[axis] = clone.isPack(axis) ? denseStrides(before, extent, unit) : unit;
      unit = unit * countOf(before, extent);
    }
    cursors.push_back(clone.addCursor(start, steps,
                                      b.getAttr<CursorAttr>(byteWidth(type), Pace::Fixed, 1),
                                      named("partial_at", b.getLoc())));
    start = start + (((hasPieces ? unit : unit * partialCount) + 7) & -8);
  }
  return cursors;
}

/// Emits the nest that reduces each piece, and writes its partial result to scratch memory.
void Splitter::emitPieces() {
  Values extents = resized(b(pieceLength));
  Values strides =
      llvm::map_to_vector(llvm::seq(inner.getNumCursors()), [&](unsigned cursor) -> Value {
        return stepAlongCut(cursor) * pieceLength;
      });
  auto clone = cast<NestOp>(b.clone(*nest));
  FoldOp own = findOnlyFold(clone);
  NestOp piece = nestOf(own);
  prependAxis(clone, pieces);
  piece.getExtentsMutable().assign(extents);
  IndexBuilder before(clone);
  if (gathered) {
    Value rows = allocateWords(before, PACK_SLOTS);
    before.runtime("drop_last_dim", {rows, gathered});
    prependAxis(clone, rows);
  }
  for (auto [cursor, start, stride] : llvm::enumerate(piece.getStartsMutable(), strides)) {
    Value first = start.get();
    Values steps = llvm::map_to_vector(clone.getExtents().getTypes(),
                                       [&](Type type) { return before.zero(type); });
    auto facts = b.getAttr<CursorAttr>(0, Pace::Fixed, 0);
    if (auto outer = dyn_cast<BlockArgument>(first); outer && outer.getOwner() == clone.getBody()) {
      first = clone.getStarts()[outer.getArgNumber()];
      steps = clone.getSteps(outer.getArgNumber());
      facts = clone.getCursor(outer.getArgNumber());
    }
    steps[gathered ? 1 : 0] = stride;
    if (gathered)
      steps[0] = gatheredSteps[cursor];
    start.set(clone.addCursor(first, steps, facts, start.get().getLoc()));
  }
  eraseAllBut(own);
  Values cursors = addPartialCursors(clone, /*hasPieces=*/true);
  OpBuilder inside = OpBuilder::atBlockEnd(clone.getBody());
  for (auto [value, cursor] : llvm::zip(own.getResults(), cursors))
    WriteOp::create(inside, b.getLoc(), value, partials, cursor, Value());
  clone.moveCursorFirst(cast<BlockArgument>(cursors[0]).getArgNumber());
  eraseUnusedCursors(clone);
}

/// Emits the nest that combines the partial results with the remainder, and finishes the statement.
NestOp Splitter::emitTotals() {
  Index done = b(pieceLength) * pieces;
  Values extents = resized(b(length) - done);
  Values skips =
      llvm::map_to_vector(llvm::seq(inner.getNumCursors()),
                          [&](unsigned cursor) -> Value { return stepAlongCut(cursor) * done; });
  Values steps = llvm::map_to_vector(
      fold.getResultTypes(), [&](Type type) -> Value { return b(results) * byteWidth(type); });
  auto clone = cast<NestOp>(b.clone(*nest));
  NestOp rest = nestOf(findOnlyFold(clone));
  IndexBuilder inside(rest);
  rest.getExtentsMutable().assign(extents);
  for (auto [start, skip] : llvm::zip(rest.getStartsMutable(), skips))
    start.set(inside(start.get()) + skip);
  auto over = NestOp::create(inside, partialCount, /*ordered=*/false);
  inside.setInsertionPointToStart(over.getBody());
  Values taken;
  for (auto [type, start, step] :
       llvm::zip(fold.getResultTypes(), addPartialCursors(clone, /*hasPieces=*/false), steps)) {
    Value at = over.addCursor(start, step, b.getAttr<CursorAttr>(byteWidth(type), Pace::Fixed, 1),
                              start.getLoc());
    taken.push_back(ReadOp::create(inside, type, partials, at, Value()).getResult(0));
  }
  TakeOp::create(inside, taken);
  return clone;
}

/// Whether the extents that size the partial results are known in time to allocate those.
static bool hasKnownExtents(NestOp nest) {
  IndexBuilder b(nest);
  return llvm::all_of(collect<NestOp>(nest), [&](NestOp each) {
    return llvm::all_of(each.getExtents(),
                        [&](Value extent) { return canReservePartials(b, extent); });
  });
}

NestOp splitReduction(NestOp nest, const SplitPolicy &policy) {
  FoldOp fold = nest->getParentOfType<NestOp>() ? FoldOp() : findOnlyFold(nest);
  bool isContraction = fold && (fold.getHasTiles() || takeOf(nestOf(fold)).getGroups());
  if (!fold || isContraction || !hasKnownExtents(nest))
    return {};
  remark(nest, "reduction", "a long one with few results is cut into pieces, for threads to share");
  return Splitter(nest, fold, policy).run();
}

} // namespace opsmith
