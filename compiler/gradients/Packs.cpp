// Takes lists, and computed indices into packs, out of the statements that use them. Only a plain
// map can hold either, and the reverse of a statement is seldom one.
//
//   %out[%p] = exp(%x[%p - %before] else 0)   =>   %moved[%p] = %x[%p - %before] else 0
//                                                  %out[%p] = exp(%moved[%p])
//
// The reverse of that first map reads at `%p + %before`. An index that has no such inverse goes
// through row-major positions instead, which a scatter can take.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"
#include "dialects/analysis/Products.h"

using namespace mlir;

namespace opsmith::gradients {

//===--- Lists ------------------------------------------------------------===//

static bool isPlainMap(Operation *statement) {
  return llvm::all_of(statement->getRegion(0).getOps(), [&](Operation &op) {
    return !op.getNumRegions() && (!isa<LoadOp>(op) || Element::of(&op).spans());
  });
}

/// Copies a list whose items have one shape to a temp with one more dimension, or from it.
static void stageList(DefOp def, Value list) {
  SourceBuilder b(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  Exprs dims = dimsOf(list);
  dims.insert(dims.begin(), lengthOf(list));
  Value temp = b.temp(nameOf(list) + "_items", elementTypeOf(list), dims);
  auto staged = [&](Exprs indices) {
    indices[0] = indices[0][0];
    return Element{temp, indices};
  };
  for (Operation *user : llvm::to_vector(list.getUsers()))
    staged(Element::of(user).indices).assignTo(user);
  bool isResult = def.getTensor(list).isWritten();
  if (isResult)
    b.setInsertionPointToEnd(def.getBody());
  b.forEachElement(list, [&](const Exprs &indices) {
    Element item{list, indices}, copy = staged(indices);
    b.store(b.load(isResult ? copy : item), isResult ? item : copy);
  });
}

/// No reduction can run over a list's items. So a tensor that all items share gets a copy for each.
static void copyForEachItem(ForOp statement, const Derivation &derivation) {
  Value items;
  statement.walk([&](Operation *op) {
    for (const Subscript &part :
         Element::hasOne(op) ? Element::of(op).getSubscripts() : Subscripts())
      items = part.countsItems() ? part.index.getValue() : items;
  });
  for (LoadOp load : items ? collect<LoadOp>(statement) : SmallVector<LoadOp>()) {
    Values axes = axesNeededBy(load.getResult(), statement);
    if (!derivation.isActive(load.getResult()) || llvm::is_contained(axes, items) ||
        !canComputeBefore(load.getResult(), statement))
      continue;
    axes.insert(axes.begin(), items);
    if (auto elements = computeBefore(load.getResult(), statement, axes)) {
      guardLoads(statement->getPrevNode());
      load.replaceAllUsesWith(SourceBuilder(load).load(elements->front()));
      load.erase();
    }
  }
}

static void stageLists(Derivation &derivation) {
  DefOp def = derivation.def;
  for (ParameterAttr parameter : def.getParameters()) {
    if (!parameter.isTensor() || !parameter.getLength() || def.getEachDim(parameter))
      continue;
    Value list = def.getBody()->getArgument(parameter.getArgument());
    if (llvm::any_of(list.getUsers(), [&](Operation *user) {
          return (isa<LoadOp>(user) && parameter.isWritten()) ||
                 !isPlainMap(def.getBody()->findAncestorOpInBlock(*user));
        }))
      stageList(def, list);
  }
  findActive(derivation);
  for (ForOp statement : llvm::to_vector(def.getBody()->getOps<ForOp>()))
    copyForEachItem(statement, derivation);
}

//===--- Packs ------------------------------------------------------------===//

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
  SourceBuilder b(derivation.def.getBody()->findAncestorOpInBlock(*load));
  if (derivation.isActive(load.getResult()) &&
      !solveFor(axis, index, dimsOf(element.tensor)[place], 0))
    return loadByPosition(b, load, place);
  // The inverse map tells this index from the others by its not being an axis.
  Expr computed = index.getValue() ? Expr::node(ExprKind::Add, {index, 0}) : index;
  element.tensor = emitMoved(b, element.tensor, place, computed, load.getLiteralAttr());
  index = Expr(axis);
  element.assignTo(load);
}

/// An element is missing if two loads with different fallbacks give those.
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
