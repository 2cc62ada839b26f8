// The instructions of the tensor cores, and the dtypes that they take.
//
// One `mma.sync` has a warp multiply 16 rows by 8 columns, over a depth of 32 bytes. Each thread
// holds a *fragment* of each matrix in its registers. With g = lane / 4 and t = lane % 4, its four
// sums are at columns 2t and 2t + 1, first of row g and then of row g + 8.
#ifndef OPSMITH_CODEGEN_GPU_TILES_TENSORCORES_H
#define OPSMITH_CODEGEN_GPU_TILES_TENSORCORES_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// A block of four warps runs each kernel that uses them.
constexpr int64_t tensorThreads = 128;
/// A *panel* is 16 rows or columns of a factor, by 32 bytes of depth. It fills four registers.
constexpr int64_t panelSide = 16, panelBytes = 32;
/// A thread's share of the sums of two panels.
constexpr int64_t panelSums = 8;

/// How factors are kept in shared memory, and multiplied.
struct TileFormat {
  mlir::Type element; ///< TF32 is held in an i32.
  mlir::Type sum;
  /// The end of the name of NVVM's intrinsic. It is empty for ordinary multiply-adds.
  llvm::StringRef instruction = {};

  int64_t width() const { return byteWidth(element); }
};

/// The format in which tensor cores multiply those factors, if they can. `half` is the dtype of the
/// source's sum if that is f16 or bf16, and else null.
///
/// Factors that are loaded as f16, bf16 or bytes are multiplied exactly. One that is computed, as
/// in `silu(x) * w`, has more digits than those. If the sum is a half, it is rounded to that half's
/// digits. If the sum is an f32, tensor cores are not used.
std::optional<TileFormat> findTensorFormat(mlir::ValueRange factors, mlir::Type half);

/// Converts a factor to an element of the format.
mlir::Value encode(IndexBuilder &builder, const TileFormat &format, mlir::Value factor);
/// The read whose bytes are already that element, or null.
ReadOp findEncodedRead(const TileFormat &format, mlir::Value factor);

/// Emits `ldmatrix.x4`. Each thread passes the offset of 16 bytes in the shared buffer.
Values loadMatrices(IndexBuilder &builder, mlir::Value buffer, mlir::Value offset, bool transposes);
/// Rounds the sums of two panels to a format of halves, as a panel of a left factor.
Values packPanel(IndexBuilder &builder, const TileFormat &format, llvm::ArrayRef<mlir::Value> sums);
/// Adds the product of two panels to their `panelSums` sums.
void multiplyPanels(IndexBuilder &builder, const TileFormat &format, mlir::ValueRange left,
                    mlir::ValueRange right, llvm::MutableArrayRef<mlir::Value> sums);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_TENSORCORES_H
