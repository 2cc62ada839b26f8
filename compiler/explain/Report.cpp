// The report has a paragraph for each root that ran, in the order of the source's statements:
//
//   blur.mlir:3: %out[%i, %j] = %x[%i, %j - 1] else 0 + %x[%i, %j]
//     time:       94% of the call
//     loops:      i (2000), then j (3000), on 2 threads
//     vectors:    16 lanes along j
//     work:       reads 24 MB (x), writes 24 MB (out), 6 Mflop
#include "compiler/explain/Report.h"
#include "compiler/explain/Causes.h"
#include "compiler/explain/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {

/// A statement may have many small roots that only prepare for its large ones.
constexpr double leastShareShown = 0.02;

namespace {

class Reporter {
public:
  explicit Reporter(const Trace &trace) : trace(trace) {}
  std::string run();

private:
  void reportStatement(size_t number);
  void reportRoot(const Root &root);
  void reportOrder(const Root &root);
  void reportTiles(const Root &root, const Tiles &tiles);
  void reportVectors(const Root &root);
  void reportInnerLoops(const Root &root);
  void reportWork(const Root &root);
  void reportTemps();
  void reportCauses(ArrayRef<Cause> causes);

  void heading(const Twine &title) { text += "\n" + title.str() + "\n"; }
  void heading(const SourceLine &line) { heading(line.name() + ": " + line.text); }
  void add(StringRef topic, const Twine &line) { text += formatLine(topic, line.str()); }
  /// Adds "topic: text".
  void add(StringRef remark) { add(remark.split(": ").first, remark.split(": ").second); }

  const Trace &trace;
  std::string text;
  bool isSlow = false;
};

} // namespace

std::string Reporter::run() {
  text = describeCall(trace) + "\n";
  if (trace.isOnGpu)
    text += "On a GPU, this call makes the launches below. None of them was run.\n";
  else
    text += formatv("On {0} with {1} available, this call takes {2}.\n", trace.target,
                    counted(trace.threadLimit, "thread"), quantity(trace.seconds, "s"));
  if (trace.isReference)
    text += "It is reference code (-O0), which has no threads, vectors or tiles.\n";
  if (!trace.specialized.empty())
    text += "Its kernel is specialized for " + trace.specialized + ".\n";
  for (size_t number = 0; number < trace.statements.size(); ++number)
    reportStatement(number);
  if (!trace.verdicts.empty())
    heading("What the source's loops have become");
  for (const auto &[line, verdict] : trace.verdicts)
    add("line " + std::to_string(line.number), verdict);
  reportTemps();
  if (!isSlow && !trace.isOnGpu && !trace.isReference)
    heading("The call missed no fast path that Opsmith knows of.");
  if (isSlow && !trace.gradientOf.empty())
    heading("To change this gradient's formula, print it with 'opsmith gradient', and edit that.");
  return text;
}

void Reporter::reportStatement(size_t number) {
  const StatementNotes &statement = trace.statements[number];
  heading(statement.line);
  for (const std::string &remark : statement.remarks)
    add(remark);
  SmallVector<const Root *> shown;
  int64_t brief = 0;
  Lines choices;
  for (const Root &root : trace.roots) {
    if (root.statement != number || !root.ran())
      continue;
    choices.insert_range(root.choices);
    shown.push_back(&root);
  }
  if (shown.size() > 1 && !trace.isOnGpu) {
    brief = std::ssize(shown);
    erase_if(shown, [&](const Root *root) { return trace.shareOf(*root) < leastShareShown; });
    brief -= std::ssize(shown);
  }
  for (const std::string &choice : choices)
    add(choice);
  if (brief)
    add("left out", counted(brief, "loop nest") + ", with under " + percent(leastShareShown) +
                        " of the time" + (brief > 1 ? " each" : ""));
  for (const Root *root : shown) {
    if (shown.size() > 1)
      text += formatv(" {0} line {1}: {2}\n", root == shown.front() ? "first" : "then",
                      root->title.number, root->title.text);
    reportRoot(*root);
  }
  if (shown.empty() && !brief && statement.remarks.empty())
    add("skipped", none_of(trace.roots, [&](const Root &root) { return root.statement == number; })
                       ? "the compiler has merged it into another statement"
                       : "it has no work in this call");
}

