// What one call really did. Probes.cpp fills this in while the call runs, and Report.cpp and
// Causes.cpp put it into words.
#ifndef OPSMITH_COMPILER_EXPLAIN_TRACE_H
#define OPSMITH_COMPILER_EXPLAIN_TRACE_H

#include "codegen/common/Remarks.h"
#include "compiler/explain/Statements.h"
#include "runtime/generated.h"
#include <atomic>
#include <deque>
#include <set>

namespace opsmith::explaining {

/// Adds up the counts that a probe reports from any number of threads.
class Tally {
public:
  /// Returns whether the count is the greatest so far.
  bool add(int64_t count);
  int64_t getHits() const;
  int64_t getTotal() const;
  /// How many threads have reported.
  int64_t getThreads() const;

private:
  /// Each thread has a cache line, so that counting does not slow the others.
  struct alignas(64) Slot {
    std::atomic<int64_t> hits = 0, total = 0;
  };
  std::array<Slot, 64> slots;
  std::atomic<int64_t> greatest = -1;
};

/// Arithmetic on elements. A multiply-add counts as two operations, and a function such as `exp` as
/// those of its polynomial. Arithmetic on indices does not count.
struct Operations {
  double singles = 0, doubles = 0, integers = 0;

  void add(const Operations &other, double times = 1);
  /// Adds operations on numbers of this type.
  void add(mlir::Type type, double count);
  double getFlops() const { return singles + doubles; }
  double getAll() const { return singles + doubles + integers; }
};

/// Bytes by the name of a tensor.
using Traffic = std::map<std::string, double>;

/// One nest of the scheduled code.
struct Loop {
  /// An address that moves along the nest's last axis.
  struct Cursor {
    std::string tensor; ///< Empty if it is an index.
    int64_t width = 0, step = 0;
  };

  SourceLine line;
  llvm::SmallVector<AxisName> axes; ///< Empty if a pass has made the nest.
  bool isOutermost = false;         ///< Its axes are those of the root.
  int64_t innerPlan = -1; ///< The number of its plan, if it has one and is inside another nest.
  bool isInnermost = false, isInLockstep = false, isOrdered = false;
  std::optional<NestRole> role;
  int64_t lanes = 1;
  int64_t shortestVectorRow = 0; ///< A shorter row runs as scalar code, despite the lanes.
  std::string whyScalar;         ///< As in `Tag::WhyScalar`.
  /// The steps for which there is vector code, if this nest is the one for all other steps.
  std::vector<std::vector<KnownStep>> variants;
  /// Of one iteration, without the nests inside it.
  Operations operations;
  Traffic reads, writes;

  Tally entries, iterations;
  Tally inShortRows; ///< Those of the iterations whose rows were too short for vectors.
  /// These three are from the entry that had the most iterations.
  int64_t rowLength = 0;
  std::vector<Cursor> cursors;
  bool streams = false;

  bool ran() const { return iterations.getTotal() > 0; }
};

/// One loop of a plan. It runs over several of the author's axes if the planner has merged them.
struct PlannedAxis {
  llvm::SmallVector<AxisName> names; ///< Outermost first.
  int64_t extent, outputStep;
};
/// Outermost first.
using Order = std::vector<PlannedAxis>;

struct Tiles {
  std::array<Order, GROUPS> groups;
  std::array<int64_t, GROUPS> sizes = {}; ///< Of a tile.
  int64_t tiling = 0;
  Operations operations;
};

struct Launch {
  int64_t count = 0, blocks = 0, threads = 0;
  Lines features;
};

/// An outermost nest as `form-nests` leaves it, with all the versions that the schedule makes of
/// it. A call of a C routine is a root too.
struct Root {
  size_t statement = 0;
  SourceLine line;
  SourceLine title;      ///< The line of its only reduction or its only write, or else its own.
  Lines choices, misses; ///< From its tags.
  Lines inputs, outputs; ///< The tensors that it reads, and that it writes.
  bool isRoutine = false;
  std::string whySerial;

  std::deque<Loop> loops;
  Tally runs, orderTally;
  Order order;
  std::map<int64_t, Order> innerOrders; ///< By `Loop::innerPlan`.
  int64_t shares = 0;                   ///< The most threads that its plan allows.
  int64_t threads = 1;                  ///< The most that the runtime gave it.
  std::optional<Tiles> tiles;
  std::set<std::string> transposed; ///< The tensors that went through a tile copy.
  std::deque<Launch> launches;
  std::atomic<double> seconds = 0;

  bool ran() const { return runs.getHits() > 0; }
  /// With those that share the tasks around it.
  int64_t countThreads() const { return std::max(threads, runs.getThreads()); }
  Operations countOperations() const;
};

/// A tensor of the call, or a list of them.
struct Operand {
  std::string name;
  bool isResult, isList;
  int64_t items = 1;
  /// These three are a list's first item's. Strides count elements.
  DType dtype = DTYPE_F32;
  std::vector<int64_t> shape = {}, strides = {};
  double bytes = 0; ///< Of its distinct elements.
  bool isCopied = false;
};

struct Temp {
  int64_t bytes = 0;
  bool isPerThread = false;
  std::string miss; ///< Why it is not fused, as in `Tag::Miss`.
};

struct Trace {
  std::string op, target;
  bool isOnGpu = false, isReference = false;
  std::vector<Operand> operands;
  std::string gradientOf;  ///< The op whose gradient this is, if any.
  std::string specialized; ///< As in "k = 5", if the call took a specialized kernel.
  int64_t threadLimit = 1;
  double seconds = 0;

  std::vector<StatementNotes> statements;
  /// What has become of each `loop` of the source.
  std::vector<std::pair<SourceLine, std::string>> verdicts;
  std::deque<Root> roots;
  std::map<std::string, Temp> temps;

  const Operand *findOperand(llvm::StringRef name) const;
  /// The bytes of each tensor that the root reads, or writes. An element counts once, however often
  /// it is used. A temp that belongs to one thread does not count.
  Traffic countTraffic(const Root &root, bool writes) const;
  /// The root's part of the call's time, from 0 to 1.
  double shareOf(const Root &root) const;
};

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_TRACE_H
