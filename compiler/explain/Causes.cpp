// Each cause starts from something that the trace shows: a nest without lanes ran, a tile copy was
// called, one thread did the work. The reason is then the tag that the deciding pass has left, or
// the very steps that failed the test for a variant.
#include "compiler/explain/Causes.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "compiler/explain/Layouts.h"
#include "compiler/explain/Words.h"
#include "compiler/loops/Unrolling.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {

/// A root with less of the call's time, or with fewer operations and accesses, is not worth a
/// change.
constexpr double leastShare = 0.1, leastWork = 20'000;
/// A loop with less of its root's estimated time is not either.
constexpr double leastWeight = 0.2;
/// With this much work, a second thread would save at least a tenth of a millisecond.
constexpr double workForThreads = 4'000'000;
/// A row with fewer iterations leaves lanes idle on most CPUs.
constexpr int64_t shortRow = 8;
/// A temp of this size is in no core's own cache.
constexpr int64_t largeTempBytes = 2 << 20;

/// Splits a `Tag::Miss`.
static Cause parseCause(StringRef text) {
  return {text.split('\n').first.str(), text.split('\n').second.str()};
}

static SmallVector<AxisName> axesOfRow(const Root &root, const Loop &loop) {
  if (!loop.isOutermost && !loop.axes.empty()) {
    auto planned = root.innerOrders.find(loop.innerPlan);
    if (planned == root.innerOrders.end() || planned->second.empty() ||
        planned->second.back().names.empty())
      return {loop.axes.back()};
    return planned->second.back().names;
  }
  // The lanes of a lockstep nest lie along another axis if the innermost is short.
  for (const PlannedAxis &axis : reverse(root.order))
    if (loop.role == NestRole::Lockstep && !loop.cursors.empty() &&
        axis.outputStep == loop.cursors[0].step)
      return axis.names;
  // A nest of a contraction fills or finishes a tile, whose rows lie along one of its groups.
  for (int group : {GROUP_COLUMNS, GROUP_DEPTH, GROUP_ROWS})
    if (root.tiles && !root.tiles->groups[group].empty() &&
        root.tiles->groups[group].back().extent == loop.rowLength)
      return root.tiles->groups[group].back().names;
  if (root.order.empty())
    return {{root.tiles ? "a tile's row" : "the row", ""}};
  // After a tile copy, the short rows of a tile may run as one.
  SmallVector<AxisName> names = root.order.back().names;
  if (root.order.size() > 1 && !root.transposed.empty() &&
      loop.rowLength > root.order.back().extent)
    names.insert(names.begin(), root.order.end()[-2].names.begin(),
                 root.order.end()[-2].names.end());
  return names;
}

std::string nameOfRow(const Root &root, const Loop &loop) { return nameOf(axesOfRow(root, loop)); }

namespace {

class CauseFinder {
public:
  CauseFinder(const Trace &trace, const Root &root) : trace(trace), root(root) {}
  std::vector<Cause> run();

private:
  void examineScalarLoop(const Loop &loop);
  void examineVectorLoop(const Loop &loop);
  void examineLoopInLane(const Loop &loop);
  void examineOuterLoop(const Loop &loop);
  void examinePacking();
  void examineTileCopies();
  void examineThreads();
  void examineDoubles();
  bool examineRowsAround(const Twine &subject);
  void examineShortRow(const Loop &loop);
  void examineFewResults(const Loop &loop);
  void blameSteps(const Twine &subject, const Loop &loop, ArrayRef<const Loop::Cursor *> cursors);
  SmallVector<const Loop::Cursor *> findStrided(const Loop &loop, int64_t shuffled) const;
  std::optional<std::string> whyInOrder(const SourceLine &line) const;
  void add(Cause cause) {
    if (!is_contained(causes, cause))
      causes.push_back(std::move(cause));
  }

  const Trace &trace;
  const Root &root;
  std::vector<Cause> causes;
};

} // namespace

/// The operations and accesses of all the loop's iterations.
static double workOf(const Loop &loop) {
  double each = 1 + loop.operations.getAll() + static_cast<double>(loop.reads.size());
  return each * static_cast<double>(loop.iterations.getTotal());
}

