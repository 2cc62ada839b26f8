// Runs one call of a JIT's op with probes in its kernel.
//
// The tracer copies the op's tables, and becomes their compiler. So the runtime itself binds the
// arguments and picks the overload, the dtypes and the specialized sizes, as in any call. It then
// asks the tracer for the kernel.
#ifndef OPSMITH_COMPILER_EXPLAIN_TRACER_H
#define OPSMITH_COMPILER_EXPLAIN_TRACER_H

#include "compiler/explain/Probes.h"
#include "compiler/explain/SavedTensors.h"
#include "compiler/jit/Engine.h"

namespace opsmith::explaining {

class Tracer : LazyCompiler {
public:
  Tracer(Engine &engine, CallSite call);

  /// Fills in the trace, but for its times. The call's `inout` tensors end as they began.
  llvm::Error tracePaths();
  /// After that, times the call and each of its roots, with a kernel that has no other probes.
  llvm::Error timeRoots();

  const Trace &getTrace() const { return trace; }
  const SavedTensors &getSaved() const { return saved; }

private:
  struct Overload {
    OpsmithOp op;
    OpTable table;
    const OpsmithOp *original;
    std::vector<GeneratedFunction> functions = {};
    GeneratedFunction *kernel = nullptr; ///< Its entry, if the runtime has chosen this overload.
  };

  void copyTables();
  void describeOperands();
  void describeKernel();
  llvm::Error formRoots();
  llvm::Error load(bool watchesPaths);
  llvm::Error run(double *seconds = nullptr);

  Engine &engine;
  CallSite call;
  Trace trace;
  Probes probes;
  SavedTensors saved;
  std::deque<Overload> overloads;
  const Specialized *noneSpecialized = nullptr;

  Engine::Kernel kernel;
  /// The kernel after the stage `nests`, with timers around its roots.
  mlir::OwningOpRef<mlir::ModuleOp> timed;
  GeneratedFunction function = nullptr;
  std::shared_ptr<void> code; ///< Keeps that function loaded.
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_TRACER_H
