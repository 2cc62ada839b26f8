#include "dialects/analysis/Subscripts.h"
#include "dialects/analysis/Axes.h"

using namespace mlir;

namespace opsmith {

bool Subscript::spans() const {
  if (!index.is(ExprKind::Operand) || !isAxis(index.getValue()))
    return false;
  AxisRange range = rangeOf(index.getValue());
  return range.low.isConstant(0) && range.high == extent;
}

/// The position of the `each` size that the dimension is the sum of.
static std::optional<unsigned> findSummed(DefOp def, const Expr &dim) {
  auto size = dyn_cast_or_null<BlockArgument>(dim.getValue());
  return size && size.getOwner() == def.getBody() ? def.findSummed(size.getArgNumber())
                                                  : std::nullopt;
}

Exprs factorsOf(DefOp def, const Expr &dim) {
  if (std::optional<unsigned> size = findSummed(def, dim))
    return {fromSignature(def, def.findEachOwner(*size).getLength()),
            Expr(def.getBody()->getArgument(*size))};
  return dim.getFactors();
}

Subscripts subscriptsOf(DefOp def, const Expr &length, ArrayRef<Expr> dims,
                        ArrayRef<Expr> indices) {
  Subscripts subscripts;
  if (length)
    subscripts.push_back({indices.consume_front()[0], length, 0, 1, Subscript::Item});
  unsigned number = 0, packs = 0;
  for (auto [dim, index] : llvm::zip_equal(dims, indices)) {
    bool hasFactors = index.is(ExprKind::Factors);
    if (dim.isPack()) {
      Expr pack = Expr::node(ExprKind::Pack, dim[0]);
      if (hasFactors)
        subscripts.append({{index[0], pack, packs, 1, Subscript::PackOthers},
                           {index[1], pack, packs, 1, Subscript::PackLongest}});
      else
        subscripts.push_back({index, pack, packs, 1});
      ++packs;
      continue;
    }
    Exprs factors = hasFactors ? factorsOf(def, dim) : Exprs{extentOf(dim)};
    for (auto [i, part] : llvm::enumerate(index.getFactors())) {
      Expr scale = 1;
      for (const Expr &later : llvm::drop_begin(factors, i + 1))
        scale = scale * later;
      subscripts.push_back({part, factors[i], number, scale});
      if (hasFactors && findSummed(def, dim))
        subscripts.back().role = i ? Subscript::SumPart : Subscript::SumItem;
    }
    ++number;
  }
  return subscripts;
}

Subscripts subscriptsOf(DefOp def, ParameterAttr tensor, ArrayRef<Expr> indices) {
  return subscriptsOf(def, tensor.getLength() ? fromSignature(def, tensor.getLength()) : Expr(),
                      exprsOf(tensor.getDimList(), def.getBody()->getArguments()), indices);
}

Exprs indicesOf(ArrayRef<Subscript> subscripts) {
  Exprs indices;
  if (!subscripts.empty() && subscripts[0].role == Subscript::Item)
    indices.push_back(Expr::node(ExprKind::Item, subscripts.consume_front().index));
  while (!subscripts.empty()) {
    const Subscript &first = subscripts[0];
    Exprs factors;
    while (!subscripts.empty() && subscripts[0].dim == first.dim &&
           subscripts[0].extent.isPack() == first.extent.isPack())
      factors.push_back(subscripts.consume_front().index);
    indices.push_back(factors.size() > 1 ? Expr::node(ExprKind::Factors, factors) : factors[0]);
  }
  return indices;
}

Exprs indicesOfOutput(MapOp map, unsigned output) {
  SmallVector<Value> axes(map.getBody()->getArguments());
  llvm::append_range(axes, map.getFixed());
  return exprsOf(map.getSubscripts()[output], axes);
}

bool keepsToSlice(ArrayRef<Subscript> access, ArrayRef<Subscript> write, ValueRange axes) {
  return llvm::all_of(llvm::seq(write.size()), [&](size_t i) {
    return !llvm::is_contained(axes, write[i].index.getValue()) ||
           (i < access.size() && access[i] == write[i]);
  });
}

} // namespace opsmith
