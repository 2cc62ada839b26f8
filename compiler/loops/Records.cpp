#include "compiler/loops/Records.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t mostFields = 16;

RecordShape recordShapeOf(View view) {
  RecordShape shape;
  Exprs dims = view.getDims();
  if (view.isTabled() || isa<ComplexType>(view.getElementType()) || dims.empty())
    return shape;
  for (const Expr &dim : llvm::reverse(ArrayRef(dims).drop_front())) {
    int64_t extent = constantOf(dim).value_or(0);
    if (extent < 1 || extent > mostFields / shape.fields)
      break;
    shape = {shape.dims + 1, shape.fields * extent};
  }
  return shape.fields > 1 ? shape : RecordShape();
}

std::optional<int64_t> fieldOf(ViewAccess access) {
  Exprs indices = access.getIndices(), dims = access.getView().getDims();
  size_t count = recordShapeOf(access.getView()).dims;
  int64_t field = 0;
  for (auto [index, dim] :
       llvm::zip(ArrayRef(indices).take_back(count), ArrayRef(dims).take_back(count))) {
    int64_t own = constantOf(index).value_or(-1), extent = constantOf(dim).value_or(0);
    if (own < 0 || own >= extent)
      return std::nullopt;
    field = field * extent + own;
  }
  return field;
}

SmallVector<RecordAccesses> groupByRecord(Block &block, View view) {
  size_t dims = recordShapeOf(view).dims, firstOpen = 0;
  SmallVector<RecordAccesses> groups;
  for (Operation &op : block) {
    bool isOwn = ViewAccess::isOne(&op) && op.getOperand(0) == view;
    bool touches = llvm::any_of(accessesIn(&op), [&](ViewAccess other) {
      return other.getView().mayAlias(view) &&
             (other.writes() || (firstOpen < groups.size() && groups.back()[0].writes()));
    });
    // Only the groups from `firstOpen` on may grow. A write to another record closes them, since
    // two records may turn out to be the same one.
    ViewAccess access(&op);
    auto *same =
        !isOwn
            ? groups.end()
            : llvm::find_if(llvm::drop_begin(groups, firstOpen), [&](const RecordAccesses &group) {
                Exprs own = access.getIndices(), its = group[0].getIndices();
                return access.writes() == group[0].writes() &&
                       access.getMask() == group[0].getMask() &&
                       ArrayRef(own).drop_back(dims) == ArrayRef(its).drop_back(dims);
              });
    if (same != groups.end()) {
      same->push_back(access);
      continue;
    }
    if (touches)
      firstOpen = groups.size();
    if (isOwn)
      groups.push_back({access});
  }
  return groups;
}

} // namespace opsmith
