// The subscripts of an access, taken apart so that each is one index with one extent.
//
// `%x[%b, (%c, %k)]` on a tensor `T[*%batch, (%n, %m)]` has three: `%b` into the pack, `%c` into
// `%n` with a scale of `%m`, and `%k` into `%m`.
#ifndef OPSMITH_DIALECTS_ANALYSIS_SUBSCRIPTS_H
#define OPSMITH_DIALECTS_ANALYSIS_SUBSCRIPTS_H

#include "dialects/support/Expr.h"

namespace opsmith {

struct Subscript {
  enum Role : uint8_t {
    Plain,
    Item,        ///< The item of a list.
    SumItem,     ///< In `(%item, %j)` into a dimension `sum(%size)`, the first index,
    SumPart,     ///< and the second.
    PackOthers,  ///< In `(%others, %i)` into a pack, the first index,
    PackLongest, ///< and the second.
  };
  Expr index;
  Expr extent;  ///< A plain `Pack` for a pack.
  unsigned dim; ///< Its number among the tensor's packs, or among its other dimensions.
  Expr scale;   ///< The product of the dimension's later factors.
  Role role = Plain;

  bool countsItems() const { return role == Item || role == SumItem; }
  /// Whether the index is just an axis that runs over the whole extent.
  bool spans() const;
  /// Whether both index the same dimension or factor, so that their indices can be compared.
  bool isAlike(const Subscript &other) const {
    return dim == other.dim && extent == other.extent && scale == other.scale;
  }
  bool operator==(const Subscript &) const = default;
};

using Subscripts = llvm::SmallVector<Subscript, 4>;

/// The factors of a dimension. Those of a `sum` are the number of items and the size of each.
Exprs factorsOf(DefOp def, const Expr &dim);
/// `length` is that of a list, or null.
Subscripts subscriptsOf(DefOp def, const Expr &length, llvm::ArrayRef<Expr> dims,
                        llvm::ArrayRef<Expr> indices);
Subscripts subscriptsOf(DefOp def, ParameterAttr tensor, llvm::ArrayRef<Expr> indices);
/// The reverse: the indices as an op stores them.
Exprs indicesOf(llvm::ArrayRef<Subscript> subscripts);

/// The indices at which a map writes one of its outputs.
Exprs indicesOfOutput(MapOp map, unsigned output);

/// Whether `access` stays in the slice that `write` picks by the given axes. For the axis `%i` and
/// the write `%t[%i, %j]`, `%t[%i, 0]` does, and `%t[%i - 1, %j]` does not. An axis that is no
/// subscript of `write` is ignored.
bool keepsToSlice(llvm::ArrayRef<Subscript> access, llvm::ArrayRef<Subscript> write,
                  mlir::ValueRange axes);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_SUBSCRIPTS_H
