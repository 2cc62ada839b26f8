// Passes a block's sums through shared memory, from the registers of `mma.sync` to any thread.
#ifndef OPSMITH_CODEGEN_GPU_TILES_SHAREDSUMS_H
#define OPSMITH_CODEGEN_GPU_TILES_SHAREDSUMS_H

#include "codegen/gpu/tiles/TileSpace.h"

namespace opsmith {

/// A tile of sums in shared memory, row by row. Each row ends in 8 spare places, which put the rows
/// that a warp stores together in different banks.
class SharedSums {
public:
  SharedSums(TileSpace &space, mlir::Value buffer, mlir::Type type, int64_t columns)
      : space(space), b(space.b), buffer(buffer), type(type), pitch(pitchOf(type, columns)) {}
  static int64_t pitchOf(mlir::Type type, int64_t columns) {
    return (columns + 8) * byteWidth(type);
  }

  /// Stores a warp's sums of 16 rows, which are the fragments of panels that lie side by side.
  void store(Index top, Index left, llvm::ArrayRef<mlir::Value> sums);
  void storeOne(Index row, Index column, mlir::Value sum);
  mlir::Value load(Index row, Index column);

private:
  Index placeOf(Index row, Index column) const;

  TileSpace &space;
  IndexBuilder &b;
  mlir::Value buffer;
  mlir::Type type;
  int64_t pitch;
};

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_SHAREDSUMS_H
