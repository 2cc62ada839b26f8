// Numbers and lists, as the reports write them.
#ifndef OPSMITH_COMPILER_EXPLAIN_WORDS_H
#define OPSMITH_COMPILER_EXPLAIN_WORDS_H

#include "compiler/explain/Trace.h"

namespace opsmith::explaining {

/// Three digits and a decimal prefix: "48.1 MB" for 48123456 and "B", or "310 us".
std::string quantity(double amount, llvm::StringRef unit);
/// "37%"
std::string percent(double share);
/// "1 thread", "2 threads"
std::string counted(int64_t count, llvm::StringRef noun);
/// "2.1 Mflop", "300 kflop, of which 100 kflop in f64", "65 k integer operations", or "".
std::string describe(const Operations &operations);
/// "i", or "b*i" for axes that run as one loop.
std::string nameOf(llvm::ArrayRef<AxisName> axes);
/// "blur(x: f32[20, 30] strides [1, 20]) -> (out: f32[20, 30])"
std::string describeCall(const Trace &trace);
/// "  topic:   text", with long lines broken, and the later ones indented to match.
std::string formatLine(llvm::StringRef topic, llvm::StringRef text);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_WORDS_H
