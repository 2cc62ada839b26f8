// Takes lists out of the statements that use them. Only a map can run over a list's items, and the
// reverse of a statement that reduces, or that computes an index, is no map.
//
//   %ys[%k][%i] = %xs[%k][%i + 1]     =>     %xs_items[%k, %j] = %xs[%k][%j]
//                                            %ys_items[%k, %i] = %xs_items[%k, %i + 1]
//                                            %ys[%k][%i] = %ys_items[%k, %i]
//
// A list whose items differ in shape fits no temp, and stays where it is.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"

using namespace mlir;

namespace opsmith::gradients {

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

/// Gives each item of a list its own copy of an active value that all items load. The value's
/// adjoint is a sum over the items, and a reduction can run over that copy, but not over a list.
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

void stageLists(Derivation &derivation) {
  DefOp def = derivation.def;
  for (ParameterAttr parameter : def.getParameters()) {
    if (!parameter.isTensor() || !parameter.getLength() || def.getEachDim(parameter))
      continue;
    Value list = def.getBody()->getArgument(parameter.getArgument());
    if (llvm::any_of(list.getUsers(), [&](Operation *user) {
          return (isa<LoadOp>(user) && parameter.isWritten()) ||
                 !isPlainMap(outermostStatementOf(user));
        }))
      stageList(def, list);
  }
  findActive(derivation);
  for (ForOp statement : llvm::to_vector(def.getBody()->getOps<ForOp>()))
    copyForEachItem(statement, derivation);
}

} // namespace opsmith::gradients
