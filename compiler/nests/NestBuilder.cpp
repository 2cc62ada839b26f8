#include "compiler/nests/NestBuilder.h"
#include "codegen/common/Memory.h"
#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"

using namespace mlir;

namespace opsmith {

NestBuilder::NestBuilder(const OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                         Mode mode)
    : statement(statement), layout(layout), mode(mode), itemAxis(statement.getItemAxis()),
      outer(statement.getOp()->getLoc(), at), inner(outer) {
  for (unsigned axis : statement.getAllAxes())
    extents[axis] = statement.getExtent(axis);
  // A marker that keeps the two builders apart. It has no uses, so canonicalization removes it.
  outer.setInsertionPoint(Value(inner.index(0)).getDefiningOp());
}

Index NestBuilder::size(ExprAttr expr) {
  if (!sizes.contains(expr))
    sizes[expr] = emitSize(outer, statement.getDef(), expr);
  return outer(sizes[expr]);
}

Value NestBuilder::slot(int64_t number, Type type, const Twine &name) {
  Value &value = slots[number];
  if (!value)
    value = SlotOp::create(outer, named(name, outer.getLoc()), type, number);
  return value;
}

Value NestBuilder::slotAddress(int64_t number, const Twine &name) {
  return SlotAddressOp::create(outer, named(name, outer.getLoc()), outer.pointerType(), number);
}

Index NestBuilder::runSlot(int64_t offset, const Twine &name) {
  return outer(
      slot(layout.ofSize(extents[*itemAxis].getPosition()) + offset, outer.getIndexType(), name));
}

unsigned NestBuilder::addAxis(ExprAttr extent) {
  unsigned axis = statement.getPositionCount() + extents.size();
  extents[axis] = extent;
  return axis;
}

void NestBuilder::nest(ArrayRef<unsigned> axes, ArrayRef<unsigned> ordered,
                       function_ref<void()> fill) {
  auto sizeOf = [&](unsigned axis) -> Value {
    ExprAttr extent = extents[axis];
    if (axis == itemAxis)
      return runSlot(LENGTH_RUN, "run");
    if (!extent.isPack())
      return size(extent);
    StringRef name = statement.getDef().getArgumentName(extent.getPosition());
    return slotAddress(layout.ofSize(extent.getPosition()), name + "_dims");
  };
  auto isOrdered = [&](unsigned axis) { return llvm::is_contained(ordered, axis); };
  SmallVector<Value> counts = llvm::map_to_vector(axes, sizeOf);
  // Beside an empty range, the others may be too long to loop over.
  if (auto *first = llvm::find_if(counts, [](Value count) { return count.getType().isIndex(); });
      !levels.empty() && first != counts.end() &&
      (!isa<ScatterOp>(statement.getOp()) || isa<FoldOp>(inner.getBlock()->getParentOp())))
    for (unsigned axis : axes)
      if (axis != axes[first - counts.begin()])
        *first = (size(extents[axis]) > 0).select(*first, 0);
  auto nest = NestOp::create(inner, counts, llvm::map_to_vector(axes, isOrdered));
  levels.push_back({nest, SmallVector<unsigned>(axes), DenseMap<ExprAttr, Value>()});
  inner.setInsertionPointToStart(nest.getBody());
  fill();
  inner.setInsertionPointAfter(nest);
  levels.pop_back();
}

View NestBuilder::viewOf(const Access &access) {
  ParameterAttr tensor = access.tensor;
  if (tensor.isTemp())
    return viewOfTemp(access);
  StringRef name = tensor.getName();
  bool isPicked =
      statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument()) != nullptr;
  View view{slot(layout.ofParameter(tensor), outer.pointerType(), name + "_data"),
            tensor.getElementType(),
            {},
            tensor.broadcasts(),
            tensor.getLength() || (isPicked && mode.isTabled)};
  for (const Subscript &subscript : access.subscripts) {
    Value &stride = view.strides.emplace_back();
    if (subscript.extent.isPack())
      stride = slotAddress(layout.ofPackStrides(tensor, subscript.dim), name + "_strides");
    else if (subscript.role != Subscript::Item)
      stride = outer(slot(layout.ofStride(tensor, subscript.dim), outer.getIndexType(),
                          name + "_stride" + Twine(subscript.dim))) *
               size(subscript.scale);
  }
  return view;
}

View NestBuilder::viewOfTemp(const Access &access) {
  TempPlace &place = temps[access.tensor];
  if (!place.start)
    place = placeTemp(outer, statement, layout, access.tensor, mode.isOnGpu);
  // A thread's scratch is known only inside the nest that threads share.
  if (!place.base) {
    IndexBuilder top(inner.getLoc(), OpBuilder::atBlockBegin(levels.front().nest.getBody()));
    place.base = ScratchOp::create(top, outer.index(0));
  }
  View view{place.base, storedType(access.tensor), {}, false, false, place.start, place.steps};
  for (const Subscript &subscript : access.subscripts)
    view.strides.push_back(subscript.extent.isPack()
                               ? place.packStrides[subscript.dim]
                               : outer(place.strides[subscript.dim]) * size(subscript.scale));
  return view;
}

