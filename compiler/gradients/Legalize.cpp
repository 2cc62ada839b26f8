// Makes a derived def a valid source again, or refuses it.
//
// A gradient that nothing writes is filled with zeros. A `for` whose iterations could race becomes
// a loop, an access whose index cannot be checked gets an `else`, and a `for` that writes whole
// tensors becomes a map.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/rewriting/Maps.h"
#include "dialects/analysis/LateValues.h"
#include "dialects/source/Limits.h"
#include "dialects/source/Races.h"

using namespace mlir;

namespace opsmith::gradients {

/// Gives an `else` to each access that has a late index or a condition. Those may now come from a
/// temp, and so cannot be checked before the call runs. A call of the forward op has checked the
/// same indices.
static void guardAccesses(const Statement &statement) {
  LateValues late(statement);
  for (const Access &access : statement.getAccesses()) {
    if (!access.condition && llvm::none_of(access.subscripts, [&](const Subscript &part) {
          return late.occurIn(part.index);
        }))
      continue;
    if (isa<LoadOp>(access.op))
      guardLoads(access.op);
    else
      TypeSwitch<Operation *>(access.op).Case<StoreOp, PutOp>(
          [](auto write) { write.setSkips(true); });
  }
}

/// Turns a `for` into a sequential loop. Forward iterations may all read one element, and their
/// reverses then all add to its adjoint, which would be a race.
static void runInOrder(ForOp scope) {
  SourceBuilder b(scope);
  b.inStatement([&] {
    b.iterate(rangesOf(axesOf(scope)), {}, [&](ValueRange axes, ValueRange) {
      b.take(scope, axes);
      return Values();
    });
  });
  scope.erase();
}

static bool orderOneRace(DefOp def) {
  for (const Statement &statement : statementsOf(def))
    if (auto scope = dyn_cast_or_null<ForOp>(findRacingScope(statement))) {
      runInOrder(scope);
      return true;
    }
  return false;
}

/// Fills a gradient with zeros, unless its first use is a store. The verifier wants each result to
/// be written, and `fillWithZeros` does not fill lists.
static void startAsZeros(DefOp def, Value result) {
  SmallVector<Operation *> users = usersInOrder(def, result);
  if (!users.empty() && isa<StoreOp>(users[0]))
    return;
  SourceBuilder b(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  b.forEachElement(result, [&](const Exprs &indices) {
    b.store(b.number(0, elementTypeOf(result)), {result, indices});
  });
}

LogicalResult legalize(Derivation &derivation) {
  DefOp def = derivation.def;
  if (auto missing = collect<UnrealizedConversionCastOp>(def); !missing.empty())
    return derivation.refuse(missing[0].getLoc(),
                             missing[0]->getAttrOfType<StringAttr>(obstacleAttr).getValue());
  if (collect<TempOp>(def).size() > mostTemps)
    return derivation.refuse(def.getLoc(), "would need over " + Twine(mostTemps) + " temps");
  for (Value result : derivation.gradients.values())
    if (result.use_empty() || lengthOf(result))
      startAsZeros(def, result);
  while (orderOneRace(def)) {
  }
  llvm::for_each(statementsOf(def), guardAccesses);
  for (ForOp scope : collect<ForOp>(def))
    if (isMap(scope))
      makeMap(scope);
  for (Operation &op : *def.getBody())
    if (!isa<MapOp>(op) && usesItems(&op))
      return derivation.refuse(
          op.getLoc(), "uses a list whose items differ in shape other than element by element");
  return success();
}

} // namespace opsmith::gradients
