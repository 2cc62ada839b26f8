// Takes computed indices into packs out of the statements that use them. Only a plain map can
// hold such an index, and the reverse of a statement is seldom one.
//
//   %out[%p] = exp(%x[%p - %before] else 0)   =>   %moved[%p] = %x[%p - %before] else 0
//                                                  %out[%p] = exp(%moved[%p])
//
// The reverse of that first map reads at `%p + %before`. An index that has no such inverse goes
// through row-major positions instead, which a scatter can take.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"

using namespace mlir;

namespace opsmith::gradients {

static Value findPackAxis(const Expr &index) {
  Values leaves = index.getLeaves();
  return *llvm::find_if(leaves, isAxis);
}

/// The value of the axis at which `index` is `position`, or null if there may be several.
static Expr solveFor(Value axis, const Expr &index, const Expr &dim, const Expr &position) {
  Variables variables(axis.getParentBlock()->getParentOp());
  bool wraps = index.is(ExprKind::Mod) && index[1] == dim[0] && rangeOf(axis).high == dim;
  std::optional<LinearForm> form = variables.linearize(wraps ? index[0] : index);
  Expr step = form ? form->coefficients.lookup(axis) : Expr();
  if (!step || !(step.isConstant(1) || step.isConstant(-1)))
    return {};
  Expr solved = step.isConstant(1) ? position - form->constant : form->constant - position;
  return wraps ? Expr::node(ExprKind::Mod, {solved, index[1]}) : solved;
}

void emitInverseMap(SourceBuilder &b, MapOp map, Value adjoint, Value share) {
  Element read = Element::of(&map.getBody()->front());
  b.map(share, [&](Exprs indices) {
    for (auto [own, index, dim] : llvm::zip(indices, read.indices, dimsOf(read.tensor)))
      if (dim.isPack() && !index.getValue())
        own = solveFor(findPackAxis(index), index, dim, own);
    return Values{b.load({adjoint, indices, {}, /*isGuarded=*/true})};
  });
}

/// Emits a map that reads `source` at `index` along one dimension, and as it is along the others.
static Value emitMoved(SourceBuilder &b, Value source, size_t place, const Expr &index,
                       Attribute otherwise) {
  Value axis = findPackAxis(index);
  Exprs dims = dimsOf(source);
  dims[place] = rangeOf(axis).high;
  Value moved = b.temp(nameOf(source) + "_moved", elementTypeOf(source), dims);
  b.map(moved, [&](Exprs indices) {
    IRMapping copies;
    copies.map(axis, indices[place].getValue());
    indices[place] = substitute(index, copies);
    Value value = b.load({source, indices, {}, /*isGuarded=*/true});
    if (otherwise)
      value.getDefiningOp<LoadOp>().setLiteralAttr(otherwise);
    return Values{value};
  });
  return moved;
}

/// Makes the load read a copy of its tensor in which that pack is one dimension.
static void loadByPosition(SourceBuilder &b, LoadOp load, size_t place) {
  Element element = Element::of(load);
  Exprs dims = dimsOf(element.tensor);
  Value positions = b.temp("positions", b.getI64Type(), dims[place]);
  b.forEachElement(positions, [&](const Exprs &at) {
    b.store(b.convert(at[0].getValue(), b.getI64Type()), {positions, at});
  });
  Attribute outside = b.getF64FloatAttr(-std::numeric_limits<double>::infinity());
  Value sources = emitMoved(b, positions, 0, element.indices[place], outside);
  dims[place] = extentOf(dims[place]).max(0);
  Value flat = b.temp(nameOf(element.tensor) + "_flat", load.getType(), dims);
  b.forEachElement(element.tensor, [&](Exprs indices) {
    Value value = b.load({element.tensor, indices});
    indices[place] = b.positionOf(indices[place].getValue());
    b.accumulate(value, {flat, indices, {}, /*isGuarded=*/true});
  });
  SourceBuilder here(load);
  Value source = here.load({sources, {Expr(findPackAxis(element.indices[place]))}});
  element.tensor = flat;
  element.indices[place] = Expr(here.convert(source, b.getIndexType()));
  element.assignTo(load);
  guardLoads(load);
}

/// The place of a pack that the load reads at a computed index.
static std::optional<size_t> findComputedPack(LoadOp load) {
  Element element = Element::of(load);
  for (auto [place, index, dim] :
       llvm::enumerate(ArrayRef(element.indices).take_back(dimsOf(element.tensor).size()),
                       dimsOf(element.tensor)))
    if (dim.isPack() && !(index.getValue() && rangeOf(index.getValue()).high == dim))
      return place;
  return std::nullopt;
}

static void stagePack(Derivation &derivation, LoadOp load, size_t place) {
  Element element = Element::of(load);
  Expr &index = element.indices[place];
  Value axis = findPackAxis(index);
  SourceBuilder b(outermostStatementOf(load));
  if (derivation.isActive(load.getResult()) &&
      !solveFor(axis, index, dimsOf(element.tensor)[place], 0))
    return loadByPosition(b, load, place);
  // The inverse map tells this index from the others by its not being an axis.
  Expr computed = index.getValue() ? Expr::node(ExprKind::Add, {index, 0}) : index;
  element.tensor = emitMoved(b, element.tensor, place, computed, load.getLiteralAttr());
  index = Expr(axis);
  element.assignTo(load);
}

/// Turns `%x[%i] else %v` into a `select` between `%v` and a load with `else 0`. To tell whether
/// the element is out of range, it loads it with `else 0` and with `else 1`, and tests if it got
/// both of those.
static void separateFallback(LoadOp load) {
  SourceBuilder b(load);
  Value missing, zeroed;
  for (int64_t number : {0, 1}) {
    Value expected = b.number(number, load.getType());
    auto probe = cast<LoadOp>(b.clone(*load));
    probe.getFallbackMutable().clear();
    probe.setLiteralAttr(expected.getDefiningOp<ConstantOp>().getValue());
    Value is = b.compare(Comparison::Eq, probe, expected);
    missing = missing ? AndOp::create(b, missing, is) : is;
    zeroed = zeroed ? zeroed : probe;
  }
  load.replaceAllUsesWith(SelectOp::create(b, missing, load.getFallback(), zeroed).getResult());
  load.erase();
}

void stageAccesses(Derivation &derivation) {
  findActive(derivation);
  // All are chosen first: in a chain of `else`s, each rewrite gives the next load a new fallback.
  auto needsSelect = [&](LoadOp load) {
    return load.getFallback() &&
           (derivation.isActive(load.getFallback()) || findComputedPack(load));
  };
  llvm::for_each(llvm::filter_to_vector(collect<LoadOp>(derivation.def), needsSelect),
                 separateFallback);
  stageLists(derivation);
  findActive(derivation);
  for (LoadOp load : collect<LoadOp>(derivation.def))
    while (std::optional<size_t> place = findComputedPack(load))
      stagePack(derivation, load, *place);
}

} // namespace opsmith::gradients
