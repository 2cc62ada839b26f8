// Runs a map that computes indices into a pack once for each box in which they are linear.
//
//   loop parallel(%p < *%padded) {          while runtime "boxes_next"(%boxes) {
//     %in = within %p - %before, ...          if window 1 is in range
//     %v = get %x[%p - %before] if %in  =>      loop { set %out[%p + %w0], get %x[%p + %w1] }
//     %w = select %in, %v, %value             else
//     set %out[%p], %w                          loop { set %out[%p + %w0], %value }
//   }                                       }
//
// `%p - %before` stands for an index along each dimension, and a call decides how many those are.
// So the expression goes to the runtime, which cuts the pack: see runtime/loops/boxes.c. In a box,
// a subscript is a strided view of its tensor, called a *window*, and its guard is the same for all
// iterations. `opsmith-form-nests` has a loop that uses windows run over the box alone.
//
// The range checks of these subscripts are emitted here too, as a loop over the dimensions in the
// prologue. A loop whose packs are all indexed by bare axes is left alone.
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Dimensions.h"
#include "compiler/entry/Entry.h"
#include "dialects/analysis/PerDimension.h"
#include "dialects/analysis/SizeSolver.h"
#include "dialects/loop/Loops.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_CUTBOXES
#include "compiler/Passes.h.inc"

namespace {

/// A computed subscript into a pack, such as `%p - %before`. Equal subscripts share a window.
struct Window {
  Expr index, pack;
  StringRef tensor; ///< One that it indexes, for messages.
  SmallVector<WithinOp, 1> guards = {};
  bool mustBeInRange = false;
};

struct BoxPlan {
  Value axis;                  ///< The one whose pack is cut.
  SmallVector<Window> windows; ///< The runtime numbers them from 1.
};

} // namespace

static unsigned positionOf(const Expr &size) {
  return cast<BlockArgument>(size.getValue()).getArgNumber();
}

//===--- Planning ---------------------------------------------------------===//

/// The guard of the subscript, among the conditions that a mask joins by `and`.
static WithinOp findGuard(Value mask, const Subscript &subscript) {
  if (auto both = mask ? mask.getDefiningOp<arith::AndIOp>() : nullptr) {
    WithinOp guard = findGuard(both.getLhs(), subscript);
    return guard ? guard : findGuard(both.getRhs(), subscript);
  }
  auto guard = mask ? mask.getDefiningOp<WithinOp>() : nullptr;
  return guard && Expr(guard.getValue()) == subscript.index &&
                 Expr(guard.getHigh()) == extentOf(subscript.extent) - 1
             ? guard
             : nullptr;
}

static size_t findWindow(const BoxPlan &plan, const Subscript &subscript) {
  auto isIt = [&](const Window &window) {
    return window.index == subscript.index && window.pack == subscript.extent;
  };
  return llvm::find_if(plan.windows, isIt) - plan.windows.begin();
}

static BoxPlan planBoxes(LoopOp root) {
  BoxPlan plan;
  for (ViewAccess access : accessesIn(root))
    for (const Subscript &subscript : access.getSubscripts()) {
      SmallVector<Value> leaves = subscript.index.getLeaves();
      auto *axis = llvm::find_if(leaves, isAxis);
      if (!subscript.extent.isPack() || subscript.role != Subscript::Plain || subscript.spans() ||
          axis == leaves.end() || !rangeOf(*axis).isPack())
        continue;
      plan.axis = *axis;
      size_t number = findWindow(plan, subscript);
      if (number == plan.windows.size())
        plan.windows.push_back({subscript.index, subscript.extent, access.getView().getName()});
      Window &window = plan.windows[number];
      if (WithinOp guard = findGuard(access.getMask(), subscript); !guard) {
        window.mustBeInRange = true;
        window.tensor = access.getView().getName();
      } else if (!llvm::is_contained(window.guards, guard)) {
        window.guards.push_back(guard);
      }
    }
  return plan;
}

/// Whether the index may decrease as the axis increases, as `%n - 1 - %p` and `abs(%p)` do.
static bool mayReverse(const Expr &index, const Variables &variables) {
  if (index.is(ExprKind::Neg) || index.is(ExprKind::Abs) || index.is(ExprKind::Sub))
    if (variables.occurIn(index.getOperands().back()))
      return true;
  return llvm::any_of(index.getOperands(),
                      [&](const Expr &operand) { return mayReverse(operand, variables); });
}

//===--- Checks -----------------------------------------------------------===//

