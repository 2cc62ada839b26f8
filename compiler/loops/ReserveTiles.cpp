// Asks for the memory in which a CPU's threads will copy and multiply the tiles of a contraction.
//
//   prepare                                   if it is worth tiling
//   loop parallel(%i < %m, %j < %n) {   =>      runtime "reserve_tiles"([1, %m, %n, %k], ...)
//     contract (%p < %k)                      prepare
//
// In a task or in the runs of a list, it asks for what the largest of them needs.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Contractions.h"
#include "compiler/loops/Hulls.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_RESERVETILES
#include "compiler/Passes.h.inc"

static void reserveTiles(IndexBuilder &b, Bounds &bounds, ContractOp contract,
                         const AxisGroups &groups) {
  Value sizes = allocateWords(b, GROUPS);
  Values counts;
  for (ValueRange axes : {ValueRange(groups.batch), ValueRange(groups.rows),
                          ValueRange(groups.columns), axesOf(contract)})
    counts.push_back(
        bounds
            .bound(withoutLoadedParts(countIterations(axes), Variables(outermostLoopOf(contract))))
            .high);
  b.when(isWorthTiling(b, counts), [&] {
    for (auto [group, count] : llvm::enumerate(counts))
      storeWord(b, sizes, static_cast<int64_t>(group), count);
    Type type = contract.getType();
    int64_t parts = isa<ComplexType>(type) ? 2 : 1;
    int64_t width = isHalf(type) ? byteWidth(b.getF32Type()) : byteWidth(type) / parts;
    // How many threads may run the contraction at once, each with tiles of its own: one for each
    // task around the root, or any number in the runs of a list.
    Value callers =
        contract->getParentOfType<RunsOp>()
            ? b.index(INT64_MAX)
            : bounds.bound(countIterations(axesAround(rootOf(contract)->getParentOp()))).high;
    b.runtime("reserve_tiles", {b.frame(), sizes, b.index(width), b.index(parts), callers});
  });
}

namespace {

struct ReserveTilesPass : impl::ReserveTilesBase<ReserveTilesPass> {
  void runOnOperation() override {
    for (ContractOp contract : contractionsIn(getOperation()))
      if (std::optional<AxisGroups> groups = findTiledGroups(contract))
        emitInPrologue(contract, [&](IndexBuilder &b, Bounds &bounds) {
          reserveTiles(b, bounds, contract, *groups);
        });
  }
};

} // namespace
} // namespace opsmith
