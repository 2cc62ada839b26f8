// Decides what each kernel is able to do. Which of it a call uses is left to runtime/cuda/grid.c.
//
//   nest [pack %s] (%to = .., %from = ..) {...}
//     =>   {kernel = #opsmith.kernel<lanes = 4, axes = 8, roles = [1, 5], widths = [4, 4]>}
//
// A body with a loop, such as a gather's, has its loads inside that loop. So none of its cursors is
// dense or tiled. Those that decide the loop's length are *steady*: all of a thread's lanes must
// share their values. A body that reduces, or has dozens of reads, gets one lane, which already
// keeps enough loads in flight.
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Lanes.h"
#include "codegen/gpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PLANKERNELS
#include "codegen/gpu/Passes.h.inc"

/// The grid's tables may take this many of a kernel's parameter words. The rest are kept for the
/// values that the body captures.
constexpr int64_t mostGridWords = PARAMETER_WORDS * 3 / 4;

/// A body with more reads than this would need more registers than a thread has, if its lanes all
/// loaded at once. With four lanes, ptxas 13.0 fits a stencil of 25 taps in 128 registers, and
/// spills from 45 taps on. Its time then grows faster than the square of the taps.
constexpr size_t mostReadsInLanes = 32;

/// Marks the nest's cursors that a loop's length depends on. Returns whether there is a loop.
static bool markSteady(NestOp nest, MutableArrayRef<int64_t> roles) {
  llvm::SetVector<Value> sources;
  nest.getBody()->walk([&](Operation *op) {
    if (auto inner = dyn_cast<NestOp>(op))
      sources.insert_range(inner.getExtents());
    else if (isa<scf::ForOp>(op))
      sources.insert_range(op->getOperands());
  });
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!isDefinedIn(nest, sources[i]))
      continue;
    auto argument = dyn_cast<BlockArgument>(sources[i]);
    if (!argument)
      sources.insert_range(sources[i].getDefiningOp()->getOperands());
    else if (argument.getOwner() == nest.getBody())
      roles[argument.getArgNumber()] |= CURSOR_STEADY;
    else if (auto inner = dyn_cast<NestOp>(argument.getOwner()->getParentOp()))
      sources.insert(inner.getStarts()[argument.getArgNumber()]);
  }
  return !sources.empty();
}

/// Marks the reads that may go through shared memory, as many as fit. It skips the first cursor,
/// which is the written one: threads already follow its fast axis.
static void markShared(NestOp nest, MutableArrayRef<int64_t> roles) {
  int64_t used = 0;
  for (BlockArgument cursor : llvm::drop_begin(nest.getBody()->getArguments(), !roles.empty())) {
    int64_t bytes = 0;
    for (const ElementAccess &access : accessesAt(cursor))
      bytes += isa<ReadOp>(access.op) ? TILE_SIDE * tilePitch(access.bytes()) : 0;
    if (bytes && used + bytes <= mostStaticSharedBytes) {
      used += bytes;
      roles[cursor.getArgNumber()] |= CURSOR_SHARED;
    }
  }
}

static KernelAttr planKernel(NestOp nest) {
  int64_t cursors = nest.getNumCursors(), lanes = 1;
  int64_t axes =
      nest.hasPack() ? MOST_GRID_AXES : std::clamp<int64_t>(nest.getRank(), 1, MOST_GRID_AXES);
  while (axes > OWN_AXES && grid_words(cursors, axes) > mostGridWords)
    --axes;

  SmallVector<int64_t> roles(cursors), widths = nest.getWidths();
  bool hasOneLane = nest.getTeam() || !collect<FoldOp>(nest).empty() ||
                    !collect<RepeatIfOp>(nest).empty() ||
                    collect<ReadOp>(nest).size() > mostReadsInLanes;
  if (!hasOneLane && markSteady(nest, roles)) {
    lanes = std::min(lanesPerAccess(nest), mostLoopingLanes);
  } else if (!hasOneLane) {
    lanes = lanesPerAccess(nest);
    for (auto [cursor, role, width] : llvm::zip(nest.getBody()->getArguments(), roles, widths))
      role |= denseBase(cursor, width) ? CURSOR_DENSE : 0;
    // Masked writes go to scattered places, which a tile would not bring together.
    bool masksWrite = llvm::any_of(nest.getBody()->getOps<WriteOp>(),
                                   [](WriteOp write) { return write.getMask(); });
    if (axes >= OWN_AXES && !masksWrite)
      markShared(nest, roles);
  }
  int64_t dynamic = 0;
  for (BufferOp buffer : collect<BufferOp>(nest))
    dynamic = isDynamic(buffer) ? static_cast<int64_t>(buffer.getBytes()) : dynamic;
  Builder b(nest);
  return b.getAttr<KernelAttr>(lanes, axes, b.getDenseI64ArrayAttr(roles),
                               b.getDenseI64ArrayAttr(widths), nest.getTeam().value_or(1), dynamic);
}

namespace {

struct PlanKernelsPass : impl::PlanKernelsBase<PlanKernelsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation())) {
      if (nest->getParentOfType<NestOp>() || nest.getKernel())
        continue;
      if (nest.isOrdered()) {
        nest.emitError()
            << "threads cannot keep an order; form the nests with gathers, as --target cuda does";
        return signalPassFailure();
      }
      KernelAttr plan = planKernel(nest);
      nest.removeTeamAttr();
      nest.setKernelAttr(plan);
      remark(nest, "kernel",
             (plan.getTeam() > 1
                  ? Twine(plan.getTeam()) + " threads share each iteration"
                  : "a thread takes " + Twine(plan.getLanes()) + " iteration(s) at once") +
                 (plan.hasRole(CURSOR_DENSE) ? ", in one access where they adjoin and are aligned"
                                             : "") +
                 (plan.hasRole(CURSOR_SHARED) ? ". A transposed read goes through shared memory"
                                              : ""));
    }
  }
};

} // namespace
} // namespace opsmith
