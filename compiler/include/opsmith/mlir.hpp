// Adds Opsmith's dialect and passes to another MLIR tool. Link CMake's Opsmith::MLIR, which uses
// the shared libMLIR, and compile with Clang, as MLIR was.
#ifndef OPSMITH_MLIR_HPP
#define OPSMITH_MLIR_HPP

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace opsmith {

/// The dialect, and all that its passes lower it to.
void registerDialects(mlir::DialectRegistry &registry);

/// Each pass, and the whole as `opsmith-cpu-pipeline` and `opsmith-cuda-pipeline`. Call it once.
void registerPasses();

} // namespace opsmith

#endif // OPSMITH_MLIR_HPP
