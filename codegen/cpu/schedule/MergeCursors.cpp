// Gives the loads of a stencil one cursor, and its guards another.
//
//   nest (%a = %s step [%t], %b = %r step [%t], ...) {      %gap = %s - %r
//     read %x[%a]                                      =>   nest (%b = %r step [%t]) {
//     read %x[%b]                                             read %x[%b + %gap]
//                                                             read %x[%b]
//
// Each cursor is planned at each call, is tested by each variant, and is carried by each loop of
// each clone. LLVM's time grows with the square of the values that a loop carries.
//
// It leaves alone a family of a few cursors, and cursors that are written, carry a dependence,
// walk a table, load an index or start an inner nest. Later passes work on those one by one.
#include "codegen/common/CursorGaps.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/vector/Dependences.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_MERGECURSORS
#include "codegen/cpu/Passes.h.inc"

/// `opsmith-copy-tiles` can make up to four reads dense, if each has a cursor to itself.
constexpr size_t fewestMerged = 5;

static bool mustStay(NestOp nest, BlockArgument cursor) {
  return cursor.getArgNumber() == 0 || llvm::any_of(cursor.getUsers(), [&](Operation *user) {
           auto read = dyn_cast<ReadOp>(user);
           return read ? isIndex(read.getResult(0)) || maySeeEarlierWrite(nest, read)
                       : isa<WriteOp, ItemOp, NestOp>(user);
         });
}

static void mergeCursors(NestOp nest) {
  // A variant fixes the step of an index that a guard tests, and leaves that of another open.
  SmallVector<BlockArgument> tested, others;
  for (BlockArgument cursor : nest.getBody()->getArguments())
    if (!mustStay(nest, cursor))
      (llvm::any_of(cursor.getUsers(), llvm::IsaPred<WithinOp>) ? tested : others)
          .push_back(cursor);
  // The last load usually leads the others through memory, so it is the one worth prefetching.
  for (ArrayRef<BlockArgument> cursors : {ArrayRef(tested), ArrayRef(others)})
    for (const CursorFamily &family : findFamilies(nest, cursors))
      if (family.size() >= fewestMerged)
        mergeFamily(nest, family, family.back());
}

namespace {

struct MergeCursorsPass : impl::MergeCursorsBase<MergeCursorsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (!nest.getVariants())
        mergeCursors(nest);
  }
};

} // namespace
} // namespace opsmith
