#include "compiler/gradients/Stashes.h"
#include "codegen/common/Passes.h"
#include "compiler/loops/Hulls.h"
#include "dialects/analysis/Products.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith::gradients {

static bool isNeverNegative(const Expr &expr) {
  if (expr.is(ExprKind::Max))
    return llvm::any_of(expr.getOperands(), isNeverNegative);
  if (expr.is(ExprKind::Add))
    return llvm::all_of(expr.getOperands(), isNeverNegative);
  return expr.is(ExprKind::Constant) && expr.getNumber() >= 0;
}

/// The size of a dimension that the axis always indexes, without an `else`, or null. It bounds the
/// axis, since a call in which the index is out of range is refused.
static Expr findIndexedExtent(Value axis) {
  for (Operation *user : axis.getUsers())
    if (isa<LoadOp, StoreOp>(user) && user->getBlock() == axis.getParentBlock())
      if (Element element = Element::of(user); !element.isGuarded && !element.condition)
        for (const Subscript &subscript : element.getSubscripts())
          if (subscript.index == Expr(axis))
            return subscript.extent;
  return {};
}

/// A range of sizes that holds all the axis's values, or one with no `high`.
static AxisRange boundsOf(Value axis) {
  Variables variables(outermostStatementOf(axis.getParentBlock()->getParentOp()));
  AxisRange range = rangeOf(axis);
  if (!variables.isRagged(axis))
    return range;
  Expr low = hullOf(range.low, variables).low, high = hullOf(range.high, variables).high;
  if (range.high.is(ExprKind::Min) && !variables.occurIn(range.high.getOperands().back()))
    high = range.high.getOperands().back();
  // An end that is loaded as an `i32` is bounded by that dtype, but no stash could be so long. Only
  // 8-bit dtypes give a usable bound.
  auto isOfDType = [&](const Expr &end, const Expr &bound) {
    return variables.hasLoaded(end) && std::abs(constantOf(bound).value_or(0)) > UINT8_MAX + 1;
  };
  if (!low || !high || isOfDType(range.low, low) || isOfDType(range.high, high))
    return AxisRange::upTo(findIndexedExtent(axis));
  return {isNeverNegative(low) ? 0 : low, high};
}

std::optional<StashLayout> StashLayout::over(ValueRange axes) {
  StashLayout layout;
  for (Value axis : axes) {
    DefOp def = defOf(axis);
    AxisRange bounds = boundsOf(axis);
    if (!bounds.high || bounds.isNonEmpty().hasLeaf([&](Value size) {
          return def.isEach(cast<BlockArgument>(size).getArgNumber());
        }))
      return std::nullopt;
    Expr extent = bounds.getExtent();
    layout.dims.push_back(isNeverNegative(extent) || isDimension(def, extent) ? extent
                                                                              : extent.max(0));
    layout.indices.push_back(Expr(axis) - bounds.low);
  }
  return layout;
}

Element StashLayout::create(SourceBuilder &b, const Twine &label, Type type) const {
  return {b.temp(label, type, dims), indices};
}

Values axesNeededBy(ValueRange values, Operation *scope) {
  AxisSet needed;
  for (Value value : values)
    needed.insert_range(axesUsedBy(value));
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value leaf : rangeOf(needed[next]).isNonEmpty().getLeaves())
      needed.insert_range(axesUsedBy(leaf));
  Values axes;
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::copy_if(axesOf(op), std::back_inserter(axes),
                  [&](Value axis) { return needed.contains(axis); });
  });
  return axes;
}

bool canComputeBefore(ValueRange values, Operation *scope) {
  Values all(values);
  for (Value axis : axesNeededBy(values, scope))
    all.append(rangeOf(axis).isNonEmpty().getLeaves());
  llvm::SetVector<Value> inputs(llvm::from_range, all);
  for (Operation *op : sliceOf(all, scope)) {
    if (isa<TempOp>(op) || hasWrite(op))
      return false;
    inputs.insert_range(inputsOf(op));
  }
  return llvm::none_of(inputs, [&](Value input) {
    if (isa<opsmith::TensorType>(input.getType()))
      return llvm::any_of(usersIn(scope, input),
                          [&](Operation *user) { return writesTo(user, input); });
    return isa<BlockArgument>(input) && isDefinedIn(scope, input) && !isAxis(input);
  });
}

/// Emits a `for` for each group of axes whose ranges do not depend on one another.
static void emitOver(SourceBuilder &b, ValueRange axes, Operation *scope, IRMapping &copies,
                     function_ref<void()> fill) {
  Values group, leaves;
  for (Value axis : axes) {
    Values own = rangeOf(axis).isNonEmpty().getLeaves();
    bool needsOps = llvm::any_of(own, [&](Value leaf) { return isDefinedIn(scope, leaf); });
    if (needsOps && (!group.empty() || isa<DefOp>(b.getBlock()->getParentOp())))
      break;
    group.push_back(axis);
    leaves.append(own);
  }
  copySlice(b, leaves, scope, copies);
  b.forEach(rangesOf(group, copies), [&](ValueRange own) {
    copies.map(group, own);
    if (group.size() == axes.size())
      fill();
    else
      emitOver(b, axes.drop_front(group.size()), scope, copies, fill);
  });
}

std::optional<SmallVector<Element, 1>> computeBefore(ValueRange values, Operation *scope,
                                                     ValueRange axes) {
  std::optional<StashLayout> layout = StashLayout::over(axes);
  if (!layout)
    return std::nullopt;
  SourceBuilder b(scope);
  auto elements = llvm::map_to_vector<1>(
      values, [&](Value value) { return layout->create(b, nameOf(value), value.getType()); });
  IRMapping copies;
  emitOver(b, axes, scope, copies, [&] {
    for (auto [element, copy] : llvm::zip(elements, copySlice(b, values, scope, copies)))
      b.store(copy, element.in(copies));
  });
  return elements;
}

/// If the value leaves a loop, its loads get an `else`: their indices are checked only in calls in
/// which that loop is not empty.
void replaceByStash(Value value, Operation *scope) {
  Values axes = axesNeededBy(value, scope);
  auto elements = computeBefore(value, scope, axes);
  if (!elements)
    return;
  if (axes.size() < axesAround(value.getParentBlock()->getParentOp(), scope).size())
    scope->getPrevNode()->walk([&](LoadOp load) {
      Element element = Element::of(load);
      if (isa<BlockArgument>(element.tensor) ||
          !llvm::all_of(element.indices, [](const Expr &index) { return index.getValue(); }))
        guardLoads(load);
    });
  SourceBuilder b(value.getDefiningOp());
  value.replaceAllUsesWith(b.load(elements->front()));
}

Operation *outermostTermScope(Operation *op) {
  Operation *outermost = op;
  for (; !isa<DefOp>(op); op = op->getParentOp())
    outermost = isa<ReduceOp, ScatterOp>(op) ? op : outermost;
  return outermost;
}

} // namespace opsmith::gradients
