// Rewrites ranges and subscripts so that an axis which covers a dimension is seen to cover it.
//
//   loop (1 <= %i < %n - 1) { %y[%i - 1] = %x[%i] }     =>   loop (%i < %n - 2) { %y[%i] = ... }
//   %x[%g * %c + %i], for %x: T[(%groups, %c)]          =>   %x[(%g, %i)]
//
// Such a subscript needs no check, and a tensor that is written through it needs no zeros first.
#include "compiler/ordering/Steps.h"
#include "dialects/analysis/Polynomial.h"
#include "dialects/source/Limits.h"

using namespace mlir;

namespace opsmith::ordering {

static SmallVector<Operation *> elementsIn(Operation *scope) {
  return llvm::filter_to_vector(collect<Operation *>(scope), Element::hasOne);
}

/// The extent of a dimension that the axis covers exactly, or null. A dimension that the loop
/// writes is preferred. One that it only reads counts only if the axis already starts at 0.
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

static bool canBeReplaced(Value axis) {
  return !rangeOf(axis).isPack() &&
         llvm::none_of(axis.getUsers(), llvm::IsaPred<MapOp, CallOp, PutOp>);
}

static Expr rewriteParts(const Expr &expr, function_ref<Expr(const Expr &)> replace) {
  if (Expr replaced = replace(expr); replaced || expr.getOperands().empty())
    return replaced ? replaced : expr;
  return Expr::node(expr.getKind(),
                    llvm::map_to_vector<4>(expr.getOperands(), [&](const Expr &part) {
                      return rewriteParts(part, replace);
                    }));
}

/// A loop over `%h < %groups * %size` that uses `%h floordiv %size` becomes one over both factors.
static void splitAxis(IterateOp loop, BlockArgument axis) {
  auto [low, high] = rangeOf(axis);
  if (!canBeReplaced(axis) || !low.isConstant(0) || loop.getAxes().size() == mostAxes)
    return;
  Expr size, count;
  auto dividesAxis = [&](const Expr &part) {
    return (part.is(ExprKind::FloorDiv) || part.is(ExprKind::Mod)) && part[0].getValue() == axis;
  };
  for (Operation *access : elementsIn(loop))
    for (const Expr &index : Element::of(access).indices)
      rewriteParts(index, [&](const Expr &part) {
        if (size || !dividesAxis(part) || Variables(loop).occurIn(part[1]))
          return Expr();
        Atoms atoms;
        auto [quotient, remainder] = atoms.expand(high).divide(atoms.expand(part[1]));
        if (remainder.getConstant() == 0)
          std::tie(size, count) = std::pair(part[1], atoms.write(quotient));
        return Expr();
      });
  if (!size || isPackSize(size.getValue()) || isPackSize(count.getValue()) ||
      !isSurelyAtLeast(size, 0) || !isSurelyAtLeast(count, 0))
    return;
  auto ranges = llvm::map_to_vector(loop.getAxes(), rangeOf);
  unsigned number = axis.getArgNumber();
  ranges[number].high = size;
  ranges.insert(ranges.begin() + number, AxisRange::upTo(count));
  Value outer = loop.getBody()->insertArgument(number, axis.getType(), axis.getLoc());
  setRanges(loop, ranges);
  SourceBuilder b(loop.getLoc(), OpBuilder::atBlockBegin(loop.getBody()));
  Value whole = b.evaluate(Expr(outer) * size + Expr(Value(axis)));
  axis.replaceAllUsesExcept(whole, whole.getDefiningOp());
  for (Operation *access : elementsIn(loop)) {
    Element element = Element::of(access);
    for (Expr &index : element.indices)
      index = rewriteParts(index, [&](const Expr &part) {
        bool isQuotient = part.is(ExprKind::FloorDiv);
        return (isQuotient || part.is(ExprKind::Mod)) && part[0] == Expr(whole) && part[1] == size
                   ? Expr(isQuotient ? outer : axis)
                   : Expr();
      });
    element.assignTo(access);
  }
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
  if (!canBeReplaced(axis))
    return;
  Expr extent = findCoveredExtent(loop, axis);
  if (!extent && variables.occurIn(range.low) && !variables.hasLoaded(range.low)) {
    Atoms atoms;
    extent = atoms.write(atoms.expand(range.high - range.low));
    if (extent && !isSurelyAtLeast(extent, 0))
      extent = extent.max(0);
  }
  if (!extent || variables.occurIn(extent) || range == AxisRange::upTo(extent) ||
      isPackSize(extent.getValue()))
    return;
  auto ranges = llvm::map_to_vector(loop.getAxes(), rangeOf);
  ranges[cast<BlockArgument>(axis).getArgNumber()] = AxisRange::upTo(extent);
  setRanges(loop, ranges);
  if (range.low.isConstant(0))
    return;
  SourceBuilder b(loop.getLoc(), OpBuilder::atBlockBegin(loop.getBody()));
  Value shifted = b.evaluate(Expr(axis) + range.low);
  axis.replaceAllUsesExcept(shifted, shifted.getDefiningOp());
  llvm::for_each(elementsIn(loop), cancelShifts);
}

void alignRanges(Operation *statement) {
  statement->walk<WalkOrder::PreOrder>([&](IterateOp loop) {
    for (BlockArgument axis : llvm::to_vector(loop.getAxes()))
      splitAxis(loop, axis);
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
