#include "dialects/analysis/Axes.h"
#include "dialects/analysis/Subscripts.h"

using namespace mlir;

namespace opsmith {

Expr AxisRange::getExtent() const {
  return high.is(ExprKind::Add) && high[0] == low && !low.isConstant(0) ? high[1] : high - low;
}

ValueRange axesOf(Operation *op) {
  if (auto loop = dyn_cast<LoopOp>(op))
    return loop.getAxes();
  if (auto iterate = dyn_cast<IterateOp>(op))
    return iterate.getAxes();
  if (isa<MapOp, ScatterOp, ForOp, ReduceOp, ContractOp>(op))
    return op->getRegion(0).getArguments();
  return {};
}

SmallVector<Value> axesAround(Operation *op, Operation *root) {
  SmallVector<Value> axes;
  if (op != root && !isa<DefOp>(op))
    axes = axesAround(op->getParentOp(), root);
  llvm::append_range(axes, axesOf(op));
  return axes;
}

bool isAxis(Value value) {
  return isa<BlockArgument>(value) &&
         llvm::is_contained(axesOf(value.getParentBlock()->getParentOp()), value);
}

/// An axis of a map runs over the dimension that it subscripts.
static Expr extentInMap(MapOp map, Value axis) {
  auto def = map->getParentOfType<DefOp>();
  for (const Subscript &subscript :
       subscriptsOf(def, def.getTensor(map.getOutputs()[0]), indicesOfOutput(map, 0)))
    if (subscript.index.getValue() == axis)
      return subscript.extent;
  llvm_unreachable("the subscripts of a map name each of its axes");
}

AxisRange rangeOf(Value axis) {
  unsigned number = cast<BlockArgument>(axis).getArgNumber();
  auto pick = [&](ArrayAttr stored, ValueRange operands) {
    return Expr(cast<ExprAttr>(stored[number]), operands);
  };
  return TypeSwitch<Operation *, AxisRange>(axis.getParentBlock()->getParentOp())
      .Case([&](MapOp map) { return AxisRange::upTo(extentInMap(map, axis)); })
      .Case<ScatterOp, ForOp, IterateOp, ReduceOp>([&](auto scope) {
        Expr extent = pick(scope.getRanges(), scope.getIndices());
        Expr start = scope.getStarts() ? pick(*scope.getStarts(), scope.getIndices()) : 0;
        bool isPack = isPackSize(extent.getValue()) && start.isConstant(0);
        return AxisRange{start, isPack ? Expr::node(ExprKind::Pack, extent) : extent};
      })
      .Case<LoopOp, ContractOp>([&](auto loop) {
        return AxisRange{pick(loop.getLows(), loop.getIndices()),
                         pick(loop.getHighs(), loop.getIndices())};
      });
}

void setRanges(Operation *scope, ArrayRef<AxisRange> ranges) {
  Exprs starts, ends;
  for (const AxisRange &range : ranges) {
    starts.push_back(range.low);
    ends.push_back(extentOf(range.high));
  }
  bool hasStart = !llvm::all_of(starts, [](const Expr &start) { return start.isConstant(0); });
  TypeSwitch<Operation *>(scope).Case<ForOp, ScatterOp, ReduceOp, IterateOp>([&](auto op) {
    SmallVector<Value> indices;
    op.setRangesAttr(storeAll(op.getContext(), ends, indices));
    op.setStartsAttr(hasStart ? storeAll(op.getContext(), starts, indices) : ArrayAttr());
    op.getIndicesMutable().assign(indices);
  });
}

Expr countIterations(ValueRange axes) {
  Expr count = 1;
  for (Value axis : axes)
    count = count * extentOf(rangeOf(axis).getExtent());
  return count;
}

Expr areNonEmpty(ValueRange axes) {
  Expr all;
  for (Value axis : axes)
    all = all & rangeOf(axis).isNonEmpty();
  return all;
}

bool Variables::occurIn(const Expr &expr) const {
  return expr.hasLeaf([&](Value leaf) { return contains(leaf); });
}

bool Variables::hasLoaded(const Expr &expr) const {
  llvm::SmallSetVector<Value, 8> leaves(llvm::from_range, expr.getLeaves());
  for (size_t next = 0; next < leaves.size(); ++next) {
    Value leaf = leaves[next];
    if (!contains(leaf))
      continue;
    if (!isAxis(leaf))
      return true;
    if (isa<MapOp>(leaf.getParentBlock()->getParentOp()))
      continue;
    AxisRange range = rangeOf(leaf);
    leaves.insert_range(range.low.getLeaves());
    leaves.insert_range(range.high.getLeaves());
  }
  return false;
}

bool Variables::isRagged(Value axis) const {
  AxisRange range = rangeOf(axis);
  return occurIn(range.low) || occurIn(range.high);
}

Expr Variables::mayIterate(ValueRange axes) const {
  return areNonEmpty(llvm::filter_to_vector(axes, [&](Value axis) { return !isRagged(axis); }));
}

std::optional<LinearForm> Variables::linearize(const Expr &expr) const {
  if (!occurIn(expr))
    return LinearForm{expr, {}};
  LinearForm sum{0, {}};
  if (expr.is(ExprKind::Operand)) {
    sum.coefficients[expr.getValue()] = 1;
    return sum;
  }

  // Adds `term` to `sum`. `update` combines an old constant or coefficient with the term's.
  auto include = [&](const Expr &term, function_ref<Expr(const Expr &, const Expr &)> update) {
    std::optional<LinearForm> form = linearize(term);
    if (!form)
      return false;
    sum.constant = update(sum.constant, form->constant);
    for (const auto &[variable, coefficient] : form->coefficients) {
      Expr &total = sum.coefficients.try_emplace(variable, 0).first->second;
      total = update(total, coefficient);
    }
    return true;
  };
  bool linear = false;
  if (expr.is(ExprKind::Add)) {
    linear = include(expr[0], std::plus()) && include(expr[1], std::plus());
  } else if (expr.is(ExprKind::Sub)) {
    linear = include(expr[0], std::plus()) && include(expr[1], std::minus());
  } else if (expr.is(ExprKind::Neg)) {
    linear = include(expr[0], std::minus());
  } else if (expr.is(ExprKind::Mul) && occurIn(expr[0]) != occurIn(expr[1])) {
    unsigned moving = occurIn(expr[0]) ? 0 : 1;
    linear = include(expr[moving],
                     [&](const Expr &, const Expr &part) { return part * expr[1 - moving]; });
  }
  return linear ? std::optional(sum) : std::nullopt;
}

std::optional<Guard> Variables::asGuard(const Expr &comparison) const {
  if (comparison.getKind() < ExprKind::Eq || comparison.getKind() > ExprKind::Ge ||
      !occurIn(comparison) || hasLoaded(comparison))
    return std::nullopt;
  std::optional<LinearForm> lhs = linearize(comparison[0]), rhs = linearize(comparison[1]);
  if (!lhs || !rhs)
    return std::nullopt;
  Expr moving = 0;
  for (const auto &[axis, coefficient] : lhs->coefficients)
    moving = moving + Expr(axis) * coefficient;
  for (const auto &[axis, coefficient] : rhs->coefficients)
    moving = moving - Expr(axis) * coefficient;

  Expr bound = rhs->constant - lhs->constant;
  switch (comparison.getKind()) {
  case ExprKind::Lt:
    return Guard{moving + 1, INT64_MIN, bound};
  case ExprKind::Le:
    return Guard{moving, INT64_MIN, bound};
  case ExprKind::Gt:
    return Guard{moving - 1, bound, INT64_MAX};
  case ExprKind::Ge:
    return Guard{moving, bound, INT64_MAX};
  default:
    return Guard{moving, bound, bound};
  }
}

} // namespace opsmith
