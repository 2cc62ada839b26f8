// Cuts a long reduction that has few results into pieces, so that threads have something to share.
#ifndef OPSMITH_CODEGEN_COMMON_REDUCTIONSPLITTER_H
#define OPSMITH_CODEGEN_COMMON_REDUCTIONSPLITTER_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// How a target wants its reductions split.
struct SplitPolicy {
  /// A call with more results than this has enough parallelism, and is not split.
  int64_t mostResults;
  int64_t mostPieces;
  /// A bound on pieces times results, and so on the scratch memory.
  int64_t mostPartials;
  /// The fewest terms in a piece, over all results.
  int64_t leastTerms;
  /// The least length of a piece along the axis that is cut. The remainder, which runs after the
  /// pieces, is then at most 1 / `shortestPiece` of the whole.
  int64_t shortestPiece;
  /// If not null, it emits a number of pieces that is at most `pieces`, to use instead.
  Index (*limitPieces)(IndexBuilder &builder, NestOp outer, NestOp inner, Index pieces) = nullptr;
};

/// Gives an outermost nest around one reduction a split form, for the calls that the policy admits.
/// Returns the new nest that combines the pieces' results, or null if the nest is of another kind.
NestOp splitReduction(NestOp nest, const SplitPolicy &policy);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_REDUCTIONSPLITTER_H
