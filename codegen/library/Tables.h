// The data that describes a library's ops, to hosts and to the runtime.
#ifndef OPSMITH_CODEGEN_LIBRARY_TABLES_H
#define OPSMITH_CODEGEN_LIBRARY_TABLES_H

#include "dialects/analysis/Instances.h"
#include "runtime/generated.h"
#include <map>

namespace opsmith {

/// An op, and the symbols of the code that exists for it.
struct OpCode {
  DefOp def;
  std::string solver = {};
  std::map<std::pair<Instance, int>, std::string> kernels = {}; ///< By instance and level.
};

/// The exported functions that return a library, and one of its ops.
std::string libraryGetter(llvm::StringRef library);
std::string opGetter(llvm::StringRef library, DefOp def);
/// A shared library also exports its getter under this name, for hosts that load it by path.
constexpr const char *sharedLibraryGetter = "opsmith_library";

/// "eye(n: index, m: index = n, k: index = 0) -> (out: T[n, m])", and a line for each further
/// overload.
std::string describeSignature(DefOp def);
/// Those of all the overloads.
std::string describeDoc(DefOp def);

/// Returns an object file with the tables and their getters. `lazy`, if not null, supplies the code
/// that is missing.
std::string compileTables(llvm::StringRef library, llvm::ArrayRef<OpCode> ops, bool isShared,
                          LazyCompiler *lazy = nullptr);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_TABLES_H
