// Rewrites ranges and subscripts so that an axis which covers a dimension is seen to cover it.
//
//   loop (1 <= %i < %n - 1) { %y[%i - 1] = %x[%i] }     =>   loop (%i < %n - 2) { %y[%i] = ... }
//   %x[%g * %c + %i], for %x: T[(%groups, %c)]          =>   %x[(%g, %i)]
//
// Such a subscript needs no check, and a tensor that is written through it needs no zeros first.
#include "compiler/ordering/Steps.h"
#include "dialects/analysis/Polynomial.h"

using namespace mlir;

namespace opsmith::ordering {

static SmallVector<Operation *> elementsIn(Operation *scope) {
  return llvm::filter_to_vector(collect<Operation *>(scope), Element::hasOne);
}

/// The extent of a dimension that the axis covers from its start. A loop that starts elsewhere than
/// at 0 goes only by what it writes.
static Expr findCoveredExtent(IterateOp loop, Value axis) {
  auto [low, high] = rangeOf(axis);
  Atoms atoms;
  Expr covered;
  for (Operation *access : elementsIn(loop))
    for (const Subscript &part : Element::of(access).getSubscripts()) {
      bool writes = !isa<LoadOp>(access);
      if (!part.extent.isPack() && (writes || (low.isConstant(0) && !covered)) &&
          atoms.areEqual(part.index, Expr(axis) - low) && atoms.areEqual(part.extent, high - low))
        covered = part.extent;
    }
  return covered;
}

static void setRange(IterateOp loop, Value axis, const Expr &extent) {
  Exprs starts, ends;
  for (Value each : loop.getAxes()) {
    starts.push_back(each == axis ? 0 : rangeOf(each).low);
    ends.push_back(each == axis ? extent : extentOf(rangeOf(each).high));
  }
  Values indices;
  loop.setRangesAttr(storeAll(loop.getContext(), ends, indices));
  bool hasStart = !llvm::all_of(starts, [](const Expr &start) { return start.isConstant(0); });
  loop.setStartsAttr(hasStart ? storeAll(loop.getContext(), starts, indices) : ArrayAttr());
  loop.getIndicesMutable().assign(indices);
}

/// `(%i + 1) - 1` becomes `%i`.
static void cancelShifts(Operation *access) {
  Element element = Element::of(access);
  Subscripts subscripts = element.getSubscripts();
  for (Subscript &part : subscripts) {
    Atoms atoms;
    if (Expr plain = atoms.write(atoms.expand(part.index));
        plain && plain.getValue() && !part.extent.isPack())
      part.index = plain;
  }
  element.indices = indicesOf(subscripts);
  element.assignTo(access);
}

/// A window such as `%i - %r <= %j <= %i + %r` also starts at 0 afterwards, and no longer varies.
static void alignRange(IterateOp loop, Value axis, const Variables &variables) {
  AxisRange range = rangeOf(axis);
  if (range.isPack() || llvm::any_of(axis.getUsers(), llvm::IsaPred<MapOp, CallOp, PutOp>))
    return;
  Expr extent = findCoveredExtent(loop, axis);
  if (!extent && variables.occurIn(range.low) && !variables.hasLoaded(range.low)) {
    Atoms atoms;
    extent = atoms.write(atoms.expand(range.high - range.low));
    if (extent && !isSurelyAtLeast(extent, 0))
      extent = extent.max(0);
  }
  auto size = dyn_cast_or_null<BlockArgument>(extent ? extent.getValue() : Value());
  if (!extent || variables.occurIn(extent) || range == AxisRange::upTo(extent) ||
      (size && defOf(size).isPack(size.getArgNumber())))
    return;
  setRange(loop, axis, extent);
  if (range.low.isConstant(0))
    return;
  SourceBuilder b(loop.getLoc(), OpBuilder::atBlockBegin(loop.getBody()));
  Value shifted = b.evaluate(Expr(axis) + range.low);
  axis.replaceAllUsesExcept(shifted, shifted.getDefiningOp());
  llvm::for_each(elementsIn(loop), cancelShifts);
}

void alignRanges(Operation *statement) {
  statement->walk<WalkOrder::PreOrder>([&](IterateOp loop) {
    for (Value axis : loop.getAxes())
      alignRange(loop, axis, Variables(statement));
  });
}

/// An index for each factor of the dimension, or null.
static Expr splitByFactors(const Expr &index, const Expr &dim) {
  if (index.is(ExprKind::Factors))
    return index;
  Atoms atoms;
  Polynomial left = atoms.expand(index);
  Exprs parts;
  for (const Expr &factor : llvm::reverse(dim.getOperands().drop_front())) {
    auto [quotient, remainder] = left.divide(atoms.expand(factor));
    Expr part = atoms.write(remainder);
    if (!part || !isSurelyIn(part, AxisRange::upTo(factor)))
      return {};
    parts.insert(parts.begin(), part);
    left = quotient;
  }
  parts.insert(parts.begin(), atoms.write(left));
  return Expr::node(ExprKind::Factors, parts);
}

/// The accesses change all together or not at all, so that their subscripts can still be compared.
static void splitAll(Value tensor, ArrayRef<Operation *> accesses) {
  if (!llvm::all_of(accesses, Element::hasOne) || lengthOf(tensor))
    return;
  for (auto [number, dim] : llvm::enumerate(dimsOf(tensor))) {
    if (!dim.is(ExprKind::Factors))
      continue;
    auto elements = llvm::map_to_vector<2>(accesses, Element::of);
    for (Element &element : elements)
      element.indices[number] = splitByFactors(element.indices[number], dim);
    if (llvm::all_of(elements, [&](const Element &each) { return bool{each.indices[number]}; }))
      for (auto [element, access] : llvm::zip(elements, accesses))
        element.assignTo(access);
  }
}

void splitSubscripts(Operation *statement) {
  llvm::MapVector<Value, SmallVector<Operation *>> users;
  statement->walk([&](Operation *op) {
    for (Value tensor : op->getOperands())
      if (isa<opsmith::TensorType>(tensor.getType()))
        users[tensor].push_back(op);
  });
  for (const auto &[tensor, accesses] : users)
    if (llvm::all_of(accesses, llvm::IsaPred<LoadOp>))
      llvm::for_each(accesses, [&](Operation *load) { splitAll(tensor, load); });
    else
      splitAll(tensor, accesses);
}

} // namespace opsmith::ordering
