// The custom directives of the loop level's assembly formats.
#ifndef OPSMITH_DIALECTS_LOOP_LOOPSYNTAX_H
#define OPSMITH_DIALECTS_LOOP_LOOPSYNTAX_H

#include "dialects/source/Syntax.h"

namespace opsmith {

/// `[%m, %n]`, or `[%m, %n] at %offset`.
mlir::ParseResult parsePlacement(mlir::OpAsmParser &parser, llvm::SmallVectorImpl<Name> &names,
                                 mlir::ArrayAttr &dims, ExprAttr &offset);
void printPlacement(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::ValueRange values,
                    mlir::ArrayAttr dims, ExprAttr offset);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_LOOP_LOOPSYNTAX_H
