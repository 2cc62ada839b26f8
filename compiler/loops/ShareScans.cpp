// Lets warps share the rows of a scan.
//
//   loop parallel(%i) {                     loop parallel(%i, %piece) in_warps {
//     loop sequential(%j) from (%sum) {       for each 32 terms of the piece {
//       %next = %sum + scan_term %x     =>      %own = the scan of the warp's terms, by shuffles
//       set %y[%i, %j], %next                   set %y[%i, %j], %before + (%sum + %own) }
//
// If there are few rows, each is cut into *pieces*. A first kernel then finds each piece's total,
// and a second the total of each *group* of pieces. `%before` adds up the groups and the pieces
// that come before a warp's own. Each total is computed by the very additions that give the last
// result in it, so a running sum of non-negative floats never decreases.
//
// The loop as it was, with a thread for each row, remains for short rows, and for many rows whose
// terms lie far apart.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Dependence.h"
#include "compiler/loops/Iterations.h"
#include "compiler/loops/Masks.h"
#include "dialects/analysis/FrameLayout.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SHARESCANS
#include "compiler/Passes.h.inc"

/// A shorter row keeps a thread to itself.
constexpr int64_t shortestRow = 64;
/// With this many rows, a thread for each fills a GPU.
constexpr int64_t manyRows = 1 << 15;
/// A GPU holds about this many warps at once. A row that is cut is at least `leastPieces` long.
constexpr int64_t mostWarps = 8192, shortestPiece = 512, leastPieces = 8, groupPieces = 64;

constexpr int64_t warp = WARP_THREADS;

namespace {

class ScanSharer {
public:
  ScanSharer(LoopOp root, LoopOp scan)
      : root(root), scan(scan), b(root), axis(scan.getAxes()[0]),
        terms(llvm::map_to_vector(scan.getBody()->getOps<ScanTermOp>(),
                                  [](ScanTermOp term) -> Value { return term; })),
        length(countIterations(axis)), rows(countIterations(root.getAxes())) {}
  bool canShare();
  void run();

private:
  Value emitAreTermsNear();
  void emitShared();
  /// Emits a root over the rows and `count` parts of each, which are pieces or groups. `fill` gets
  /// the numbers of the row and of the part.
  LoopOp forEachPart(const Expr &count, function_ref<void(Expr row, Value part)> fill);
  Values scanPiece(Value piece, function_ref<void(IRMapping &, Values, Value isActive)> use);
  Values scanLanes(Index lane, Values values);
  Values addUp(ValueRange stores, const Expr &row, const Expr &first, const Expr &end);
  void writeResults(IRMapping &copies, ValueRange results, Value isActive);
  Values combineAll(ValueRange earlier, ValueRange later);
  Values identities() { return copySlice(b, scan.getInits(), root, ofRow); }
  Values allocate(StringRef label, const Expr &count) {
    return llvm::map_to_vector(scan.getResultTypes(), [&](Type type) -> Value {
      return createScratch(b, label, type, {rows, count});
    });
  }
  void store(ValueRange stores, ArrayRef<Expr> place, ValueRange values, Value mask = {}) {
    for (auto [own, value] : llvm::zip(stores, values))
      createSet(b, own, place, value, mask);
  }
  Index emitLane() { return b(gpu::ThreadIdOp::create(b, gpu::Dimension::x)) & (WARP_THREADS - 1); }
  ValueRange yielded() { return scan.getBody()->getTerminator()->getOperands(); }

  LoopOp root, scan;
  IndexBuilder b;
  Value axis;
  Values terms;
  Expr length, rows, pieceLength;
  IRMapping ofRow; ///< The copies of the root's axes and ops, in the root that is being emitted.
};

} // namespace

