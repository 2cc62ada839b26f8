// Turns each def of loops into a function of nests.
//
//   loop parallel(%i < %n) {                 nest [%n] (%to = 0 step [%y_stride],
//     %in = within %i - 1, 0 to %m - 1                  %from = -%x_stride step [%x_stride],
//     %v = get %x[%i - 1] if %in       =>               %index = -1 step [1]) {
//     set %y[%i], %v                           %v = read %x[%from] if within(%index, 0, %m - 1)
//   }                                          write %v to %y[%to]
//
// Each loop becomes one nest, and each offset or index that is linear in the axes a cursor. A
// reduction or a `contract` becomes a `fold` around its nest. The body of `runs`, and that of a
// loop of tasks, becomes a function that the runtime calls.
//
// It decides nothing about speed, and is the same for every target.
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/nests/Addresses.h"
#include "compiler/nests/Functions.h"
#include "compiler/nests/LoopLowering.h"
#include "compiler/nests/Routines.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FORMNESTS
#include "compiler/Passes.h.inc"

static LogicalResult checkScratch(ScratchOp scratch) {
  if (!scratch.getOffset())
    return scratch.emitError() << "run opsmith-place-scratch first";
  Variables variables(rootOf(scratch));
  if (llvm::any_of(scratch.getIndices(), [&](Value each) { return variables.occurIn(Expr(each)); }))
    return scratch.emitError() << "the size of a scratch may vary only from one task to the next";
  return success();
}

static LogicalResult checkAccess(ViewAccess access) {
  Operation *op = access.getOp();
  if (auto update = dyn_cast<UpdateOp>(op); update && update.getInitial())
    return op->emitError() << "run opsmith-slice-scatters or opsmith-solve-scatters first";
  if (!rootOf(op) || (access.getView().getLength() && !op->getParentOfType<RunsOp>()))
    return op->emitError() << "an access must be in a loop, and one to a list in 'runs'";
  auto isFollowed = [&](const Subscript &subscript) {
    if (subscript.role == Subscript::PackOthers)
      return subscript.spans() &&
             subscript.index.getValue().getParentBlock() == rootOf(op).getBody();
    // A position that is computed from data is divided among the dimensions in each iteration.
    return subscript.role == Subscript::PackLongest || subscript.spans() || windowOf(subscript) ||
           (!access.getView().isTabled() && Variables(rootOf(op)).hasLoaded(subscript.index));
  };
  for (const Subscript &subscript : access.getSubscripts())
    if (subscript.extent.isPack() && Variables(rootOf(op)).occurIn(subscript.index) &&
        !isFollowed(subscript))
      return op->emitError() << "a position in a pack must be an axis over that pack, or the same "
                                "for the whole loop";
  return success();
}

/// Checks that the passes which must come first have run.
static LogicalResult checkInput(DefOp def) {
  WalkResult result = def.getBody()->walk([](Operation *op) -> WalkResult {
    if (isa<MapOp, ScatterOp, ForOp, IterateOp, CallOp, TempOp>(op))
      return op->emitError() << "run opsmith-form-loops first";
    if (auto scratch = dyn_cast<ScratchOp>(op))
      return checkScratch(scratch);
    if (ViewAccess::isOne(op))
      return checkAccess(ViewAccess(op));
    if (op->getNumRegions() && !isLoop(op) && rootOf(op))
      return op->emitError() << "only loops can have regions inside a loop; use a mask";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void listInPlace(DefOp def) {
  SmallVector<int8_t> pairs;
  for (ViewOp view : def.getBody()->getOps<ViewOp>())
    for (uint64_t left = view.getAliases(); left; left &= left - 1)
      pairs.append({static_cast<int8_t>(def.getParameterNumber(View(view).getParameter())),
                    static_cast<int8_t>(llvm::countr_zero(left))});
  if (!pairs.empty())
    def.walk([&](PrepareOp prepare) { prepare.setInPlace(pairs); });
}

/// Lowers the ops of the loop level that are left between the nests, but for the loops of tasks.
static void lowerLeftovers(DefOp def, const FrameLayout &layout) {
  for (Operation *op : collect<Operation *>(def)) {
    IndexBuilder b(op);
    if (auto expr = dyn_cast<ExprOp>(op)) {
      expr.replaceAllUsesWith(Value(emitExpr(b, Expr(expr.getResult()))));
    } else if (auto longest = dyn_cast<LongestOp>(op)) {
      Value pack = addressOfPack(b, Expr(longest.getPack()), layout);
      longest.replaceAllUsesWith(
          b.runtime("along_longest", {pack, wordAddress(b, pack, PACK_DIMS)}, b.getIndexType()));
    } else if (!isa<ViewOp, ScratchOp>(op)) {
      continue;
    }
    op->erase();
  }
}

static LogicalResult formNests(DefOp def, StringRef lapack) {
  if (failed(checkInput(def)))
    return failure();
  FrameLayout layout(def);
  listInPlace(def);
  SmallVector<ExternOp> routines = collect<ExternOp>(def);
  Operation *first = routines.empty() ? nullptr : findPrologueEnd(def)->getNextNode();
  for (ExternOp routine : routines)
    formRoutine(first, routine, layout, lapack);
  for (LoopOp root : rootsIn(def))
    lowerRoot(root, layout);
  lowerLeftovers(def, layout);
  replaceByFunctions(def, layout);
  return success();
}

namespace {

struct FormNestsPass : impl::FormNestsBase<FormNestsPass> {
  using FormNestsBase::FormNestsBase;

  void runOnOperation() override {
    for (DefOp def : llvm::to_vector(getOperation().getOps<DefOp>()))
      if (failed(formNests(def, lapack)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
