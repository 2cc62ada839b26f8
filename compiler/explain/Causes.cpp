// Each cause starts from something that the trace shows: a nest without lanes ran, a tile copy was
// called, one thread did the work. The reason is then the tag that the deciding pass has left, or
// the very steps that failed the test for a variant.
#include "compiler/explain/Causes.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "compiler/explain/Words.h"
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
/// A temp of this size is in no core's own cache.
constexpr int64_t largeTempBytes = 2 << 20;

/// Splits a `Tag::Miss`.
static Cause parseCause(StringRef text) {
  return {text.split('\n').first.str(), text.split('\n').second.str()};
}

static SmallVector<AxisName> axesOfRow(const Root &root, const Loop &loop) {
  if (!loop.isOutermost && !loop.axes.empty())
    return {loop.axes.back()};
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
  void examineTileCopies();
  void examineThreads();
  void examineDoubles();
  Cause describeStep(const Loop &loop, const Loop::Cursor &cursor) const;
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
  if (!root.tiles)
    examineTileCopies();
  if (work >= workForThreads)
    examineThreads();
  examineDoubles();
  return causes;
}

/// Says how the cursor's tensor lies along the loop, and how it should.
Cause CauseFinder::describeStep(const Loop &loop, const Loop::Cursor &cursor) const {
  std::string axis = nameOfRow(root, loop);
  int64_t step = cursor.step / cursor.width;
  std::string moves = formatv("each step along {0} moves {1} in '{2}'", axis,
                              counted(step, "element"), cursor.tensor);
  const Operand *operand = trace.findOperand(cursor.tensor);
  if (step == 0)
    return {formatv("'{0}' has stride 0 along {1}", cursor.tensor, axis),
            formatv("pass '{0}' without the repeated dimension, and declare it so in the "
                    "signature; or pass a contiguous copy",
                    cursor.tensor)};
  if (!operand)
    return {moves, formatv("order the dimensions of '{0}' so that {1} runs along the last",
                           cursor.tensor, axis)};
  std::optional<size_t> walked, dense;
  for (auto [dim, size, stride] : enumerate(operand->shape, operand->strides)) {
    if (size < 2 || stride == 0)
      continue;
    if (stride == 1)
      dense = dim;
    if (step % stride == 0 && (!walked || std::abs(stride) > std::abs(operand->strides[*walked])))
      walked = dim;
  }
  if (!walked || walked == dense)
    return {
        moves + ", through its subscript",
        formatv("store '{0}' so that the elements which {1} visits are neighbours. Vector code "
                "serves a subscript that advances by 1, and mostly one that advances by 2 to {2}",
                cursor.tensor, axis, widestShuffle)};
  moves += formatv(", whose dimension {0} has stride {1}", *walked, operand->strides[*walked]);
  if (!dense || *walked + 1 == operand->shape.size())
    return {moves,
            formatv("pass '{0}' with a stride of 1 along dimension {1}{2}", cursor.tensor, *walked,
                    *walked + 1 == operand->shape.size()
                        ? ", as np.ascontiguousarray or PyTorch's contiguous() gives it"
                        : "")};
  return {moves,
          formatv("store '{0}' with dimension {1} innermost in memory, in place of dimension "
                  "{2}{3}",
                  cursor.tensor, *walked, *dense,
                  loop.isOutermost || loop.axes.empty()
                      ? ""
                      : "; or reorder the loops, so that the innermost runs along that one")};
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
  bool blamesTensor = false;
  for (const Loop::Cursor *cursor : nearest)
    if (cursor->width && cursor->step != cursor->width) {
      Cause cause = describeStep(loop, *cursor);
      add({subject + ", since " + cause.why, cause.advice});
      blamesTensor = true;
    }
  if (nearest.empty())
    add({subject + ", since its reads and its writes overlap within a row",
         "write the results to another tensor"});
  else if (!blamesTensor)
    add({subject +
             ", since the output's layout makes that axis the innermost, and the compiler has "
             "vector code only for other axes",
         "pass row-major tensors"});
}

void CauseFinder::examineVectorLoop(const Loop &loop) {
  std::string subject = formatv("in the loop at line {0}", loop.line.number);
  for (const Loop::Cursor &cursor : loop.cursors) {
    auto temp = trace.temps.find(cursor.tensor);
    if (!cursor.width || std::abs(cursor.step) <= widestShuffle * cursor.width ||
        (!trace.findOperand(cursor.tensor) &&
         (temp == trace.temps.end() || temp->second.isPerThread)))
      continue;
    Cause cause = describeStep(loop, cursor);
    add({subject + ", the lanes' elements must be gathered or transposed, since " + cause.why, cause.advice});
  }
  if (loop.rowLength >= std::max(loop.lanes / 2, std::min<int64_t>(loop.lanes, widestShuffle + 1)))
    return;
  AxisName axis = axesOfRow(root, loop).back();
  add({formatv("{0}, {1} has {2}, too few for vectors of {3} lanes", subject, nameOfRow(root, loop),
               counted(loop.rowLength, "iteration"), loop.lanes),
       formatv(
           "let the compiler know the length, so that it unrolls this axis and runs its vectors "
           "along another: write it as a constant{0}. Or store the tensors with a longer "
           "dimension innermost",
           axis.size.empty() ? "" : ", or specialize the op on '" + axis.size + "'")});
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

/// A small operand is copied only to repeat it along a row, and that is the fast path.
void CauseFinder::examineTileCopies() {
  double written = sum_of(make_second_range(trace.countTraffic(root, /*writes=*/true)), 0.0);
  for (const auto &[tensor, bytes] : trace.countTraffic(root, /*writes=*/false))
    if (root.transposed.contains(tensor) && bytes >= leastWeight * written)
      add({"'" + tensor +
               "' is not contiguous along the innermost loop, so each tile of it takes an "
               "extra pass through a buffer",
           "give '" + tensor +
               "' and the output the same order of dimensions in memory, if you can "
               "choose their layouts. In Python, pass such an output as out="});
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
         "an "
         "int parameter makes a float f64, as in NumPy"});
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
