// The limit of `opsmith-unroll-loops` that the advice of `explain` depends on.
#ifndef OPSMITH_COMPILER_LOOPS_UNROLLING_H
#define OPSMITH_COMPILER_LOOPS_UNROLLING_H

#include <cstdint>

namespace opsmith {

/// A dense axis of this length fills a vector by itself, and so is not unrolled.
constexpr int64_t shortestDenseRow = 8;

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_UNROLLING_H
