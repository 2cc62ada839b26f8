// Adds probes to an instance, so that running it fills in a trace.
//
// A probe is a call from the generated code to a listener in this process. The probes that watch
// the paths go in after the stage `schedule`, when every decision has been made. So the traced code
// is the code of a normal call, with the same versions and the same tests between them.
#ifndef OPSMITH_COMPILER_EXPLAIN_PROBES_H
#define OPSMITH_COMPILER_EXPLAIN_PROBES_H

#include "codegen/cpu/Target.h"
#include "compiler/explain/Trace.h"
#include <mutex>

namespace opsmith::explaining {

using Listener = std::function<void(int64_t count, const int64_t *words)>;

inline const int64_t *pointerIn(int64_t word) { return std::bit_cast<const int64_t *>(word); }

/// It must outlive every call of the code that it has added probes to.
class Probes {
public:
  Probes(Trace &trace, const SourceLines &lines) : trace(trace), lines(lines) {}

  /// After the stage `nests`: adds each root to the trace, and puts a timer around it.
  void watchRoots(mlir::ModuleOp module);
  /// After the stage `schedule`: reports the plans, the threads, the tiles and each nest. A GPU's
  /// launches are reported in place of being made.
  void watchPaths(mlir::ModuleOp module, const CpuTarget &target);
  /// Has the probes of `watchRoots` stop counting, so that further runs only add to the times.
  void keepOnlyTimers() { counts = false; }

private:
  void addRoot(mlir::Operation *op);
  void watchTemp(RuntimeOp probe);
  void watchPrepare(PrepareOp prepare);
  void watchPlan(PlanOp plan, Root &root);
  void watchTiles(RuntimeOp cut, Root &root);
  void watchNest(NestOp nest, Root &root, const CpuTarget &target);
  void watchLaunch(LaunchOp launch, Root &root);

  /// Returns the site by which a probe reaches the listener.
  int64_t keep(Listener listener);
  /// The listener gets the values as its words.
  void emit(IndexBuilder &builder, mlir::Value count, mlir::ValueRange values, Listener listener);
  /// The listener runs under the lock.
  Listener locked(Listener listener);
  /// The listener runs only for a count that is the tally's greatest so far, and under the lock.
  Listener sampled(Tally &tally, Listener listener);

  Trace &trace;
  const SourceLines &lines;
  std::deque<Listener> listeners;
  std::deque<Tally> tallies;
  std::mutex mutex;
  bool counts = true;
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_PROBES_H
