// The C header of a compiled library.
#ifndef OPSMITH_CODEGEN_LIBRARY_HEADER_H
#define OPSMITH_CODEGEN_LIBRARY_HEADER_H

#include "dialects/ir/Ops.h"
#include "llvm/Support/Error.h"

namespace opsmith {

/// Returns C99 text with the ABI and two inline functions for each op. `library` is an identifier.
/// Fails if two of those functions would have the same name.
llvm::Expected<std::string> generateHeader(llvm::StringRef library, llvm::ArrayRef<DefOp> defs);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_HEADER_H
