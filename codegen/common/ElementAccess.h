// One view of a `read` or a `write`, for code that treats them alike.
#ifndef OPSMITH_CODEGEN_COMMON_ELEMENTACCESS_H
#define OPSMITH_CODEGEN_COMMON_ELEMENTACCESS_H

#include "dialects/support/Ops.h"

namespace opsmith {

struct ElementAccess {
  mlir::Operation *op;
  mlir::Value base, offset, mask;
  mlir::TypeRange parts;

  int64_t bytes() const { return byteWidth(parts[0]) * static_cast<int64_t>(parts.size()); }

  static std::optional<ElementAccess> of(mlir::Operation *op) {
    if (auto read = llvm::dyn_cast<ReadOp>(op))
      return {{op, read.getBase(), read.getOffset(), read.getMask(), read.getResultTypes()}};
    if (auto write = llvm::dyn_cast<WriteOp>(op))
      return {{op, write.getBase(), write.getOffset(), write.getMask(),
               mlir::TypeRange(write.getParts())}};
    return std::nullopt;
  }
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_ELEMENTACCESS_H