std::vector<Cause> CauseFinder::run() {
  // Lanes that share one instruction take the time of one. Lockstep has at least 8 of them.
  auto timeOf = [](const Loop &loop) {
    return workOf(loop) /
           static_cast<double>(
               loop.isInLockstep ? 8 : std::clamp<int64_t>(loop.rowLength, 1, loop.lanes));
  };
  double work = root.tiles ? root.tiles->operations.getAll() : 0, time = work / 64, inLanes = 0;
  for (const Loop &loop : root.loops) {
    work += workOf(loop);
    time += timeOf(loop);
    inLanes += loop.isInLockstep ? timeOf(loop) : 0;
  }
  double copied = root.transposed.empty() ? 0 : static_cast<double>(root.orderTally.getTotal());
  if (trace.isOnGpu || trace.isReference || trace.shareOf(root) < leastShare ||
      work + copied < leastWork)
    return {};

  for (const std::string &miss : root.misses)
    add(parseCause(miss));
  for (const Loop &loop : root.loops) {
    double own = timeOf(loop) + (loop.role == NestRole::Lockstep ? inLanes : 0);
    if (!loop.ran() || own < leastWeight * time)
      continue;
    if (loop.isInLockstep)
      examineLoopInLane(loop);
    else if (loop.lanes > 1)
      examineVectorLoop(loop);
    else if (loop.isInnermost)
      examineScalarLoop(loop);
    else
      examineOuterLoop(loop);
  }
  auto ranInLanes = [](const Loop &loop) { return loop.ran() && loop.isInLockstep; };
  if (any_of(root.loops, ranInLanes))
    examinePacking();
  else if (!root.tiles)
    examineTileCopies();
  if (work >= workForThreads)
    examineThreads();
  examineDoubles();
  return causes;
}

void CauseFinder::blameSteps(const Twine &subject, const Loop &loop,
                             ArrayRef<const Loop::Cursor *> cursors) {
  for (const Cause &cause : describeSteps(trace, nameOfRow(root, loop), cursors))
    add({(subject + ", since " + cause.why).str(), cause.advice});
}

/// The cursors for which a vector's lanes are not neighbours in memory. A step of up to `shuffled`
/// elements does not count, unless it is over a gap. Nor does a temp that stays in a thread's
/// cache.
SmallVector<const Loop::Cursor *> CauseFinder::findStrided(const Loop &loop,
                                                           int64_t shuffled) const {
  return filter_to_vector(make_pointer_range(loop.cursors), [&](const Loop::Cursor *cursor) {
    const Operand *operand = trace.findOperand(cursor->tensor);
    auto temp = trace.temps.find(cursor->tensor);
    return cursor->width && (operand || (temp != trace.temps.end() && !temp->second.isPerThread)) &&
           std::abs(cursor->step) > (operand && hasGaps(*operand) ? 1 : shuffled) * cursor->width;
  });
}

/// Why `classify-loops` has kept the order of the source's loop at that line, if it has.
std::optional<std::string> CauseFinder::whyInOrder(const SourceLine &line) const {
  for (const auto &[place, verdict] : trace.verdicts)
    if (StringRef reason = StringRef(verdict).split("in order, since ").second;
        place.number == line.number && place.file == line.file && !reason.empty())
      return reason.str();
  return std::nullopt;
}

void CauseFinder::examineScalarLoop(const Loop &loop) {
  std::string subject =
      formatv("the loop along {0} at line {1} is scalar", nameOfRow(root, loop), loop.line.number);
  if (loop.variants.empty()) {
    if (loop.isOrdered && !loop.isOutermost && examineRowsAround(subject))
      return;
    if (Cause cause = parseCause(loop.whyScalar); !cause.why.empty())
      add({subject + ", since " + whyInOrder(loop.line).value_or(cause.why), cause.advice});
    return;
  }
  auto findMismatches = [&](ArrayRef<KnownStep> variant) {
    SmallVector<const Loop::Cursor *> found;
    for (auto [cursor, wanted] : zip(loop.cursors, variant))
      if (wanted && cursor.step != wanted)
        found.push_back(&cursor);
    return found;
  };
  // The first variant is the one for row-major tensors, which an author can most easily provide.
  SmallVector<const Loop::Cursor *> nearest = findMismatches(loop.variants.front());
  for (const std::vector<KnownStep> &variant : loop.variants)
    if (findMismatches(variant).size() < nearest.size())
      nearest = findMismatches(variant);
  auto strided = filter_to_vector(nearest, [](const Loop::Cursor *cursor) {
    return cursor->width && cursor->step != cursor->width;
  });
  blameSteps(subject, loop, strided);
  if (loop.rowLength <= widestShuffle && !axesOfRow(root, loop).back().size.empty())
    examineShortRow(loop);
  if (nearest.empty())
    add({subject + ", since its reads and its writes overlap within a row",
         "write the results to another tensor"});
  else if (strided.empty())
    add({subject +
             ", since the output's layout makes that axis the innermost, and the compiler has "
             "vector code only for other axes",
         "pass row-major tensors"});
}

