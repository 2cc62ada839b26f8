// Gives threads something to share when a long reduction has few results.
//
//   nest [%m] {                     nest [%pieces, %m] {
//     %s = fold { nest [%n] }  =>     write (fold { nest [%n / %pieces] }) to %partials }
//     ...                           nest [%m] {
//   }                                 %s = fold { nest [%pieces] { take read %partials }
//                                                 nest [%n mod %pieces] }
//                                     ... }
//
// The longest axis of the reduction is the one that is cut. The number of pieces depends on the
// extents, and on a GPU on the steps, so the result is the same for any number of threads. A
// contraction is left alone, and so is a nest with several folds.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "codegen/common/Passes.h.inc"

namespace {

struct Appetite {
  int64_t mostResults; ///< More than these are work enough to share.
  int64_t mostPieces, mostPartials;
  int64_t leastTerms; ///< In a piece, over all results.
  /// What is left over runs after the pieces, and is at most this share of the whole.
  int64_t shortestPiece;
};

/// A CPU's threads want whole pages of a row that they reduce across. A GPU holds about 2^18
/// threads.
constexpr Appetite ofCpu{4096, 64, 1 << 15, 1 << 15, 256}, ofGpu{1 << 16, 4096, 1 << 18, 512, 64};
/// A warp shares a piece whose terms are neighbours, so a GPU needs fewer of those.
constexpr int64_t mostWarps = 1 << 13, leastTermsOfWarp = 4096;

class Splitter {
public:
  Splitter(NestOp nest, FoldOp fold, bool forGpu)
      : nest(nest), fold(fold), inner(nestOf(fold)), b(nest), forGpu(forGpu) {}
  void run(PrepareOp prepare);

private:
  Index countPieces(IndexBuilder &at, ValueRange outer, ValueRange reduced) const;
  void emitPieces();
  void emitTotals();
  Values resized(Index size);
  Index stepAlongCut(unsigned cursor);
  Values addPartialCursors(NestOp clone, bool hasPieces);

  NestOp nest;
  FoldOp fold;
  NestOp inner;
  IndexBuilder b;
  bool forGpu;
  Value pieces, length, pieceLength, results, partials;
  Values isCut;
};

} // namespace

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

Index Splitter::countPieces(IndexBuilder &at, ValueRange outer, ValueRange reduced) const {
  const Appetite &appetite = forGpu ? ofGpu : ofCpu;
  Index count = countOf(at, outer), terms = count * countOf(at, reduced);
  Index isFew = (count - 1).unsignedLess(appetite.mostResults);
  return at.choose(
      isFew & (terms >= 2 * appetite.leastTerms),
      [&] {
        Index most = at.index(appetite.mostPartials).unsignedDiv(count).min(appetite.mostPieces);
        most = most.min(terms.unsignedDiv(appetite.leastTerms));
        return most.min(longestOf(at, reduced).unsignedDiv(appetite.shortestPiece));
      },
      at.index(1));
}

void Splitter::run(PrepareOp prepare) {
  constexpr int64_t widestPart = 8;
  Values outer = copyToPrologue(prepare, nest.getExtents()),
         reduced = copyToPrologue(prepare, inner.getExtents());
  IndexBuilder early(prepare);
  Index count = countPieces(early, outer, reduced);
  early.when(count > 1, [&] {
    Index bytes = count * countOf(early, outer) * (widestPart * fold.getNumResults());
    early.runtime("reserve_area", {early.frame(), early.index(PARTIALS_AREA), bytes});
  });

  pieces = countPieces(b, nest.getExtents(), inner.getExtents());
  if (forGpu) {
    Index most = countOf(b, inner.getExtents()).unsignedDiv(leastTermsOfWarp).min(pieces);
    most = most.min(b.index(mostWarps).unsignedDiv(countOf(b, nest.getExtents()).max(1)));
    pieces = fillsAWarp(b, inner).select(most, pieces);
  }
  b.when(
      b(pieces) > 1,
      [&] {
        length = longestOf(b, inner.getExtents());
        pieceLength = b(length).unsignedDiv(pieces);
        results = countOf(b, nest.getExtents());
        partials = b.runtime("area", {b.frame(), b.index(PARTIALS_AREA)}, b.pointerType());
        Index isOpen = b.boolean(true);
        for (Value extent : inner.getExtents()) {
          isCut.push_back(isOpen & (lengthOf(b, extent) == length));
          isOpen = isOpen & !b(isCut.back());
        }
        emitPieces();
        emitTotals();
      },
      [&] { moveHere(b, nest); });
}

