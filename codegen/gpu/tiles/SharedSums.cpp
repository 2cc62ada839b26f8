#include "codegen/gpu/tiles/SharedSums.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

Index SharedSums::placeOf(Index row, Index column) const {
  Index first = row * pitch;
  return first + column * byteWidth(type);
}

void SharedSums::store(Index top, Index left, ArrayRef<Value> sums) {
  Index lane = space.thread(), row = top + (lane >> 2 & 7);
  Index first = placeOf(row, left + (lane & 3) * 2);
  for (int64_t pair = 0; pair < std::ssize(sums) / 2; ++pair) {
    Value both =
        vector::FromElementsOp::create(b, VectorType::get(2, type), sums.slice(2 * pair, 2));
    WriteOp::create(b, both, buffer, first + (pair % 2 * pitch + pair / 2 * byteWidth(type)) * 8,
                    Value());
  }
}

void SharedSums::storeOne(Index row, Index column, Value sum) {
  WriteOp::create(b, sum, buffer, placeOf(row, column), Value());
}

Value SharedSums::load(Index row, Index column) {
  return ReadOp::create(b, type, buffer, placeOf(row, column), Value()).getResult(0);
}

} // namespace opsmith
