// The dtypes as MLIR types, and the classes that a type variable ranges over.
#ifndef OPSMITH_DIALECTS_SUPPORT_DTYPES_H
#define OPSMITH_DIALECTS_SUPPORT_DTYPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "runtime/dtypes.h"

namespace opsmith {

/// A number from runtime/dtypes.h.
using DType = int32_t;
/// A bit for each dtype.
using DTypeSet = uint32_t;

namespace dtypes {
constexpr DTypeSet between(DType first, DType last) { return (2U << last) - (1U << first); }
constexpr DTypeSet any = between(DTYPE_BOOL, DTYPE_C128);
constexpr DTypeSet number = between(DTYPE_I8, DTYPE_C128);
constexpr DTypeSet ordered = between(DTYPE_BOOL, DTYPE_F64);
constexpr DTypeSet real = between(DTYPE_I8, DTYPE_F64);
constexpr DTypeSet integer = between(DTYPE_I8, DTYPE_U64);
constexpr DTypeSet inexact = between(DTYPE_F16, DTYPE_C128);
constexpr DTypeSet floating = between(DTYPE_F16, DTYPE_F64);
constexpr DTypeSet halves = between(DTYPE_F16, DTYPE_BF16);
constexpr DTypeSet hasComplex = between(DTYPE_F32, DTYPE_C128);
constexpr DTypeSet complex = between(DTYPE_C64, DTYPE_C128);

struct Class {
  llvm::StringLiteral name;
  DTypeSet members;
};
constexpr Class classes[] = {{"any", any},        {"number", number},   {"ordered", ordered},
                             {"real", real},      {"integer", integer}, {"inexact", inexact},
                             {"float", floating}, {"complex", complex}};
} // namespace dtypes

mlir::Type typeOf(mlir::MLIRContext *context, DType dtype);
std::optional<DType> dtypeOf(mlir::Type type);
llvm::SmallVector<DType> membersOf(DTypeSet set);

/// The dtype's name in flags and symbols: "bool", "u8", "f32", "c64".
llvm::StringRef shortNameOf(DType dtype);
/// Accepts that name, or NumPy's.
std::optional<DType> parseDType(llvm::StringRef name);

/// The bytes that a scalar takes in memory.
int64_t byteWidth(mlir::Type type);

inline bool isHalf(mlir::Type type) { return type.isF16() || type.isBF16(); }

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_DTYPES_H
