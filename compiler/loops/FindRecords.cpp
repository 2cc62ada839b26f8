// Gives a loop a version for calls in which its tensors' records are dense. Records.h has the
// terms.
//
//   loop (%i, %j) {                        if the last strides of %x and %y are 1
//     get %x[%i, %j, 0], [.., 1], [.., 2]    the same loop, over views that are `interleaved`
//     set %y[%i, %j, 0], [.., 1], [.., 2]  else
//   }                                        the loop as it was, which serves planar images
//
// In that version `opsmith-form-nests` reads and writes each record with one access, which vector
// code takes apart with shuffles.
//
// The layout of a temp is the compiler's choice. So a temp `[%h, %w, 3]` becomes `[3, %h, %w]`,
// which is planar and needs no shuffles.
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Records.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FINDRECORDS
#include "compiler/Passes.h.inc"

/// A record of up to this many fields is read whole even for one of them.
constexpr int64_t fewFields = 4;

static bool hasField(Operation *op) { return isa<GetOp, SetOp>(op) && fieldOf(ViewAccess(op)); }

static void makePlanar(ScratchOp scratch) {
  size_t count = recordShapeOf(View(scratch)).dims;
  if (!count || !llvm::all_of(scratch->getUsers(), hasField))
    return;
  auto rotated = [&](Exprs list) {
    std::rotate(list.begin(), list.end() - count, list.end());
    return list;
  };
  IndexBuilder b(scratch);
  Value planar = createScratch(b, scratch.getLabel(), View(scratch).getElementType(),
                               rotated(View(scratch).getDims()));
  for (Operation *user : llvm::to_vector(scratch->getUsers())) {
    user->setOperand(0, planar);
    ViewAccess(user).setIndices(rotated(ViewAccess(user).getIndices()));
  }
  scratch.erase();
}

/// Whether the root's accesses to the view are all of whole records.
static bool takesWholeRecords(LoopOp root, View view) {
  int64_t fields = recordShapeOf(view).fields;
  SetVector<Block *> blocks;
  for (ViewAccess access : accessesIn(root)) {
    if (Value(access.getView()) != view)
      continue;
    if (!hasField(access.getOp()))
      return false;
    blocks.insert(access.getOp()->getBlock());
  }
  return llvm::all_of(blocks, [&](Block *block) {
    return llvm::all_of(groupByRecord(*block, view), [&](const RecordAccesses &group) {
      DenseSet<int64_t> used;
      for (ViewAccess access : group)
        used.insert(fieldOf(access).value_or(0));
      int64_t count = used.size();
      return group[0].writes() ? count == fields : fields <= fewFields || 2 * count >= fields;
    });
  });
}

/// Whether neighbouring lanes of a vector would access different records here. They would not in an
/// inner loop whose access does not depend on the root's axes, nor for an access that stands beside
/// inner loops.
static bool movesWithLanes(ViewAccess access, LoopOp root) {
  auto movesAlong = [&](ValueRange axes) {
    return llvm::any_of(access.getIndices(), [&](const Expr &index) {
      return index.hasLeaf([&](Value leaf) { return llvm::is_contained(axes, leaf); });
    });
  };
  Operation *loop = access.getOp()->getParentOp();
  if (loop == root)
    return movesAlong(root.getAxes()) && collect<LoopOp>(root).size() == 1;
  return root.getAxes().empty() ? movesAlong(axesOf(loop)) : movesAlong(root.getAxes());
}

static Index areDense(IndexBuilder &b, View view) {
  FrameLayout layout(view.getDef());
  ParameterAttr tensor = view.getParameter();
  Exprs dims = view.getDims();
  Index all = b.boolean(true);
  int64_t stride = byteWidth(view.getStoredType());
  for (unsigned back = 1; back <= recordShapeOf(view).dims; ++back) {
    Value own =
        SlotOp::create(b, b.getIndexType(), layout.ofStride(tensor, namedRank(tensor) - back));
    int64_t extent = constantOf(dims[dims.size() - back]).value_or(1);
    all = extent > 1 ? all & (b(own) == stride) : all;
    stride *= extent;
  }
  return all;
}

static void addInterleavedVersion(LoopOp root) {
  SetVector<Value> views;
  for (ViewAccess access : accessesIn(root))
    if (View view = access.getView(); !view.getScratch() && recordShapeOf(view).dims &&
                                      !views.contains(view) && movesWithLanes(access, root) &&
                                      takesWholeRecords(root, view))
      views.insert(view);
  if (views.empty())
    return;
  remarkOnVersion(root, "records",
                  "if a tensor's small last dimensions are dense, they are accessed as one");
  IndexBuilder b(root);
  Index all = b.boolean(true);
  IRMapping copies;
  for (Value view : views) {
    all = all & areDense(b, View(view));
    cast<ViewOp>(OpBuilder(view.getDefiningOp()).clone(*view.getDefiningOp(), copies))
        .setInterleaved(true);
  }
  b.when(
      all,
      [&] {
        tag(b.clone(*root, copies), Tag::Choice,
            "records: the few elements of a tensor's last dimensions, such as a pixel's channels, "
            "are loaded or stored together");
      },
      [&] { moveHere(b, root); });
}

namespace {

struct FindRecordsPass : impl::FindRecordsBase<FindRecordsPass> {
  void runOnOperation() override {
    llvm::for_each(collect<ScratchOp>(getOperation()), makePlanar);
    for (LoopOp root : rootsIn(getOperation()))
      if (!root.getNumResults() && !root.getIdempotent() && collect<FailIfOp>(root).empty() &&
          collect<ContractOp>(root).empty())
        addInterleavedVersion(root);
  }
};

} // namespace
} // namespace opsmith
