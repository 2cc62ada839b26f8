// The lanes of a lockstep nest, and the values that they hold.
//
// A *group* is up to `lanes` neighbouring iterations, which run together. Its vectors are made of
// *segments*, each as wide as one register. If the group has fewer iterations than lanes, its last
// segments move back and repeat some of them. With segments of 4, a group of 6 is:
//
//   lane        0 1 2 3 | 4 5 6 7
//   iteration   0 1 2 3 | 2 3 4 5
//
// Two lanes of one iteration read the same values and then write the same values. So the end of a
// row needs no masks and no second copy of the body, even if the nest updates a tensor in place.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LANES_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LANES_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// A value in all lanes: `scalar + iteration * step + rest[lane]`. A part that is null is 0. Only
/// an index has a `step`, or more than one part.
struct LaneValue {
  mlir::Value scalar = {}, step = {}, rest = {};
  bool isUniform() const { return !step && !rest; }
};

/// A condition, as the conjunction of one that all lanes share and one for each lane. A part that
/// is null is true.
struct LaneMask {
  mlir::Value shared = {}, own = {};
};

class LaneGroup {
public:
  /// `count` is the number of iterations, which fill at least one segment.
  LaneGroup(IndexBuilder &builder, int64_t lanes, int64_t segmentLanes, Index count);

  mlir::VectorType widen(mlir::Type type) const { return mlir::VectorType::get(lanes, type); }
  Index splat(mlir::Value scalar) const;
  /// The vector 0, 1, 2 and so on.
  Index laneNumbers(mlir::Type type) const;
  /// The iteration that each lane runs, counted from the group's first.
  Index iterations(mlir::Type type) const { return b(ids).to(widen(type)); }
  mlir::Value vectorOf(const LaneValue &value) const;
  /// Whether the vector of conditions has one that is true.
  Index any(mlir::Value conditions) const;
  /// The lanes of one segment, and the reverse for all of them.
  mlir::Value segmentOf(mlir::Value vector, size_t segment) const;
  mlir::Value join(llvm::ArrayRef<mlir::Value> segments) const;

  IndexBuilder &b;
  int64_t lanes, segmentLanes;
  Values segmentStarts; ///< The first iteration of each.

private:
  mlir::Value ids;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LANES_H
