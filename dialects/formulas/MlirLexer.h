// Lets the parser of an op read the text that follows it by itself.
#ifndef OPSMITH_DIALECTS_FORMULAS_MLIRLEXER_H
#define OPSMITH_DIALECTS_FORMULAS_MLIRLEXER_H

#include "mlir/IR/OpImplementation.h"

namespace opsmith::formulas {

/// The whole text that MLIR is parsing.
llvm::StringRef wholeText(mlir::OpAsmParser &parser);

/// Has MLIR go on at `next`, without lexing what lies before it. The parser's current token must be
/// a word or a symbol.
void resumeAt(mlir::OpAsmParser &parser, const char *next);

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_MLIRLEXER_H
