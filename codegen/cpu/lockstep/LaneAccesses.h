// The reads and writes of a lockstep nest.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LANEACCESSES_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LANEACCESSES_H

#include "codegen/cpu/lockstep/Lanes.h"

namespace opsmith {

/// An access by all the lanes of a group.
struct LaneAccess {
  mlir::Value base;
  LaneValue offset;
  LaneMask mask;
  mlir::Type partType;
  int64_t parts;
  /// Whether each iteration has this memory to itself: its scratch, or a value that it carries.
  bool isPrivate;
  /// Whether it runs so seldom that short code matters more than fast code.
  bool isCold;
  /// If not null, a dense read prefetches what lies this many bytes further on.
  mlir::Value ahead;
};

/// Returns a vector for each part. The lanes that are masked off are zero.
Values readLanes(const LaneGroup &group, const LaneAccess &access);
void writeLanes(const LaneGroup &group, const LaneAccess &access, mlir::ValueRange parts);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LANEACCESSES_H
