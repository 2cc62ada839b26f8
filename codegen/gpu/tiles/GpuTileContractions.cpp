// Runs a contraction as products of tiles in shared memory.
//
//   nest [%m, %n] {              nest [%m / 128, %n / 128] {team = 128} {
//     %s = fold { nest [%k] {      for each step of %k {
//       take (%x * %y) } }    =>     the block puts a tile of %x and of %y in shared memory
//     write f(%s)                    each thread adds products to the sums in its registers }
//   }                              the block writes f of its sums }
//
// A factor may be any expression, guards included. Halves and bytes are multiplied on the tensor
// cores, and other dtypes by ordinary multiply-adds.
//
// The nest itself remains for calls with too few rows or columns to fill a tile.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/tiles/Products.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_GPUTILECONTRACTIONS
#include "codegen/gpu/Passes.h.inc"

constexpr int64_t fewestRows = 8;

/// Whether the tiled kernel's words surely fit in CUDA's 4 KB of parameters. They may not if the
/// factors are lists, whose tables of pointers take half of that. The kernel also takes each
/// cursor's step along each axis of the rows, the columns and the depth.
static bool fitsParameters(const Contraction &found) {
  constexpr int64_t otherWords = 48;
  llvm::SmallDenseMap<Value, int64_t> tables;
  for (ItemOp item : collect<ItemOp>(found.nest))
    tables[item.getTable()] = static_cast<int64_t>(item.getLength().value_or(0));
  if (tables.empty())
    return true;
  int64_t cursors = std::ssize(found.cursors);
  int64_t words = otherWords + grid_words(cursors + 2, MOST_GRID_AXES);
  for (int64_t length : llvm::make_second_range(tables))
    words += length;
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH})
    for (Value extent : found.extentsOf(group))
      words += extent.getType().isIndex() ? cursors + DIVISOR_WORDS + 1
                                          : table_row(cursors, MOST_PACK_AXES);
  return words <= PARAMETER_WORDS;
}

static void tileContraction(const Contraction &found, const std::optional<TileFormat> &format) {
  IndexBuilder host(found.nest);
  Index fits = host.boolean(true);
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH}) {
    fits = fits & (countOf(host, found.extentsOf(group)) >= fewestRows);
    for (Value extent : found.extentsOf(group))
      if (!extent.getType().isIndex())
        fits = fits & (loadWord(host, extent, PACK_RANK) <= MOST_PACK_AXES);
  }
  auto emitTiled = [&] {
    TileSpace space(found, host);
    format ? emitTensorProducts(space, *format) : emitMultiplyAdds(space);
  };
  host.when(fits, emitTiled, [&] { moveHere(host, found.nest); });
}

namespace {

struct GpuTileContractionsPass : impl::GpuTileContractionsBase<GpuTileContractionsPass> {
  using GpuTileContractionsBase::GpuTileContractionsBase;

  void runOnOperation() override {
    for (Contraction &found : claimContractions(getOperation())) {
      // The untiled nest may be a long dot product, so let gpu-split-reductions cut it.
      found.fold.setHasTiles(false);
      if (!fitsParameters(found))
        continue;
      std::optional<TileFormat> format;
      if (hasTensorCores && found.left.size() == 1)
        format = findTensorFormat({found.left[0], found.right[0]}, found.half);
      remark(found.nest, "tiles",
             Twine("a contraction, since each factor is used again. A block takes tiles of "
                   "the factors through shared memory") +
                 (format ? ", and multiplies them on the tensor cores" : ""));
      tileContraction(found, format);
    }
  }
};

} // namespace
} // namespace opsmith