void Reporter::reportRoot(const Root &root) {
  if (!trace.isOnGpu)
    add("time", percent(trace.shareOf(root)) + " of the call");
  if (root.isRoutine)
    return add("routine", "a C routine does the work");
  if (root.tiles)
    reportTiles(root, *root.tiles);
  reportOrder(root);
  for (const Launch &launch : root.launches)
    if (launch.count)
      add("launch",
          formatv("{0} of {1} threads{2}; {3}", counted(launch.blocks, "block"), launch.threads,
                  launch.count > 1
                      ? formatv(", in the largest of {0} launches, which the runtime may merge",
                                launch.count)
                            .str()
                      : "",
                  join(launch.features, "; ")));
  reportVectors(root);
  reportInnerLoops(root);
  if (!root.transposed.empty())
    add("tiles", "each tile of '" + join(root.transposed, "', '") + "' goes through a buffer");
  if (any_of(root.loops, [](const Loop &loop) { return loop.streams; }))
    add("stores", "the output outgrows the cache, and is written past it");
  reportWork(root);
  reportCauses(findCauses(trace, root));
}

static std::string describe(const Order &order, StringRef separator) {
  auto loops = map_range(order, [](const PlannedAxis &axis) -> std::string {
    return formatv("{0} ({1})", nameOf(axis.names), axis.extent);
  });
  return join(loops, separator);
}

/// The lengths that are reported for a root that ran several times are those of its largest run.
static std::string describeRuns(const Root &root) {
  int64_t runs = root.runs.getHits();
  return runs > 1 ? formatv(", in the largest of {0} runs", runs).str() : "";
}

void Reporter::reportOrder(const Root &root) {
  auto isSmall = [](const Loop &loop) { return loop.ran() && loop.role == NestRole::SmallCall; };
  bool isPlanned = root.orderTally.getHits() > 0;
  if (!isPlanned && !root.tiles && any_of(root.loops, isSmall))
    return add(
        "loops",
        "scalar and as written, since so few iterations take less time than choosing an order");
  if (isPlanned)
    add("loops", (root.order.empty() ? "one iteration" : describe(root.order, ", then ")) +
                     describeRuns(root));
  if (!trace.isOnGpu)
    add("threads", std::to_string(root.countThreads()) +
                       (root.runs.getThreads() > 1 ? ", which share the runs" : ""));
}

void Reporter::reportTiles(const Root &root, const Tiles &tiles) {
  constexpr StringLiteral groups[] = {"batch", "rows", "columns", "depth"};
  SmallVector<std::string> parts;
  for (auto [name, order] : zip(groups, tiles.groups))
    if (!order.empty())
      parts.push_back(name.str() + " " + describe(order, " by "));
  add("product", "a contraction of " + join(parts, ", ") + describeRuns(root));
  add("tiles", formatv("{0} by {1} by {2} deep, whose vectors run along the {3}",
                       counted(tiles.sizes[GROUP_ROWS], "row"),
                       counted(tiles.sizes[GROUP_COLUMNS], "column"), tiles.sizes[GROUP_DEPTH],
                       tiles.tiling == TILING_DOTS ? "depth" : "columns"));
}

namespace {

/// The iterations of one loop of the source, by the way in which they ran.
class Ways {
public:
  void add(const std::string &way, const Loop &loop) {
    int64_t scalar = loop.inShortRows.getTotal();
    iterations[way] += static_cast<double>(loop.iterations.getTotal() - scalar);
    iterations[formatv("scalar, in rows of fewer than {0}", loop.shortestVectorRow)] +=
        static_cast<double>(scalar);
  }
  bool empty() const { return iterations.empty(); }
  double getTotal() const { return sum_of(make_second_range(iterations), 0.0); }