/// Refuses a call in which the index overflows along a dimension, or is out of range with no guard.
static void checkWindow(IndexBuilder &b, LoopOp root, Value axis, const Window &window,
                        ArrayRef<uint64_t> origins) {
  auto def = root->getParentOfType<DefOp>();
  FrameLayout layout(def);
  Expr all = window.index + window.pack[0] + rangeOf(axis).high[0];
  uint64_t blamed = 0;
  for (Value leaf : all.getLeaves())
    blamed |= leaf == axis ? 0 : origins[positionOf(Expr(leaf))];
  std::string where = describe(def, window.pack) + " of '" + window.tensor.str() + "'";
  PackSlots(b, layout, positionOf(window.pack)).forEachDim([&](Index dim) {
    Bounds math(b, root);
    for (unsigned position : findVarying(def, all))
      math.standIns.map(def.getBody()->getArgument(position),
                        Value(PackSlots(b, layout, position).load(dim)));
    auto [low, high] = math.bound(window.index);
    math.refuseFaults("the index into " + where, blamed);
    Index size = math.evaluate(window.pack[0]);
    if (window.mustBeInRange)
      refuseIf(b, (low < 0) | (high >= size), Refusal::Index,
               "the index into dimension {} in " + where +
                   " may run from {} to {}, but the size is {}",
               {dim, low, high, size}, blamed);
  });
}

//===--- The loop over boxes ----------------------------------------------===//

static int64_t termOf(ExprKind kind) {
  switch (kind) {
  case ExprKind::Add:
    return TERM_ADD;
  case ExprKind::Sub:
    return TERM_SUB;
  case ExprKind::Mul:
    return TERM_MUL;
  case ExprKind::FloorDiv:
    return TERM_FLOORDIV;
  case ExprKind::CeilDiv:
    return TERM_CEILDIV;
  case ExprKind::Mod:
    return TERM_MOD;
  case ExprKind::Min:
    return TERM_MIN;
  case ExprKind::Max:
    return TERM_MAX;
  case ExprKind::Abs:
    return TERM_ABS;
  default:
    llvm_unreachable("not an operator of indices");
  }
}

/// Appends the words by which the runtime evaluates an expression.
static void appendTerms(IndexBuilder &b, DefOp def, Value axis, const Expr &expr, Values &words) {
  if (expr.getValue() == axis)
    return words.append({b.index(TERM_AXIS), b.index(0)});
  if (!llvm::is_contained(expr.getLeaves(), axis) && findVarying(def, expr).empty())
    return words.append({b.index(TERM_NUMBER), emitExpr(b, expr)});
  if (expr.getValue())
    return words.append(
        {b.index(TERM_DIMS), PackSlots(b, FrameLayout(def), positionOf(expr)).getAddress()});
  if (expr.is(ExprKind::Neg))
    return appendTerms(b, def, axis, Expr::node(ExprKind::Sub, {0, expr[0]}), words);
  // In prefix order, min(a, b, c) is `min min a b c`.
  for (size_t count = std::max<size_t>(expr.getOperands().size() - 1, 1); count > 0; --count)
    words.append({b.index(termOf(expr.getKind())), b.index(0)});
  for (const Expr &operand : expr.getOperands())
    appendTerms(b, def, axis, operand, words);
}

/// Returns the address of the runtime's state.
static Value beginBoxes(IndexBuilder &b, DefOp def, const BoxPlan &plan) {
  Values words;
  for (const Window &window : plan.windows)
    for (const Expr &expr : {window.pack[0], window.index})
      appendTerms(b, def, plan.axis, expr, words);
  Value terms = allocateWords(b, std::ssize(words));
  for (auto [number, word] : llvm::enumerate(words))
    storeWord(b, terms, static_cast<int64_t>(number), word);
  int64_t count = std::ssize(plan.windows);
  Value boxes = allocateWords(b, BOXES_WINDOWS + (count + 1) * WINDOW_WORDS);
  Value pack = PackSlots(b, FrameLayout(def), positionOf(rangeOf(plan.axis).high)).getAddress();
  b.runtime("boxes_begin", {boxes, pack, terms, b.index(count)});
  return boxes;
}

/// Emits the `while` over the boxes, and leaves the builder in its body.
static void enterBoxes(IndexBuilder &b, Value boxes) {
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange(), nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(b.runtime("boxes_next", {boxes}, b.getI32Type())) != 0,
                           ValueRange());
  b.setInsertionPointToStart(loop.getAfterBody());
  b.setInsertionPoint(scf::YieldOp::create(b));
}

/// Makes the root's axis count from the box's corner. The builder inserts before the root.
static void useWindows(IndexBuilder &b, LoopOp root, const BoxPlan &plan, Value boxes) {
  Values windows{WindowOp::create(b, boxes, 0, /*may_reverse=*/false)};
  for (const Window &window : plan.windows)
    windows.push_back(
        WindowOp::create(b, boxes, windows.size(), mayReverse(window.index, Variables(root))));
  for (ViewAccess access : accessesIn(root)) {
    Subscripts subscripts = access.getSubscripts();
    for (Subscript &subscript : subscripts)
      if (llvm::is_contained(subscript.index.getLeaves(), plan.axis))
        subscript.index = Expr(plan.axis) +
                          Expr(windows[subscript.spans() ? 0 : 1 + findWindow(plan, subscript)]);
    access.setIndices(indicesOf(subscripts));
  }
  for (CastOp cast : collect<CastOp>(root))
    if (cast.getInput() == plan.axis) {
      IndexBuilder inside(cast);
      cast.getInputMutable().set(inside(plan.axis) + loadWord(b, boxes, BOXES_CORNER));
    }
}