/// A term must not depend on an earlier result, as that of a scan of a scan does.
bool ScanSharer::canShare() {
  Dependence dependence(root, {});
  auto isPlain = [&](Operation &op) { return &op == scan || (!isLoop(&op) && !writes(&op)); };
  return terms.size() == scan.getNumResults() && scan->use_empty() && !rangeOf(axis).isPack() &&
         !Variables(root).isRagged(axis) && !root->getParentOfType<RunsOp>() &&
         !dependence.of(terms) && llvm::all_of(*root.getBody(), isPlain) &&
         llvm::none_of(scan.getBody()->getOps<LoopOp>(), writes);
}

/// Whether the results of one row adjoin in memory. Only a call knows the strides of its tensors.
Value ScanSharer::emitAreTermsNear() {
  ViewAccess write(*scan.getBody()->getOps<SetOp>().begin());
  Subscripts subscripts = write.getSubscripts();
  const Subscript *own = llvm::find_if(subscripts, [&](const Subscript &each) {
    return llvm::is_contained(each.index.getLeaves(), axis);
  });
  ParameterAttr tensor = write.getView().getParameter();
  if (!tensor || own == subscripts.end())
    return b.boolean(own + 1 == subscripts.end());
  int64_t slot = FrameLayout(write.getView().getDef()).ofStride(tensor, own->dim);
  return b(SlotOp::create(b, b.getIndexType(), slot)).abs() < SECTOR_BYTES;
}

void ScanSharer::run() {
  remarkOnVersion(root, "scan",
                  "warps share each long row, which is cut into pieces if there are few");
  Index shares = b(emitAreTermsNear()) | valueOf(b, Expr(manyRows).isAtLeast(rows));
  b.when(
      shares & valueOf(b, length.isAtLeast(shortestRow)), [&] { emitShared(); },
      [&] { moveHere(b, root); });
}

void ScanSharer::emitShared() {
  Expr most = Expr(mostWarps).floorDiv(rows.max(1)).min(length.floorDiv(shortestPiece));
  most = (most * most.floorDiv(leastPieces).min(1)).max(1);
  pieceLength = (length.ceilDiv(most).ceilDiv(warp) * warp).max(warp);
  // The totals of the last piece and the last group are not needed.
  Expr earlier = (length.ceilDiv(pieceLength) - 1).max(0), groups = earlier.floorDiv(groupPieces);
  Values ofPieces = allocate("totals of pieces", earlier),
         ofGroups = allocate("totals of groups", groups);

  b.when(valueOf(b, earlier.isAtLeast(1)), [&] {
    forEachPart(earlier, [&](const Expr &row, Value piece) {
      Values totals = scanPiece(piece, nullptr);
      store(ofPieces, {row, Expr(piece)}, totals, emitLane() == 0);
    }).setInWarps(true);
  });
  b.when(valueOf(b, groups.isAtLeast(1)), [&] {
    forEachPart(groups, [&](const Expr &row, Value group) {
      Expr first = Expr(group) * groupPieces;
      store(ofGroups, {row, Expr(group)}, addUp(ofPieces, row, first, first + groupPieces));
    });
  });
  forEachPart(earlier + 1, [&](const Expr &row, Value piece) {
    Expr group = Expr(piece).floorDiv(groupPieces);
    Values far = addUp(ofGroups, row, 0, group),
           near = addUp(ofPieces, row, group * groupPieces, Expr(piece));
    scanPiece(piece, [&](IRMapping &copies, const Values &own, Value isActive) {
      writeResults(copies, combineAll(far, combineAll(near, own)), isActive);
    });
  }).setInWarps(true);
}

LoopOp ScanSharer::forEachPart(const Expr &count, function_ref<void(Expr, Value)> fill) {
  Axes axes = axesLike(root.getAxes());
  axes.push_back({AxisKind::Parallel, AxisRange::upTo(count), named("piece", b.getLoc())});
  LoopOp loop = buildLoop(b, axes, [&](ValueRange own) {
    ofRow.clear();
    ofRow.map(root.getAxes(), own.drop_back());
    fill(rowMajorPosition(own.drop_back()), own.back());
  });
  eraseUnused(loop);
  return loop;
}

