// Limits on sources, which bound a compile's time and memory. docs/reference/promises.md states
// them. Those of the runtime's tables are in runtime/generated.h.
#ifndef OPSMITH_DIALECTS_SOURCE_LIMITS_H
#define OPSMITH_DIALECTS_SOURCE_LIMITS_H

#include "dialects/support/Ops.h"

namespace opsmith {

constexpr size_t mostSourceMegabytes = 4;
/// Parsers and printers recurse, and a host's thread may have a small stack.
constexpr size_t mostOpenBrackets = 128, mostNestedCalls = 64;
/// How deeply formulas, blocks and calls of functions may nest.
constexpr size_t mostNesting = 256;
/// Reading a formula takes a step for each of its operands and operators, and so a few for each op.
constexpr size_t stepsPerLine = 3;
/// The race check compares each store with the other accesses to its tensor, in quadratic time. A
/// constant table is filled by one store for each entry.
constexpr size_t mostStores = 1024, mostTableEntries = mostStores;
/// Temps in one def. A derived gradient needs several for each temp of its op.
constexpr size_t mostTemps = 255;
constexpr size_t mostDefs = 4096, mostOverloads = 64;
/// Lines are counted after inlining. A chain of ops that each call the next twice would otherwise
/// fill the memory.
constexpr size_t mostLinesOfDef = 100'000, mostLinesOfSource = 1'000'000;
/// A call has a word on its stack for each size.
constexpr size_t mostSizes = 2048, mostClauses = 2048;
/// Ranges nested in one statement. Each becomes a loop, and LLVM's time grows with about the cube
/// of their depth.
constexpr size_t mostNestedRanges = 16;
/// Axes of one statement or loop. The planner keeps one bit for each axis.
constexpr size_t mostAxes = 63;
constexpr size_t mostDTypeCombinations = 4096;

mlir::LogicalResult verifySizeLimits(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_LIMITS_H