  /// A way that few iterations took, such as the end of a row, is left out.
  std::string describe() const {
    SmallVector<std::pair<std::string, double>> ways;
    for (const auto &[way, count] : iterations)
      if (count >= getTotal() / 20)
        ways.emplace_back(way, count / getTotal());
    auto withShare = [&](const auto &way) {
      return way.first + (ways.size() > 1 ? " (" + percent(way.second) + ")" : "");
    };
    return join(map_range(ways, withShare), "; ");
  }

private:
  std::map<std::string, double> iterations;
};

} // namespace

/// Reports the vectors that lie along an axis of the root.
void Reporter::reportVectors(const Root &root) {
  Ways ways;
  for (const Loop &loop : root.loops) {
    if (!loop.ran() || loop.isInLockstep || loop.role == NestRole::Tile ||
        loop.role == NestRole::SmallCall || loop.role == NestRole::Totals)
      continue;
    std::string lanes = formatv("{0} lanes along {1}", loop.lanes, nameOfRow(root, loop));
    if (loop.isOutermost && loop.role == NestRole::Lockstep && !loop.isInnermost)
      ways.add(lanes + ", which go through the inner loops side by side", loop);
    else if (loop.isOutermost && (loop.isInnermost || loop.lanes > 1))
      ways.add(loop.lanes > 1 ? lanes : "none", loop);
    else if (loop.axes.empty() && loop.lanes > 1)
      ways.add(lanes + ", which has become the innermost loop", loop);
  }
  if (!ways.empty())
    add("vectors", ways.describe());
}

void Reporter::reportInnerLoops(const Root &root) {
  struct Inner {
    Ways ways;
    double entries = 0;
  };
  std::map<std::pair<unsigned, std::string>, Inner> inners;
  for (const Loop &loop : root.loops) {
    if (!loop.ran() || loop.isOutermost || loop.axes.empty() || loop.role == NestRole::SmallCall)
      continue;
    Inner &inner = inners[{loop.line.number, nameOf(loop.axes)}];
    inner.entries += static_cast<double>(loop.entries.getTotal());
    inner.ways.add(loop.isInLockstep  ? "in all lanes at once"
                   : loop.lanes > 1   ? formatv("vectors of {0} lanes", loop.lanes).str()
                   : loop.isInnermost ? "scalar"
                                      : "around other loops",
                   loop);
  }
  for (const auto &[place, inner] : inners)
    add("inner loop",
        formatv("{0} ({1:F0}) at line {2}: {3}", place.second,
                inner.ways.getTotal() / inner.entries, place.first, inner.ways.describe()));
}

void Reporter::reportWork(const Root &root) {
  SmallVector<std::string> parts;
  for (bool writes : {false, true})
    if (Traffic traffic = trace.countTraffic(root, writes); !traffic.empty())
      parts.push_back(formatv("{0} {1} ({2})", writes ? "writes" : "reads",
                              quantity(sum_of(make_second_range(traffic), 0.0), "B"),
                              join(make_first_range(traffic), ", ")));
  if (std::string operations = describe(root.countOperations()); !operations.empty())
    parts.push_back(operations);
  if (!parts.empty())
    add("work", join(parts, ", "));
}

void Reporter::reportTemps() {
  std::vector<Cause> causes = findCausesInMemory(trace);
  if (!trace.temps.empty() || !causes.empty())
    heading("Memory");
  for (const auto &[name, temp] : trace.temps)
    add("temp",
        formatv("'{0}' is stored, in {1}{2}", name, quantity(static_cast<double>(temp.bytes), "B"),
                temp.isPerThread ? " for each thread" : ""));
  reportCauses(causes);
}

void Reporter::reportCauses(ArrayRef<Cause> causes) {
  for (auto [number, cause] : enumerate(causes)) {
    add("slow", cause.why);
    if (number + 1 == causes.size() || causes[number + 1].advice != cause.advice)
      add("advice", cause.advice);
    isSlow = true;
  }
}

std::string report(const Trace &trace) { return Reporter(trace).run(); }

} // namespace opsmith::explaining
