#include "compiler/explain/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {

std::string quantity(double amount, StringRef unit) {
  constexpr StringLiteral prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
  constexpr size_t none = 3;
  size_t prefix = none;
  for (; amount >= 999.5 && prefix + 1 < std::size(prefixes); ++prefix)
    amount /= 1000;
  for (; amount > 0 && amount < 0.9995 && prefix > 0; --prefix)
    amount *= 1000;
  std::string text;
  raw_string_ostream(text) << format("%.3g ", amount) << prefixes[prefix] << unit;
  return text;
}

std::string percent(double share) { return formatv("{0:F0}%", 100 * share); }

std::string counted(int64_t count, StringRef noun) {
  return formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const Operations &operations) {
  // A float function such as `exp` has a few integer operations, which are not worth a mention.
  if (operations.integers > operations.getFlops())
    return quantity(operations.integers, "op") + " on integers" +
           (operations.getFlops() > 0 ? " and " + quantity(operations.getFlops(), "flop") : "");
  if (operations.getFlops() == 0)
    return "";
  std::string all = quantity(operations.getFlops(), "flop");
  if (operations.doubles == 0)
    return all;
  return all +
         (operations.singles == 0 ? "" : ", " + quantity(operations.doubles, "flop") + " of it") +
         " in f64";
}

std::string nameOf(ArrayRef<AxisName> axes) {
  return join(map_range(axes, [](const AxisName &name) { return name.axis; }), "*");
}

static std::string listOf(ArrayRef<int64_t> numbers) {
  return formatv("[{0}]", make_range(numbers.begin(), numbers.end()));
}

static bool isRowMajor(const Operand &operand) {
  int64_t count = 1;
  for (auto [size, stride] : reverse(zip(operand.shape, operand.strides)))
    if (size > 1 && stride != std::exchange(count, count * size))
      return false;
  return true;
}

std::string describeCall(const Trace &trace) {
  SmallVector<std::string> inputs, results;
  for (const Operand &operand : trace.operands) {
    std::string text = operand.name + ": ";
    if (operand.isList)
      text += counted(operand.items, "tensor") + (operand.items ? ", the first " : "");
    if (operand.items)
      text += shortNameOf(operand.dtype).str() + listOf(operand.shape) +
              (isRowMajor(operand) || !operand.bytes ? "" : " strides " + listOf(operand.strides));
    (operand.isResult ? results : inputs).push_back(text);
  }
  return trace.op + "(" + join(inputs, ", ") + ")" +
         (results.empty() ? "" : " -> (" + join(results, ", ") + ")");
}

std::string formatLine(StringRef topic, StringRef text) {
  constexpr size_t width = 100, indent = 14;
  std::string lines = formatv("  {0,-11}", topic.empty() ? "" : topic.str() + ":");
  size_t column = indent - 1;
  for (StringRef word : split(text, ' ')) {
    if (column >= indent && column + 1 + word.size() > width) {
      lines += "\n" + std::string(indent - 1, ' ');
      column = indent - 1;
    }
    lines += " " + word.str();
    column += 1 + word.size();
  }
  return lines + "\n";
}

} // namespace opsmith::explaining
