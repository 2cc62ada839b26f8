#include "compiler/nests/Cursors.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Remarks.h"
#include "dialects/analysis/Bounds.h"

using namespace mlir;

namespace opsmith {

Value addressOfPack(IndexBuilder &b, const Expr &pack, const FrameLayout &layout) {
  auto size = cast<BlockArgument>(pack.getValue());
  StringRef name = cast<DefOp>(size.getOwner()->getParentOp()).getArgumentName(size.getArgNumber());
  return SlotAddressOp::create(b, named(name + "_dims", b.getLoc()), b.pointerType(),
                               layout.ofSize(size.getArgNumber()));
}

Cursors::Cursors(LoopOp root, const FrameLayout &layout, const IRMapping &values)
    : layout(layout), values(values), variables(root),
      ofStatement(root->getParentOfType<LoopOp>() ? root->getParentOfType<LoopOp>() : root),
      prologue(root.getLoc(), OpBuilder::atBlockBegin(root->getParentOfType<DefOp>().getBody())),
      outer(root), inner(outer) {
  // A marker that keeps the two builders apart. It has no uses, so canonicalization removes it.
  outer.setInsertionPoint(Value(inner.index(0)).getDefiningOp());
}

Index Cursors::size(const Expr &expr) {
  Value &value = sizes[expr];
  if (!value)
    value = emitExpr(outer, expr);
  return outer(value);
}

Values Cursors::emitExtents(Operation *loop) {
  Exprs counts;
  for (Value axis : axesOf(loop)) {
    AxisRange range = rangeOf(axis);
    // The checks have shown that a size is not negative. Any other range may end before it starts.
    bool mayBeReversed = !range.low.isConstant(0) ||
                         range.high.hasLeaf([&](Value leaf) { return variables.contains(leaf); });
    // Loaded ends may be so far apart that their difference wraps.
    if (!range.low.isConstant(0) && variables.hasLoaded(Expr(axis)))
      range.high = range.high.max(range.low);
    counts.push_back(mayBeReversed ? range.getExtent().max(0) : range.getExtent());
  }
  // Extents that are made of sizes alone are computed in the prologue, so that a back end can size
  // memory by them. In the runs of a list, a size may have another value than it has there.
  auto isComputed = [](Value leaf) {
    return !isa<BlockArgument>(leaf) || !isa<DefOp>(leaf.getParentBlock()->getParentOp());
  };
  bool isEarly = !loop->getParentOfType<RunsOp>() && llvm::none_of(counts, [&](const Expr &count) {
    return count.hasLeaf(isComputed);
  });
  bool varies = llvm::any_of(counts, [&](const Expr &count) { return variables.occurIn(count); });
  IndexBuilder &b = isEarly ? prologue : varies ? inner : outer;
  auto emit = [&](const Expr &count) { return isEarly ? emitExpr(b, count) : b(evaluate(count)); };
  Values extents = llvm::map_to_vector(counts, [&](const Expr &count) -> Value {
    return count.isPack() ? addressOfPack(prologue, count, layout) : emit(count);
  });
  // If any axis of an inner nest is empty, its first extent becomes 0, since the other axes may
  // then be too long to loop over.
  auto *first = llvm::find_if(counts, std::not_fn(&Expr::isPack));
  if (!levels.empty() && first != counts.end())
    for (const Expr &count : counts)
      if (Value &extent = extents[first - counts.begin()]; &count != first)
        extent = (emit(count) > 0).select(extent, 0);
  return extents;
}

static AxisName nameAxis(Value axis) {
  auto size = dyn_cast_or_null<BlockArgument>(rangeOf(axis).high.getValue());
  auto def = size ? dyn_cast<DefOp>(size.getOwner()->getParentOp()) : DefOp();
  bool isSize = def && rangeOf(axis).low.isConstant(0) && !rangeOf(axis).isPack();
  auto name = dyn_cast<NameLoc>(axis.getLoc());
  return {name ? name.getName().str() : "index",
          isSize ? def.getArgumentName(size.getArgNumber()).str() : ""};
}

NestOp Cursors::nest(Operation *loop, function_ref<void()> fill) {
  auto ordered = llvm::map_to_vector(
      axesLike(axesOf(loop)), [](const Axis &axis) { return axis.kind == AxisKind::Sequential; });
  Values extents = emitExtents(loop);
  auto nest = NestOp::create(inner, extents, ordered);
  if (isExplained(nest))
    nameAxes(nest, llvm::map_to_vector(axesOf(loop), nameAxis));
  levels.push_back({nest, axesOf(loop)});
  inner.setInsertionPointToStart(nest.getBody());
  fill();
  inner.setInsertionPointAfter(nest);
  if (BlockArgument written = levels.pop_back_val().firstWritten)
    nest.moveCursorFirst(written.getArgNumber());
  return nest;
}

/// A nest counts each axis from 0, so an axis that starts elsewhere adds its start as a term too.
void Cursors::addTerm(Offset &offset, const Expr &index, Value stride) {
  std::optional<LinearForm> form = variables.linearize(index);
  if (!form) {
    offset.rest.emplace_back(index, stride);
    return;
  }
  offset.start = offset.start + size(form->constant) * stride;
  for (const auto &[variable, coefficient] : form->coefficients) {
    Value step = outer(stride) * size(coefficient);
    if (!isAxis(variable)) {
      offset.rest.emplace_back(Expr(variable), step);
      continue;
    }
    AxisRange range = rangeOf(variable);
    if (range.isPack()) {
      offset.steps[variable] = denseStrides(outer, addressOfPack(outer, range.high, layout), step);
      continue;
    }
    Value &total = offset.steps[variable];
    total = total ? outer(step) + total : step;
    if (!range.low.isConstant(0))
      addTerm(offset, range.low, step);
  }
}

/// Each open nest along which the value moves gets a cursor, which starts at the one around it.
Value Cursors::cursor(const Offset &offset, const Twine &name,
                      function_ref<CursorAttr(Value)> describe, bool isWritten) {
  Value value = offset.start;
  for (Level &level : levels) {
    if (llvm::none_of(level.axes, [&](Value axis) { return offset.steps.contains(axis); }))
      continue;
    Values steps;
    for (auto [axis, extent] : llvm::zip(level.axes, level.nest.getExtents()))
      steps.push_back(offset.steps.contains(axis) ? offset.steps.lookup(axis)
                                                  : outer.zero(extent.getType()));
    BlockArgument own = level.nest.addCursor(value, steps, describe(level.axes.back()),
                                             named(name, inner.getLoc()));
    if (isWritten && !level.firstWritten)
      level.firstWritten = own;
    value = own;
  }
  return value;
}

Index Cursors::addRest(Value cursor, const Offset &offset) {
  Index sum = inner(cursor);
  for (const auto &[index, stride] : offset.rest)
    sum = sum + evaluate(index) * stride;
  for (const auto &[position, pack, strides] : offset.positions)
    sum = sum + Value(PackOffsetOp::create(inner, pack, strides, evaluate(position)));
  return sum;
}

/// The constant factor of a coefficient: 2 for `2 * %stride`, and -1 for `-%step`. It is 1 if there
/// is none, or if it is huge.
static int64_t multipleOf(const Expr &coefficient) {
  constexpr int64_t largest = 1 << 16;
  int64_t multiple = 1;
  if (coefficient.is(ExprKind::Constant))
    multiple = coefficient.getNumber();
  else if (coefficient.is(ExprKind::Neg))
    multiple = -multipleOf(coefficient[0]);
  else if (coefficient.is(ExprKind::Mul))
    multiple = multipleOf(coefficient[0]) * multipleOf(coefficient[1]);
  else if (coefficient.is(ExprKind::Sub) && coefficient[0].isConstant(0))
    multiple = -multipleOf(coefficient[1]);
  return multiple < -largest || multiple > largest ? 1 : multiple;
}

CursorAttr Cursors::describePace(int64_t width, const Expr &coefficient) {
  if (coefficient && !coefficient.is(ExprKind::Constant))
    return outer.getAttr<CursorAttr>(width, Pace::Parameter, multipleOf(coefficient));
  return outer.getAttr<CursorAttr>(width, Pace::Fixed, coefficient ? coefficient.getNumber() : 0);
}

Index Cursors::evaluate(const Expr &expr) {
  if (!variables.occurIn(expr))
    return inner(size(expr));
  if (Value leaf = expr.getValue(); leaf && !isAxis(leaf))
    return inner(values.lookup(leaf));
  if (std::optional<Guard> guard = ofStatement.asGuard(expr)) {
    Value moving = evaluate(guard->moving), low = size(guard->low);
    return inner(WithinOp::create(inner, moving, low, size(guard->high)));
  }
  std::optional<LinearForm> form = variables.linearize(expr);
  if (!form)
    return applyOperator(inner, expr, [&](const Expr &operand) { return evaluate(operand); });

  Offset offset{outer.index(0)};
  addTerm(offset, expr, outer.index(1));
  Value &known = levels.back().indices[expr];
  if (!known)
    known = cursor(offset, "index", [&](Value lastAxis) {
      return describePace(0, form->coefficients.lookup(lastAxis));
    });
  return addRest(known, offset);
}

} // namespace opsmith