static Value foldMask(GetOp get) {
  IndexBuilder b(get);
  if (matchPattern(get.getMask(), m_One()))
    get.getMaskMutable().clear();
  else if (matchPattern(get.getMask(), m_Zero()))
    return ConstantOp::create(b, get.getType(), b.getI64IntegerAttr(0));
  return {};
}

/// Simplifies the masks and the selections whose guards have become constants.
static void foldGuards(LoopOp loop) {
  for (Operation *op : collect<Operation *>(loop)) {
    Value folded;
    if (auto both = dyn_cast<arith::AndIOp>(op)) {
      IndexBuilder b(op);
      folded = matchPattern(both.getLhs(), m_Constant()) ? b(both.getRhs()) & both.getLhs()
                                                         : b(both.getLhs()) & both.getRhs();
    } else if (auto get = dyn_cast<GetOp>(op); get && get.getMask()) {
      folded = foldMask(get);
    } else if (isa<SelectOp>(op) && matchPattern(op->getOperand(0), m_Constant())) {
      folded = op->getOperand(matchPattern(op->getOperand(0), m_One()) ? 1 : 2);
    }
    if (folded)
      op->getResult(0).replaceAllUsesWith(folded);
  }
  eraseUnused(loop);
}

/// Emits a copy of the root in which each window's guards are the given condition.
static void emitVersion(IndexBuilder &b, LoopOp root, const BoxPlan &plan, ValueRange conditions) {
  IRMapping copies;
  auto copy = cast<LoopOp>(b.clone(*root, copies));
  for (auto [window, condition] : llvm::zip(plan.windows, conditions))
    for (WithinOp guard : window.guards)
      copies.lookup(guard.getResult()).replaceAllUsesWith(condition);
  foldGuards(copy);
}

/// Boxes in which every guard holds get a loop with no masks. If there is only one guarded window,
/// the loop for the other boxes does not read it.
static void emitVersions(IndexBuilder &b, LoopOp root, const BoxPlan &plan, Value boxes) {
  Values holding(plan.windows.size(), b.boolean(true)), actual = holding;
  Index allHold = b.boolean(true);
  auto isGuarded = [](const Window &window) { return !window.guards.empty(); };
  auto guarded = llvm::count_if(plan.windows, isGuarded);
  if (!guarded)
    return emitVersion(b, root, plan, holding);
  for (auto [number, window] : llvm::enumerate(plan.windows)) {
    if (!isGuarded(window))
      continue;
    int64_t first = BOXES_WINDOWS + static_cast<int64_t>(number + 1) * WINDOW_WORDS;
    Index holds = loadWord(b, boxes, first + WINDOW_OUTSIDE) == 0;
    allHold = allHold & holds;
    actual[number] = guarded == 1 ? b.boolean(false) : holds;
  }
  b.when(
      allHold, [&] { emitVersion(b, root, plan, holding); },
      [&] { emitVersion(b, root, plan, actual); });
}

static LogicalResult cutBoxes(LoopOp root) {
  BoxPlan plan = planBoxes(root);
  if (plan.windows.empty())
    return success();
  auto def = root->getParentOfType<DefOp>();
  auto usesOtherValues = [&](const Window &window) {
    return window.index.hasLeaf([&](Value leaf) {
      return leaf != plan.axis && !llvm::is_contained(def.getBody()->getArguments(), leaf);
    });
  };
  if (!findPrologueEnd(def) || !root.isParallel() ||
      llvm::any_of(*root.getBody(), [](Operation &op) { return isLoop(&op); }) ||
      llvm::any_of(plan.windows, usesOtherValues))
    return root.emitError() << "only a map, as opsmith-form-loops leaves it, can be cut into boxes";

  remark(root, "boxes",
         "it runs once for each box of '" + describe(def, rangeOf(plan.axis).high) +
             "' in which its indices are linear, or out of range");
  SmallVector<uint64_t> origins = traceSizes(def, *orderSizes(def));
  emitInPrologue(root, [&](IndexBuilder &b, Bounds &) {
    for (const Window &window : plan.windows)
      checkWindow(b, root, plan.axis, window, origins);
  });
  IndexBuilder b(root);
  Value boxes = beginBoxes(b, def, plan);
  enterBoxes(b, boxes);
  useWindows(b, root, plan, boxes);
  emitVersions(b, root, plan, boxes);
  root.erase();
  return success();
}

namespace {

struct CutBoxesPass : impl::CutBoxesBase<CutBoxesPass> {
  void runOnOperation() override {
    for (LoopOp root : rootsIn(getOperation()))
      if (failed(cutBoxes(root)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