Values ScanSharer::combineAll(ValueRange earlier, ValueRange later) {
  IRMapping copies = ofRow;
  copies.map(scan.getCarried(), earlier);
  copies.map(terms, later);
  return copySlice(b, yielded(), root, copies);
}

Values ScanSharer::addUp(ValueRange stores, const Expr &row, const Expr &first, const Expr &end) {
  Axis parts{AxisKind::Sequential, {first, end}, b.getLoc()};
  return buildLoop(b, parts, identities(),
                   [&](ValueRange own, ValueRange totals) {
                     return combineAll(totals, llvm::map_to_vector(stores, [&](Value store) {
                                         return createGet(b, store, {row, Expr(own[0])});
                                       }));
                   })
      .getResults();
}

/// Sklansky's scan: the upper half of each group of lanes takes the last result of its lower half.
Values ScanSharer::scanLanes(Index lane, Values values) {
  for (int64_t half = 1; half < WARP_THREADS; half *= 2) {
    Index source = (lane & -2 * half) + (half - 1), isUpper = (lane & half) != 0;
    Values lower = llvm::map_to_vector(
        values, [&](Value own) -> Value { return ExchangeOp::create(b, own, source); });
    for (auto [own, both] : llvm::zip(values, combineAll(lower, values)))
      own = SelectOp::create(b, isUpper, both, own);
  }
  return values;
}

/// Scans one piece, 32 terms at a time, and returns its total. `use`, if there is one, gets each
/// lane's results. A lane past the end of the row repeats the last term, which reaches no result
/// that is written.
Values ScanSharer::scanPiece(Value piece, function_ref<void(IRMapping &, Values, Value)> use) {
  Expr first = Expr(piece) * pieceLength;
  Axis turns{AxisKind::Sequential, AxisRange::upTo((length - first).min(pieceLength).ceilDiv(warp)),
             b.getLoc()};
  Index lane = emitLane();
  auto takeTurn = [&](ValueRange turn, ValueRange totals) {
    Index place = lane + valueOf(b, first + Expr(turn[0]) * warp), last = b(valueOf(b, length - 1));
    IRMapping copies = ofRow;
    copies.map(axis, valueOf(b, Expr(Value(place.min(last))) + rangeOf(axis).low));
    Values own = combineAll(totals, scanLanes(lane, copySlice(b, terms, root, copies)));
    if (use)
      use(copies, own, place <= last);
    Value lastLane = b.index(WARP_THREADS - 1);
    return llvm::map_to_vector(
        own, [&](Value total) -> Value { return ExchangeOp::create(b, total, lastLane); });
  };
  return buildLoop(b, turns, identities(), takeTurn).getResults();
}

void ScanSharer::writeResults(IRMapping &copies, ValueRange results, Value isActive) {
  copies.map(yielded(), results);
  for (SetOp write : scan.getBody()->getOps<SetOp>())
    copySlice(b, write->getOperands(), root, copies);
  for (SetOp write : scan.getBody()->getOps<SetOp>()) {
    Value mask = joinMasks(b, isActive, copies.lookupOrDefault(write.getMask()));
    cast<SetOp>(b.clone(*write, copies)).getMaskMutable().assign(mask);
  }
}

namespace {

struct ShareScansPass : impl::ShareScansBase<ShareScansPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation())) {
      auto scan = root.getBody()->empty() ? LoopOp() : dyn_cast<LoopOp>(root.getBody()->back());
      if (!scan || !root.isParallel() || scan.getAxes().size() != 1 || scan.getCarried().empty())
        continue;
      if (ScanSharer sharer(root, scan); sharer.canShare())
        sharer.run();
    }
    for (ScanTermOp term : collect<ScanTermOp>(getOperation())) {
      term.replaceAllUsesWith(term.getTerm());
      term.erase();
    }
  }
};

} // namespace
} // namespace opsmith
