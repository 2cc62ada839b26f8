#include "dialects/analysis/Specialization.h"
#include "dialects/support/Constants.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

/// Each is compiled for every dtype and instruction set.
constexpr size_t mostListed = 16;

/// Whether the size has one value throughout a call, in one slot of the frame.
static bool isPlainSize(DefOp def, unsigned position) {
  auto isLength = [&](ParameterAttr list) {
    return list.getLength() && list.getLength().getPosition() == position;
  };
  return position < def.getBody()->getNumArguments() &&
         def.getBody()->getArgument(position).getType().isIndex() && !def.isPack(position) &&
         !def.isEach(position) && !def.findSummed(position) && !def.findPerDimension(position) &&
         llvm::none_of(def.getParameters(), isLength);
}

LogicalResult verifySpecialization(DefOp def) {
  ArrayRef<int32_t> sizes = def.getSpecialized();
  size_t values = def.getSpecializedValues().size();
  if (sizes.empty() ? values != 0 : values % sizes.size() != 0)
    return def.emitError() << "'specialize' needs one value for each size that it names";
  if (def.isInstance() && values != sizes.size())
    return def.emitError() << "an instance is specialized for one set of values";
  for (auto [number, position] : llvm::enumerate(sizes))
    if (!isPlainSize(def, position) || llvm::is_contained(sizes.take_front(number), position))
      return def.emitError() << "'specialize' takes sizes and indices, once each. It cannot take a "
                                "tensor, a scalar, a pack, or a size of a list";
  if (!def.isInstance() && (sizes.size() > MAX_SPECIALIZED || values > mostListed * sizes.size()))
    return def.emitError() << "'specialize' takes at most " << int{MAX_SPECIALIZED}
                           << " sizes, and " << mostListed << " sets of values";
  return success();
}

SmallVector<SizeValues> listedValuesOf(DefOp def) {
  SmallVector<SizeValues> all;
  size_t count = def.getSpecialized().size();
  for (ArrayRef<int64_t> left = def.getSpecializedValues(); !left.empty();
       left = left.drop_front(count))
    if (SizeValues own(left.take_front(count)); !llvm::is_contained(all, own))
      all.push_back(own);
  return all;
}

std::string suffixFor(ArrayRef<int64_t> values) {
  std::string suffix;
  for (int64_t value : values)
    suffix += (suffix.empty() ? "." : "x") + std::to_string(value);
  return suffix;
}

void specializeInstance(DefOp instance, DefOp def, ArrayRef<int64_t> values) {
  instance.setDefName(instance.getDefName().str() + suffixFor(values));
  SmallVector<int32_t> sizes(def.getSpecialized());
  SizeValues known(values);
  for (size_t before = 0; before != sizes.size();) {
    before = sizes.size();
    instance.setSpecialized(sizes);
    instance.setSpecializedValues(known);
    for (ClauseAttr clause : def.getClauses()) {
      if (!clause.isLet() || !isPlainSize(def, clause.getTarget()) ||
          llvm::is_contained(sizes, clause.getTarget()))
        continue;
      if (std::optional<int64_t> value =
              constantOf(withFixedSizes(instance, fromSignature(instance, clause.getExpr())))) {
        sizes.push_back(clause.getTarget());
        known.push_back(*value);
      }
    }
  }
}

Expr withFixedSizes(DefOp def, const Expr &expr) {
  if (!def.isInstance() || def.getSpecialized().empty())
    return expr;
  return expr.substitute([&](Value leaf) {
    for (auto [position, value] : llvm::zip(def.getSpecialized(), def.getSpecializedValues()))
      if (leaf == def.getBody()->getArgument(position))
        return Expr(value);
    return Expr();
  });
}

} // namespace opsmith
