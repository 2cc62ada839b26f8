// The numbers that a source writes, such as `3`, `0xFF` and `-inf`.
//
// A *literal* has no dtype of its own. It is an `IntegerAttr`, or a `FloatAttr` of `f64`, and the
// op that holds it gives the dtype.
#ifndef OPSMITH_DIALECTS_SOURCE_NUMBERS_H
#define OPSMITH_DIALECTS_SOURCE_NUMBERS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The literal for an integer that fits in `i64` or in `ui64`, and else null.
mlir::Attribute integerLiteral(mlir::MLIRContext *context, const llvm::APInt &integer,
                               bool isHex = false);
mlir::Attribute integerLiteral(mlir::MLIRContext *context, int64_t integer);
std::string literalText(mlir::Attribute literal);
/// The value of an integer or a float, exactly.
long double literalValue(mlir::Attribute literal);
/// The number that a `constant` gives, or nothing for any other value.
std::optional<long double> numberIn(mlir::Value value);
/// Whether the value is the constant 0.
bool isZero(mlir::Value value);
/// Whether the value is the constant 0, and not -0.0.
bool isPositiveZero(mlir::Value value);
/// Whether the source wrote the number as `0x...`.
bool isHexadecimal(mlir::Attribute literal);

// The custom directive `Literal` of assembly formats.
mlir::ParseResult parseLiteral(mlir::OpAsmParser &parser, mlir::Attribute &literal);
void printLiteral(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Attribute literal);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_NUMBERS_H
