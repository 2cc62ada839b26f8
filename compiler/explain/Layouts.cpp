#include "compiler/explain/Layouts.h"
#include "compiler/explain/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {

/// A row of this many elements fills several vectors.
constexpr int64_t longRow = 64;

/// The dimension whose stride first skips over memory, counting from the innermost in memory.
static std::optional<size_t> findGap(const Operand &operand) {
  auto dims = filter_to_vector(seq(operand.shape.size()), [&](size_t dim) {
    return operand.shape[dim] > 1 && operand.strides[dim] != 0;
  });
  auto strideOf = [&](size_t dim) { return std::abs(operand.strides[dim]); };
  sort(dims, [&](size_t a, size_t b) { return strideOf(a) < strideOf(b); });
  int64_t dense = 1;
  for (size_t dim : dims) {
    if (dense < longRow && strideOf(dim) > dense)
      return dim;
    dense = std::min(dense, longRow) * std::min(operand.shape[dim], longRow);
  }
  return std::nullopt;
}

bool hasGaps(const Operand &operand) { return findGap(operand).has_value(); }

static std::string adviseCopy(StringRef names) {
  return formatv(
      "pass {0} contiguous, as np.ascontiguousarray or PyTorch's contiguous() makes it. A "
      "copy pays only if it is small, or serves several calls",
      names);
}

Cause describeGaps(const Operand &operand) {
  size_t dim = findGap(operand).value_or(0);
  return {formatv("'{0}' has gaps: its dimension {1} has stride {2}", operand.name, dim,
                  operand.strides[dim]),
          adviseCopy("'" + operand.name + "'")};
}

namespace {

/// The dimension that a cursor walks along, and the one that is innermost in memory.
struct Dimensions {
  std::optional<size_t> walked, dense;
};

} // namespace

static Dimensions findDimensions(const Operand &operand, int64_t step) {
  Dimensions found;
  for (auto [dim, size, stride] : enumerate(operand.shape, operand.strides)) {
    if (size < 2 || stride == 0)
      continue;
    if (stride == 1)
      found.dense = dim;
    if (step % stride == 0 &&
        (!found.walked || std::abs(stride) > std::abs(operand.strides[*found.walked])))
      found.walked = dim;
  }
  return found;
}

/// In the advice, `{0}` stands for the names of the tensors.
static Cause describeStep(const Trace &trace, StringRef axis, const Loop::Cursor &cursor) {
  const Operand *operand = trace.findOperand(cursor.tensor);
  // A cursor over records is as wide as a record.
  int64_t step =
      cursor.step / (operand ? dtype_info[operand->dtype].dlpack.bits / 8 : cursor.width);
  std::string moves = formatv("each step along {0} moves {1} in '{2}'", axis,
                              counted(step, "element"), cursor.tensor);
  if (step == 0)
    return {formatv("'{0}' has stride 0 along {1}", cursor.tensor, axis),
            "pass {0} without the repeated dimension, and declare that in the signature; or pass a "
            "contiguous copy"};
  if (!operand)
    return {moves, "order the dimensions of {0} so that " + axis.str() + " runs along the last"};
  auto [walked, dense] = findDimensions(*operand, step);
  if (!walked || walked == dense)
    return {moves + ", through its subscript",
            "store {0} so that the elements which " + axis.str() + " visits are neighbours"};
  moves += formatv(", whose dimension {0} has stride {1}", *walked, operand->strides[*walked]);
  if (hasGaps(*operand) || !dense || *walked + 1 == operand->shape.size())
    return {moves, adviseCopy("{0}")};
  return {moves,
          formatv("store {{0} with dimension {0} innermost in memory, in place of dimension {1}",
                  *walked, *dense)};
}

std::vector<Cause> describeSteps(const Trace &trace, StringRef axis,
                                 ArrayRef<const Loop::Cursor *> cursors) {
  struct Change {
    std::string why;
    Lines names;
    bool hasResult = false;
  };
  MapVector<std::string, Change, std::map<std::string, unsigned>> changes;
  for (const Loop::Cursor *cursor : cursors) {
    Cause cause = describeStep(trace, axis, *cursor);
    Change &change = changes.try_emplace(cause.advice, Change{cause.why, {}}).first->second;
    change.names.insert("'" + cursor->tensor + "'");
    const Operand *operand = trace.findOperand(cursor->tensor);
    change.hasResult |= operand && operand->isResult;
  }
  std::vector<Cause> causes;
  for (const auto &[advice, change] : changes) {
    std::string others = join(drop_begin(change.names), ", ");
    std::string all = others.empty() ? change.names.front() : "all of " + join(change.names, ", ");
    causes.push_back(
        {change.why + (others.empty() ? "" : ", and likewise in " + others),
         join(split(advice, "{0}"), all) +
             (change.hasResult ? ". To choose a result's layout, pass it as out=" : "")});
  }
  return causes;
}

} // namespace opsmith::explaining