/// The first subscript moves through the table: it is a list's item, or the pack that is picked.
ItemOp NestBuilder::lookUp(const View &view, const Access &access) {
  constexpr int64_t pointerBytes = sizeof(void *);
  DefOp def = statement.getDef();
  ParameterAttr tensor = access.tensor;
  ExprAttr index = access.subscripts[0].index;
  std::string name = tensor.getName().str() + "_table";
  Index start = outer.index(0);
  Value table, step;
  IntegerAttr length;
  if (tensor.getLength()) {
    table = slotAddress(layout.ofTail(tensor), name);
    step = outer.index(pointerBytes);
    start = runSlot(LENGTH_RUN_FIRST, "first") * -pointerBytes;
    length = outer.getI64IntegerAttr(runCapacity(def, tensor.getLength()));
  } else {
    int64_t slots =
        layout.ofParameter(def.findAbout(ParameterKind::Subscript, tensor.getArgument()));
    table = slot(slots + SUBSCRIPT_TABLE, outer.pointerType(), name);
    step = slotAddress(slots + SUBSCRIPT_STRIDES, name + "_strides");
  }
  Value &entry = levels.back().indices[ExprAttr::node(ExprKind::Item, index)];
  if (!entry)
    entry = cursor(start, {{index.getPosition(), step}}, "entry", [&](unsigned) {
      return CursorAttr::get(index.getContext(), 0, Pace::Fixed, 0, /*tabled=*/true);
    });
  return ItemOp::create(inner, inner.pointerType(), inner.getI1Type(), table, entry, view.base,
                        length);
}

/// The reference lowering has cursors for bare axes alone, and computes the rest from them.
std::optional<LinearForm> NestBuilder::linearize(ExprAttr expr) const {
  if (mode.reference && !expr.is(ExprKind::Operand) && statement.mentionsAxis(expr))
    return std::nullopt;
  return statement.linearize(expr);
}

std::optional<MainPiece> NestBuilder::mainPieceOf(ExprAttr index) const {
  if (linearize(index))
    return MainPiece{index};
  return mode.reference || mode.isOnGpu ? std::nullopt : findMainPiece(statement, index);
}

Index NestBuilder::beyondMainPiece(ExprAttr index) {
  Index value = evaluate(index);
  std::optional<MainPiece> piece = mainPieceOf(index);
  if (!piece)
    return value;
  Index beyond = value - evaluate(piece->linear), isInside = inner.boolean(true);
  for (const Guard &guard : piece->guards)
    isInside = isInside & holds(guard);
  return isInside.select(inner.index(0), beyond);
}

Index NestBuilder::holds(const Guard &guard) {
  Value moving = evaluate(guard.moving), low = size(guard.low);
  return inner(WithinOp::create(inner, moving, low, size(guard.high)));
}

