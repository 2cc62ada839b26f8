#include "codegen/cpu/vector/RowEnds.h"
#include "codegen/common/Folds.h"
#include "codegen/cpu/vector/Dependences.h"
#include "codegen/cpu/vector/LaneAnalysis.h"

namespace opsmith {

RowEnd chooseRowEnd(NestOp nest, const CpuTarget &target) {
  // What a reduction's row writes is soon read back, and that load would wait for a masked store.
  if (takeOf(nest))
    return target.hasMasks && nest.getBody()->getOps<WriteOp>().empty() ? RowEnd::Masked
                                                                        : RowEnd::Overlapped;
  if (target.hasMasks && !LaneAnalysis(nest).updatesDensely())
    return RowEnd::Masked;
  return readsAfterWriting(nest) ? RowEnd::Scalar : RowEnd::Overlapped;
}

// A narrower vector beats scalars from a quarter of the full width, if that is at least 4 lanes. A
// reduction also has to combine the lanes, and so it needs twice as many.
int64_t shortestVectorRow(NestOp nest, const CpuTarget &target) {
  auto lanes = static_cast<int64_t>(*nest.getLanes());
  int64_t quarter = std::max<int64_t>(4, lanes / 4);
  RowEnd end = chooseRowEnd(nest, target);
  if (takeOf(nest))
    return end == RowEnd::Masked ? std::min(lanes, 2 * quarter) : lanes;
  if (end == RowEnd::Masked)
    return 1;
  return end == RowEnd::Overlapped ? std::min(lanes, quarter) : lanes;
}

} // namespace opsmith