/// A loop that must run in order gets its vectors from the rows around it. Returns whether the call
/// has enough rows, and only their layout is at fault.
bool CauseFinder::examineRowsAround(const Twine &subject) {
  for (const Loop &rows : root.loops)
    if (auto strided = findStrided(rows, 1); rows.ran() && rows.isOutermost && !rows.isOrdered &&
                                             rows.rowLength >= shortRow && !strided.empty()) {
      blameSteps(subject + ". It must run in order, and vectors cannot run along " +
                     nameOfRow(root, rows) + " instead",
                 rows, strided);
      return true;
    }
  return false;
}

void CauseFinder::examineVectorLoop(const Loop &loop) {
  blameSteps("in the loop at line " + Twine(loop.line.number) +
                 ", the lanes' elements must be gathered or transposed",
             loop, findStrided(loop, widestShuffle));
  if (loop.rowLength < std::max({loop.shortestVectorRow, loop.lanes / 2,
                                 std::min<int64_t>(loop.lanes, widestShuffle + 1)}))
    examineShortRow(loop);
  else if (loop.axes.empty() && !root.tiles)
    examineFewResults(loop);
}

void CauseFinder::examineShortRow(const Loop &loop) {
  std::string why =
      formatv("in the loop at line {0}, {1} has {2}, too few for vectors", loop.line.number,
              nameOfRow(root, loop), counted(loop.rowLength, "iteration"));
  for (const Operand &operand : trace.operands)
    if (root.inputs.contains(operand.name) && hasGaps(operand)) {
      Cause gaps = describeGaps(operand);
      return add({why + ". Its rows cannot run as one, since " + gaps.why, gaps.advice});
    }
  std::string size = axesOfRow(root, loop).back().size;
  bool wouldUnroll = !size.empty() && loop.rowLength < shortestDenseRow;
  add({why, (!wouldUnroll ? "store"
                          : "specialize the op on '" + size +
                                "', or write that size as a constant. "
                                "The compiler then unrolls this axis, and runs its vectors along "
                                "another. Or store") +
                " the tensors with a longer dimension innermost"});
}

/// The loop's lanes are the root's results, and the reductions run around it.
void CauseFinder::examineFewResults(const Loop &loop) {
  int64_t results = root.orderTally.getTotal();
  if (root.runs.getHits() == 1 && results && results <= 2 * loop.lanes &&
      workOf(loop) >= workForThreads && root.order.size() == 1)
    add({formatv("{0} has only {1}, for both the threads and the vectors to share, and the long "
                 "reductions inside it are not divided",
                 nameOfRow(root, loop), counted(results, "iteration")),
         "store the inputs with the reduced dimension innermost in memory"});
}

void CauseFinder::examineLoopInLane(const Loop &loop) {
  int64_t length = loop.iterations.getTotal() / std::max<int64_t>(loop.entries.getTotal(), 1);
  if (loop.axes.size() == 1 && !loop.axes[0].size.empty() && !loop.isOrdered &&
      !loop.writes.empty() && length <= widestShuffle)
    add({formatv("the loop along {0} at line {1} has only {2}, and is not unrolled, since the "
                 "compiler does not know its length",
                 loop.axes[0].axis, loop.line.number, counted(length, "iteration")),
         "write the length as a constant, or specialize the op on '" + loop.axes[0].size + "'"});
}

/// The loop's own scalar work outweighs that of the loops in it.
void CauseFinder::examineOuterLoop(const Loop &loop) {
  if (std::optional<std::string> reason = whyInOrder(loop.line); reason && loop.isOrdered)
    add({formatv("the loop along {0} at line {1} is scalar, since {2}", nameOfRow(root, loop),
                 loop.line.number, *reason),
         "move the work that need not run in order into a statement of its own before the loop, "
         "where it can run in vectors"});
}

