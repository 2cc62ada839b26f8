#include "compiler/transforms/NestBuilder.h"
#include "compiler/transforms/Entry.h"
#include "compiler/transforms/ExprEmitter.h"

using namespace mlir;

namespace opsmith {

NestBuilder::NestBuilder(const Statement &statement, const FrameLayout &layout, bool reference)
    : statement(statement), layout(layout), reference(reference), outer(statement.getOp()),
      inner(statement.getOp()) {
  for (unsigned axis : statement.getAxes())
    extents[axis] = statement.getExtent(axis);
  // A marker that keeps the two builders apart. It has no uses, so canonicalization removes it.
  outer.setInsertionPoint(Value(inner.index(0)).getDefiningOp());
}

Index NestBuilder::size(ExprAttr expr) {
  if (!sizes.contains(expr))
    sizes[expr] = emitSize(outer, statement.getDef(), expr);
  return outer(sizes[expr]);
}

unsigned NestBuilder::addAxis(ExprAttr extent) {
  unsigned axis = statement.getDef().getBody()->getNumArguments() + extents.size();
  extents[axis] = extent;
  return axis;
}

void NestBuilder::nest(ArrayRef<unsigned> axes, ArrayRef<unsigned> ordered,
                       function_ref<void()> fill) {
  auto sizeOf = [&](unsigned axis) -> Value {
    ExprAttr extent = extents[axis];
    if (!extent.isPack())
      return size(extent);
    StringRef name = statement.getDef().getArgumentName(extent.getPosition());
    return SlotAddressOp::create(outer, named(name + "_dims", outer.getLoc()), outer.pointerType(),
                                 layout.ofSize(extent.getPosition()));
  };
  auto isOrdered = [&](unsigned axis) { return llvm::is_contained(ordered, axis); };
  auto nest = NestOp::create(inner, llvm::map_to_vector(axes, sizeOf),
                             llvm::map_to_vector(axes, isOrdered));
  levels.push_back({nest, SmallVector<unsigned>(axes), DenseMap<ExprAttr, Value>()});
  inner.setInsertionPointToStart(nest.getBody());
  fill();
  inner.setInsertionPointAfter(nest);
  levels.pop_back();
}

View NestBuilder::viewOf(const Access &access) {
  ParameterAttr tensor = access.tensor;
  auto slot = [&]<typename Op>(int64_t number, Type type, const Twine &suffix) {
    Value &value = slots[number];
    if (!value)
      value = Op::create(outer, named(tensor.getName().getValue() + suffix, outer.getLoc()), type,
                         number);
    return value;
  };
  View view{slot.operator()<SlotOp>(layout.ofParameter(tensor), outer.pointerType(), "_data"),
            tensor.getElementType(),
            {},
            tensor.getPack() && tensor.getPack().is(ExprKind::BroadcastPack)};
  for (const Subscript &subscript : access.subscripts) {
    if (subscript.extent.isPack()) {
      view.strides.push_back(slot.operator()<SlotAddressOp>(layout.ofPackStrides(tensor),
                                                            outer.pointerType(), "_strides"));
      continue;
    }
    Value stride = slot.operator()<SlotOp>(layout.ofStride(tensor, subscript.dim),
                                           outer.getIndexType(), "_stride" + Twine(subscript.dim));
    view.strides.push_back(outer(stride) * size(subscript.scale));
  }
  return view;
}

/// The reference lowering has cursors for bare axes alone, and computes the rest from them.
std::optional<LinearForm> NestBuilder::linearize(ExprAttr expr) const {
  if (reference && !expr.is(ExprKind::Operand) && statement.mentionsAxis(expr))
    return std::nullopt;
  return statement.linearize(expr);
}

/// Each open nest along which the value moves gets a cursor, which starts at the one around it.
Index NestBuilder::cursor(Index start, const Steps &steps, const Twine &name,
                          function_ref<CursorAttr(unsigned)> describe) {
  Value value = start;
  for (Level &level : levels) {
    if (llvm::none_of(level.axes, [&](unsigned axis) { return steps.contains(axis); }))
      continue;
    auto own = llvm::map_to_vector(llvm::zip(level.axes, level.nest.getExtents()), [&](auto axis) {
      Value step = steps.lookup(std::get<0>(axis));
      return step ? step : outer.zero(std::get<1>(axis).getType());
    });
    value =
        level.nest.addCursor(value, own, describe(level.axes.back()), named(name, inner.getLoc()));
  }
  return inner(value);
}

Index NestBuilder::boundPart(const Steps &steps) {
  Index sum = inner(outer.index(0));
  for (auto [axis, value] : bound)
    if (Value step = steps.lookup(axis))
      sum = sum + inner(value) * step;
  return sum;
}

static CursorAttr describePace(MLIRContext *context, int64_t width, ExprAttr coefficient) {
  if (coefficient && !coefficient.is(ExprKind::Constant))
    return CursorAttr::get(context, width, Pace::Parameter, 0);
  return CursorAttr::get(context, width, Pace::Fixed, coefficient ? coefficient.getValue() : 0);
}

Index NestBuilder::evaluate(ExprAttr expr) {
  if (!statement.mentionsAxis(expr))
    return inner(size(expr));
  if (std::optional<Guard> guard = reference ? std::nullopt : statement.asGuard(expr)) {
    Value moving = evaluate(guard->moving), low = size(guard->low);
    return inner(WithinOp::create(inner, moving, low, size(guard->high)));
  }
  std::optional<LinearForm> form = linearize(expr);
  if (!form)
    return applyOperator(inner, expr, [&](ExprAttr operand) { return evaluate(operand); });

  Steps steps;
  for (auto [axis, coefficient] : form->coefficients)
    steps[axis] = size(coefficient);
  Value &known = levels.back().indices[expr];
  if (!known)
    known = cursor(size(form->constant), steps, "index", [&](unsigned lastAxis) {
      return describePace(expr.getContext(), 0, form->coefficients.lookup(lastAxis));
    });
  return inner(known) + boundPart(steps);
}

/// If the last axis moves a subscript other than the last, the tensor is being transposed, and the
/// only step worth a fast variant is 1.
CursorAttr NestBuilder::describeAddress(const View &view, const Access &access,
                                        unsigned lastAxis) const {
  MLIRContext *context = view.element.getContext();
  int64_t width = byteWidth(view.element);
  ExprAttr coefficient;
  for (auto [subscript, stride] : llvm::zip(access.subscripts, view.strides)) {
    if (!stride)
      continue;
    if (coefficient)
      return CursorAttr::get(context, width, Pace::Fixed, 1);
    if (std::optional<LinearForm> form = linearize(subscript.index))
      coefficient = form->coefficients.lookup(lastAxis);
    if (coefficient && subscript.extent.isPack() && view.broadcasts)
      return CursorAttr::get(context, width, Pace::Broadcast, 1);
  }
  return describePace(context, width, coefficient);
}

Index NestBuilder::offset(const View &view, const Access &access) {
  Index start = outer.index(0);
  Steps steps;
  SmallVector<std::pair<ExprAttr, Value>> nonlinear;
  for (auto [subscript, stride] : llvm::zip(access.subscripts, view.strides)) {
    if (!stride)
      continue;
    if (subscript.extent.isPack()) {
      steps[subscript.index.getPosition()] = stride;
    } else if (std::optional<LinearForm> form = linearize(subscript.index)) {
      start = start + size(form->constant) * stride;
      for (auto [axis, coefficient] : form->coefficients) {
        Index step = outer(stride) * size(coefficient);
        steps[axis] = steps.contains(axis) ? step + steps[axis] : step;
      }
    } else {
      nonlinear.emplace_back(subscript.index, stride);
    }
  }
  Index sum = cursor(start, steps, access.tensor.getName().getValue() + "_at",
                     [&](unsigned lastAxis) { return describeAddress(view, access, lastAxis); });
  sum = sum + boundPart(steps);
  for (auto [index, stride] : nonlinear)
    sum = sum + evaluate(index) * stride;
  return sum;
}

Value NestBuilder::guard(const Access &access) {
  if (!access.guarded && !reference)
    return {};
  Value inside;
  for (const Subscript &subscript : access.subscripts) {
    bool spans = subscript.index.is(ExprKind::Operand) &&
                 extents.lookup(subscript.index.getPosition()) == subscript.extent;
    if (subscript.extent.isPack() || (spans && !reference))
      continue;
    Value index = evaluate(subscript.index), last = size(subscript.extent) - 1;
    Value within = WithinOp::create(inner, index, outer.index(0), last);
    inside = inside ? inner(inside) & within : within;
  }
  if (access.guarded || !inside)
    return inside;
  refuseIf(inner, !inner(inside), Refusal::Internal,
           "an access to '" + access.tensor.getName().getValue() + "' escaped its range check", {},
           0);
  return {};
}

} // namespace opsmith