/// Each open nest along which the value moves gets a cursor, which starts at the one around it.
Index NestBuilder::cursor(Index start, const Steps &steps, const Twine &name,
                          function_ref<CursorAttr(unsigned)> describe) {
  if (itemAxis && steps.contains(*itemAxis))
    start = start + runSlot(LENGTH_RUN_FIRST, "first") * steps.lookup(*itemAxis);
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

/// What a coefficient comes to if its parameters are 1, or else 1 if that is not a small number.
static int64_t multipleOf(ExprAttr coefficient) {
  constexpr int64_t largest = 1 << 16;
  int64_t multiple = 1;
  if (coefficient.is(ExprKind::Constant))
    multiple = coefficient.getValue();
  else if (coefficient.is(ExprKind::Neg))
    multiple = -multipleOf(coefficient[0]);
  else if (coefficient.is(ExprKind::Mul))
    multiple = multipleOf(coefficient[0]) * multipleOf(coefficient[1]);
  else if (coefficient.is(ExprKind::Sub) && coefficient[0].isConstant(0))
    multiple = -multipleOf(coefficient[1]);
  return multiple < -largest || multiple > largest ? 1 : multiple;
}

static CursorAttr describePace(MLIRContext *context, int64_t width, ExprAttr coefficient) {
  if (coefficient && !coefficient.is(ExprKind::Constant))
    return CursorAttr::get(context, width, Pace::Parameter, multipleOf(coefficient));
  return CursorAttr::get(context, width, Pace::Fixed, coefficient ? coefficient.getValue() : 0);
}

Index NestBuilder::evaluate(ExprAttr expr) {
  if (!statement.mentionsAxis(expr))
    return inner(size(expr));
  if (std::optional<Guard> guard = mode.reference ? std::nullopt : statement.asGuard(expr))
    return holds(*guard);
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

std::array<Value, 2> NestBuilder::describeAxis(unsigned axis) {
  MLIRContext *context = outer.getContext();
  if (!extents[axis].isPack())
    return {outer.index(0), evaluate(ExprAttr::operand(context, axis))};
  Value pack = slotAddress(layout.ofSize(extents[axis].getPosition()), "pack");
  return {addressOf(outer, pack),
          cursor(outer.index(0), {{axis, denseStrides(outer, pack, outer.index(1))}}, "number",
                 [&](unsigned) { return CursorAttr::get(context, 0, Pace::Fixed, 1); })};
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
    if (std::optional<MainPiece> piece = mainPieceOf(subscript.index))
      coefficient = linearize(piece->linear)->coefficients.lookup(lastAxis);
    if (coefficient && view.broadcasts &&
        (subscript.extent.isPack() || access.tensor.getStretches()))
      return CursorAttr::get(context, width, Pace::Broadcast, 1);
  }
  return describePace(context, width, coefficient);
}

NestBuilder::Address NestBuilder::analyze(const View &view, const Access &access) {
  Address address{view.start ? outer(view.start) : outer.index(0), view.steps};
  Steps &steps = address.steps;
  for (auto [subscript, stride] : llvm::zip(access.subscripts, view.strides)) {
    if (!stride)
      continue;
    if (subscript.role == Subscript::SumPart)
      address.start =
          address.start +
          outer(stride) * slot(layout.ofSize(subscript.extent.getPosition()) + EACH_SHIFT,
                               outer.getIndexType(), "shift");
    if (subscript.extent.isPack()) {
      steps[subscript.index.getPosition()] = stride;
      continue;
    }
    std::optional<MainPiece> piece = mainPieceOf(subscript.index);
    if (!piece || !piece->guards.empty())
      address.nonlinear.emplace_back(subscript.index, stride);
    if (std::optional<LinearForm> form = piece ? linearize(piece->linear) : std::nullopt) {
      address.start = address.start + size(form->constant) * stride;
      for (auto [axis, coefficient] : form->coefficients) {
        Index step = outer(stride) * size(coefficient);
        steps[axis] = steps.contains(axis) ? step + steps[axis] : step;
      }
    }
  }
  return address;
}

Value NestBuilder::cursorOf(const View &view, const Access &access) {
  Address address = analyze(view, access);
  return cursor(address.start, address.steps, access.tensor.getName().getValue() + "_at",
                [&](unsigned lastAxis) {
                  CursorAttr facts = describeAddress(view, access, lastAxis);
                  return CursorAttr::get(facts.getContext(), facts.getWidth(), facts.getPace(),
                                         facts.getStep(), view.isTabled);
                });
}

Element NestBuilder::locate(const View &view, const Access &access, Value cursor) {
  Index sum = inner(cursor ? cursor : cursorOf(view, access));
  Address address = analyze(view, access);
  sum = sum + boundPart(address.steps);
  for (auto [index, stride] : address.nonlinear)
    sum = sum + beyondMainPiece(index) * stride;
  if (!view.isTabled)
    return {view.element, view.base, sum};
  ItemOp item = lookUp(view, access);
  bool mayBeDropped = access.tensor.isWritten() && !access.tensor.getLength();
  return {view.element, item.getData(), sum, mayBeDropped ? item.getPresent() : Value()};
}

Index NestBuilder::isInside(const Subscript &subscript) {
  Value index = evaluate(subscript.index), last = size(subscript.extent) - 1;
  return inner(WithinOp::create(inner, index, outer.index(0), last));
}

Element NestBuilder::guard(Element element, const Access &access) {
  Value asserted;
  if (access.tensor.getOptional())
    element.mask = isPassed(outer, statement.getDef(), access.tensor);
  for (const Subscript &subscript : access.subscripts) {
    bool spans = subscript.index.is(ExprKind::Operand) &&
                 extents.lookup(subscript.index.getPosition()) == subscript.extent;
    bool masks = !spans && (access.guarded || statement.mentionsLoaded(subscript.index));
    if (subscript.extent.isPack() || (!masks && !mode.reference))
      continue;
    Value &all = masks ? element.mask : asserted;
    Index inside = isInside(subscript);
    all = all ? inner(all) & inside : inside;
  }
  if (asserted)
    refuseIf(inner, !inner(asserted), Refusal::Internal,
             "an access to '" + access.tensor.getName().getValue() + "' escaped its range check",
             {}, 0);
  return element;
}

} // namespace opsmith
