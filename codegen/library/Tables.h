// The data that describes a library's ops, to hosts and to the runtime.
#ifndef OPSMITH_CODEGEN_LIBRARY_TABLES_H
#define OPSMITH_CODEGEN_LIBRARY_TABLES_H

#include "codegen/cpu/Target.h"
#include "dialects/analysis/Instances.h"
#include "dialects/analysis/Specialization.h"
#include "runtime/generated.h"
#include <map>

namespace opsmith {

/// An op, and the symbols of the code that exists for it.
struct OpCode {
  DefOp def;
  std::string solver = {};
  std::map<std::pair<Instance, int>, std::string> kernels = {}; ///< By instance and level.
  /// The same for the values that the op's `specialize` clause lists.
  std::map<std::tuple<SizeValues, Instance, int>, std::string> specialized = {};
};

/// The exported functions that return a library, and one of its ops.
std::string libraryGetter(llvm::StringRef library);
std::string opGetter(llvm::StringRef library, DefOp def);
/// A shared library also exports its getter under this name, for hosts that load it by path.
constexpr const char *sharedLibraryGetter = "opsmith_library";

/// A JIT's tables have no code, and get it from the `LazyCompiler` at this symbol.
constexpr const char *lazyCompilerSymbol = "opsmith_lazy_compiler";
enum class TableUse : uint8_t { Static, Shared, Jit };

/// Returns an object file with the tables and their getters.
std::string compileTables(llvm::StringRef library, llvm::ArrayRef<OpCode> ops, TableUse use,
                          const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_TABLES_H