/// The reduction's extents, with another size for the one that is cut.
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
    if (!rests(step))
      along = b(isIt).select(step.getType().isIndex()
                                 ? step
                                 : b.runtime("along_longest", {extent, step}, b.getIndexType()),
                             along);
  return along;
}

/// Each part has a row-major array of pieces by results.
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
    start = start + (((hasPieces ? unit : unit * pieces) + 7) & -8);
  }
  return cursors;
}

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
  for (auto [start, stride] : llvm::zip(piece.getStartsMutable(), strides)) {
    Value first = start.get();
    Values steps = llvm::map_to_vector(clone.getExtents().getTypes(),
                                       [&](Type type) { return before.zero(type); });
    auto facts = b.getAttr<CursorAttr>(0, Pace::Fixed, 0);
    if (auto outer = dyn_cast<BlockArgument>(first); outer && outer.getOwner() == clone.getBody()) {
      first = clone.getStarts()[outer.getArgNumber()];
      steps = clone.getSteps(outer.getArgNumber());
      facts = clone.getCursor(outer.getArgNumber());
    }
    steps[0] = stride;
    start.set(clone.addCursor(first, steps, facts, start.get().getLoc()));
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*clone.getBody())))
    if (&op != own && op.use_empty())
      op.erase();
  Values cursors = addPartialCursors(clone, /*hasPieces=*/true);
  OpBuilder inside = OpBuilder::atBlockEnd(clone.getBody());
  for (auto [value, cursor] : llvm::zip(own.getResults(), cursors))
    WriteOp::create(inside, b.getLoc(), value, partials, cursor, Value());
  clone.moveCursorFirst(cast<BlockArgument>(cursors[0]).getArgNumber());
  for (unsigned cursor = clone.getNumCursors(); cursor-- > 0;)
    if (clone.getBody()->getArgument(cursor).use_empty())
      clone.eraseCursor(cursor);
}

void Splitter::emitTotals() {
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
  auto over = NestOp::create(inside, pieces, /*ordered=*/false);
  inside.setInsertionPointToStart(over.getBody());
  Values taken;
  for (auto [type, start, step] :
       llvm::zip(fold.getResultTypes(), addPartialCursors(clone, /*hasPieces=*/false), steps)) {
    Value at = over.addCursor(start, step, b.getAttr<CursorAttr>(byteWidth(type), Pace::Fixed, 1),
                              start.getLoc());
    taken.push_back(ReadOp::create(inside, type, partials, at, Value()).getResult(0));
  }
  TakeOp::create(inside, taken);
  clone.walk([&](NestOp each) { each.setSmall(!forGpu); });
}

namespace {

struct SplitReductionsPass : impl::SplitReductionsBase<SplitReductionsPass> {
  using SplitReductionsBase::SplitReductionsBase;

  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      FoldOp fold = nest->getParentOfType<NestOp>() ? FoldOp() : findOnlyFold(nest);
      if (!fold || !findPrepare(nest) || findContraction(nest))
        continue;
      remark(nest, "reduction",
             "a long one with few results is cut into pieces, for threads to share");
      Splitter(nest, fold, forGpu).run(findPrepare(nest));
    }
  }
};

} // namespace
} // namespace opsmith