/// Lockstep copies an operand that is strided along its lanes. A reduction uses each copied element
/// many times, but a loop that runs in order uses it about once.
void CauseFinder::examinePacking() {
  auto lanes = find_if(
      root.loops, [](const Loop &loop) { return loop.ran() && loop.role == NestRole::Lockstep; });
  if (root.transposed.empty() || lanes == root.loops.end() ||
      none_of(root.loops,
              [](const Loop &loop) { return loop.ran() && loop.isInLockstep && loop.isOrdered; }))
    return;
  std::string names = "'" + join(root.transposed, "', '") + "'", axis = nameOfRow(root, *lanes);
  add({formatv("vectors run along {0}, so the tiles of {1} are transposed through buffers", axis,
               names),
       formatv("store {0}{1} with the dimension of {2} innermost in memory. To choose a result's "
               "layout, pass it as out=",
               root.transposed.size() > 1 ? "all of " : "", names, axis)});
}

/// A small operand is copied only to repeat it along a row, and that is the fast path.
void CauseFinder::examineTileCopies() {
  double written = sum_of(make_second_range(trace.countTraffic(root, /*writes=*/true)), 0.0);
  for (const auto &[tensor, bytes] : trace.countTraffic(root, /*writes=*/false)) {
    if (!root.transposed.contains(tensor) || bytes < leastWeight * written)
      continue;
    const Operand *operand = trace.findOperand(tensor);
    std::string subject =
        "each tile of '" + tensor + "' takes an extra pass through a buffer, since ";
    if (operand && hasGaps(*operand))
      add({subject + describeGaps(*operand).why, describeGaps(*operand).advice});
    else if (!root.order.empty() && root.order.back().extent < shortRow)
      add({formatv("{0}the innermost loop, along {1}, has only {2}", subject,
                   nameOf(root.order.back().names), counted(root.order.back().extent, "iteration")),
           "store the output with a longer dimension innermost. To choose a result's layout, pass "
           "it as out="});
    else
      add({subject + "it is not contiguous along the innermost loop",
           "give '" + tensor +
               "' and the output the same order of dimensions in memory. To choose a "
               "result's layout, pass it as out="});
  }
}

void CauseFinder::examineThreads() {
  if (trace.threadLimit < 2 || root.countThreads() > 1 || root.isRoutine)
    return;
  if (!root.whySerial.empty())
    add({"it runs on one thread, since " + whyInOrder(root.line).value_or(root.whySerial),
         "give it an outer axis whose iterations are independent, such as a batch"});
  else if (root.shares == 1)
    add({"it runs on one thread, since threads share only the outermost axes, and those have one "
         "independent iteration",
         "pass several rows in one call, or give each long inner loop a statement of its own"});
}

void CauseFinder::examineDoubles() {
  const SourceLine &line = trace.statements[root.statement].firstDouble;
  Operations operations = root.countOperations();
  auto isWide = [](const Operand &operand) {
    return operand.dtype == DTYPE_F64 || operand.dtype == DTYPE_C128;
  };
  // A few operations for each element hide behind its memory.
  double elements = sum_of(make_second_range(trace.countTraffic(root, /*writes=*/false)), 0.0) / 4;
  if (line.number && none_of(trace.operands, isWide) && operations.doubles > operations.singles &&
      operations.doubles > 4 * elements)
    add({formatv("line {0} computes in f64, whose vectors have half the lanes, though no tensor is "
                 "f64",
                 line.number),
         "convert the operands to f32, if its digits are enough. In Python, an integer tensor or "
         "an int parameter makes a float f64, as in NumPy"});
}

std::vector<Cause> findCauses(const Trace &trace, const Root &root) {
  return CauseFinder(trace, root).run();
}

std::vector<Cause> findCausesInMemory(const Trace &trace) {
  std::vector<Cause> causes;
  double operandBytes = 0;
  for (const Operand &operand : trace.operands) {
    operandBytes += operand.bytes;
    if (operand.isCopied)
      causes.push_back({formatv("'{0}' overlaps an output, so all {1} of it are copied first",
                                operand.name, quantity(operand.bytes, "B")),
                        "write to an output of its own, and reuse that from call to call"});
  }
  for (const auto &[name, temp] : trace.temps)
    if (!temp.miss.empty() && temp.bytes >= largeTempBytes &&
        4 * static_cast<double>(temp.bytes) >= operandBytes && !trace.isReference) {
      Cause cause = parseCause(temp.miss);
      causes.push_back({"'" + name + "' goes through memory, since " + cause.why, cause.advice});
    }
  return causes;
}

} // namespace opsmith::explaining
