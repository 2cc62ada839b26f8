#include "compiler/rewriting/Maps.h"
#include "codegen/common/Passes.h"
#include "compiler/rewriting/Effects.h"
#include "compiler/rewriting/SourceBuilder.h"

using namespace mlir;

namespace opsmith::rewriting {

void sinkStore(StoreOp store) {
  Operation *later = store->getNextNode();
  while (later && !later->hasTrait<OpTrait::IsTerminator>() && !hasWrite(later) &&
         canMovePast(store, later))
    later = later->getNextNode();
  store->moveBefore(store->getBlock(), later ? later->getIterator() : store->getBlock()->end());
}

bool isMap(ForOp scope) {
  auto stores = llvm::to_vector(scope.getBody()->getOps<StoreOp>());
  DenseSet<Value> outputs;
  std::optional<Values> shared;
  auto fits = [&](StoreOp store) {
    Element element = Element::of(store);
    Subscripts subscripts = element.getSubscripts();
    Values axes = llvm::map_to_vector(subscripts,
                                      [](const Subscript &part) { return part.index.getValue(); });
    auto isAxisOfMap = [&](const Subscript &part) {
      Value axis = part.index.getValue();
      return axis && isAxis(axis) && llvm::count(axes, axis) == 1 &&
             (part.spans() || !isDefinedIn(scope, axis));
    };
    shared = shared.value_or(axes);
    return !element.condition && !element.isGuarded && outputs.insert(element.tensor).second &&
           llvm::all_of(subscripts, isAxisOfMap) && std::ranges::is_permutation(axes, *shared) &&
           llvm::all_of(axesOf(scope), [&](Value axis) { return llvm::is_contained(axes, axis); });
  };
  auto rest = llvm::make_pointer_range(llvm::drop_end(*scope.getBody(), stores.size()));
  return !stores.empty() && llvm::all_of(stores, fits) &&
         llvm::none_of(rest, [](Operation *op) { return hasWrite(op) || isa<TempOp>(op); });
}

void makeMap(ForOp scope) {
  auto stores = llvm::to_vector(scope.getBody()->getOps<StoreOp>());
  Values axes(axesOf(scope)), outputs, values;
  SmallVector<Attribute> subscripts;
  for (StoreOp store : stores) {
    outputs.push_back(store.getTensor());
    values.push_back(store.getValue());
    subscripts.push_back(storeAll(scope.getContext(), Element::of(store).indices, axes));
    store.erase();
  }
  SourceBuilder b(scope);
  auto map = MapOp::create(b, outputs, ValueRange(axes).drop_front(axesOf(scope).size()),
                           b.getArrayAttr(subscripts));
  map.getRegion().takeBody(scope.getRegion());
  b.setInsertionPointToEnd(map.getBody());
  YieldOp::create(b, values);
  scope.erase();
}

ForOp expandMap(MapOp map) {
  SourceBuilder b(map);
  ForOp scope = b.forEach(rangesOf(axesOf(map)), [&](ValueRange axes) {
    IRMapping copies;
    copies.map(axesOf(map), axes);
    b.take(map, axes);
    for (auto [number, output] : llvm::enumerate(map.getOutputs()))
      b.store(map.getBody()->back().getOperand(number),
              Element{output, indicesOfOutput(map, number)}.in(copies));
  });
  map.erase();
  return scope;
}

} // namespace opsmith::rewriting
