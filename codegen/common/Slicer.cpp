#include "codegen/common/Slicer.h"
#include "codegen/common/Queries.h"

using namespace mlir;

namespace opsmith {

Value Slicer::copy(Value value) {
  if (!isDefinedIn(scope, value) || values.contains(value))
    return values.lookupOrDefault(value);
  if (Value own = standIn(value))
    values.map(value, own);
  else
    copy(*value.getDefiningOp());
  return values.lookup(value);
}

SmallVector<Value> Slicer::copyAll(ValueRange originals) {
  return llvm::map_to_vector(originals, [&](Value value) { return copy(value); });
}

Operation *Slicer::copy(Operation &op) {
  copyAll(op.getOperands());
  return builder.clone(op, values);
}

void Slicer::copyWrites(NestOp nest) {
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    copyAll(write->getOperands());
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    copy(*write);
}

llvm::SetVector<Value> sourcesOf(Operation *scope, ValueRange values) {
  llvm::SetVector<Value> sources(llvm::from_range, values);
  for (size_t i = 0; i < sources.size(); ++i)
    if (Operation *op = sources[i].getDefiningOp(); op && scope->isAncestor(op))
      sources.insert_range(op->getOperands());
  return sources;
}

} // namespace opsmith
