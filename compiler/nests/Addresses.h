// Turns views into pointers and strides, and subscripts into byte offsets.
#ifndef OPSMITH_COMPILER_NESTS_ADDRESSES_H
#define OPSMITH_COMPILER_NESTS_ADDRESSES_H

#include "compiler/loops/Records.h"
#include "compiler/nests/Cursors.h"

namespace opsmith {

/// Where a view is. All distances are in bytes.
struct Memory {
  /// For a tabled view, this is no address but the bitwise or of all the table's pointers. For
  /// scratch inside a root, it is null, since it depends on the thread that runs the iteration.
  mlir::Value base;
  mlir::Value start;
  Values strides, packStrides; ///< The latter are pointers to a stride for each dimension.
};

/// Emits code that must come after `prepare`. A scratch must have been placed.
Memory findMemory(IndexBuilder &builder, View view, const FrameLayout &layout);

/// The window of a subscript `%p + %window` into a pack, or null.
WindowOp windowOf(const Subscript &subscript);

/// The records of an `interleaved` view. Any other has none.
RecordShape recordOf(View view);

/// Where an access goes in one iteration.
struct Element {
  mlir::Type type;
  mlir::Value base, offset;
  mlir::Value mask; ///< Null if the element is always there.
};

class Addresses {
public:
  Addresses(Cursors &cursors, const FrameLayout &layout) : cursors(cursors), layout(layout) {}

  /// Emits the access's cursor, unless it has one.
  void addCursor(ViewAccess access);
  /// `mask` is that of the access, or null. In an `interleaved` view, this locates the whole
  /// record.
  Element locate(ViewAccess access, mlir::Value mask);

private:
  struct Address {
    Offset offset;
    mlir::Value cursor;
  };

  const Memory &memoryOf(View view);
  mlir::Value emitScratchEnd(View view);
  void addPack(Offset &offset, const Subscript &subscript, mlir::Value strides);
  void addWindow(Offset &offset, const Subscript &subscript, mlir::Value strides);
  CursorAttr describe(ViewAccess access, mlir::Value lastAxis);
  ItemOp lookUp(ViewAccess access);

  Cursors &cursors;
  const FrameLayout &layout;
  mlir::Value iterationScratch;
  llvm::DenseMap<mlir::Value, Memory> memories;
  llvm::DenseMap<mlir::Operation *, std::optional<Address>> addresses;
  /// The cursor over a table's entries, for each loop that needs one.
  llvm::DenseMap<std::pair<mlir::Operation *, mlir::Value>, mlir::Value> entries;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_NESTS_ADDRESSES_H
