// The one pipeline that opsmith-opt, the ahead-of-time compiler and the JIT share.
#ifndef OPSMITH_COMPILER_DRIVER_PIPELINE_H
#define OPSMITH_COMPILER_DRIVER_PIPELINE_H

#include "codegen/cpu/Target.h"
#include "codegen/gpu/Target.h"
#include "mlir/Pass/PassManager.h"
#include "opsmith/mlir.hpp"

namespace opsmith {

enum class Stage : uint8_t { Instances, Entry, Nests, Schedule, Vectors, Loops, Nvvm, Llvm };

/// Their names on the command line, in order.
constexpr llvm::StringLiteral stageNames[] = {"instances", "entry", "nests", "schedule",
                                              "vectors",   "loops", "nvvm",  "llvm"};

inline Stage after(Stage stage) { return static_cast<Stage>(static_cast<int>(stage) + 1); }
llvm::Expected<Stage> findStage(llvm::StringRef name);

struct PipelineOptions {
  CpuTarget target = hostTarget();
  /// False gives serial scalar loops with every access checked.
  bool optimizes = true;
  DTypeSet dtypes = dtypes::any;
  Stage first = Stage::Instances, last = Stage::Llvm;
  /// If set, the nests become GPU kernels, and `target` must be `launcherTarget()`.
  std::optional<CudaTarget> cuda = std::nullopt;
  /// Whether another object of the library defines the tile copies and the microkernels.
  bool importsShared = false;
  /// The file that routines `from lapack` are loaded from. Empty stands for the default.
  std::string lapack = {};
  /// Whether the code gets line tables, as with `-g`.
  bool debugs = false;
  /// Textual pipelines to run after some of the stages. Each must have passed `checkPipeline`.
  std::vector<std::pair<Stage, std::string>> extraPasses = {};
};

/// Checks a textual pipeline for a module, such as "canonicalize,my-pass{limit=4}".
llvm::Error checkPipeline(llvm::StringRef text);

void buildPipeline(mlir::OpPassManager &passes, const PipelineOptions &options);

/// Opsmith's passes, and those of upstream that its pipelines use.
void registerToolPasses();

/// Everything that the pipeline and the translation to LLVM IR need.
mlir::DialectRegistry makeRegistry();

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_PIPELINE_H
