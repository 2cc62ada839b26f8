// The opsmith dialect.
#ifndef OPSMITH_DIALECTS_SUPPORT_OPS_H
#define OPSMITH_DIALECTS_SUPPORT_OPS_H

#include "dialects/support/DTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace opsmith {

template <typename Op>
class SourceOp : public mlir::OpTrait::TraitBase<Op, SourceOp> {};

/// A value with a `NameLoc` prints under that name.
void nameByLocation(mlir::Value value, mlir::OpAsmSetValueNameFn setName);
void nameArgumentsByLocation(mlir::Region &region, mlir::OpAsmSetValueNameFn setName);
mlir::Location named(const llvm::Twine &name, mlir::Location location);

/// Checks that the type is a dtype in `allowed`, or a type variable that can be no other.
llvm::LogicalResult verifyDTypes(mlir::Operation *op, mlir::Type type, DTypeSet allowed);

/// The real or the complex type that goes with a dtype, a type variable, or one derived from it.
mlir::Type derive(mlir::Type type, bool isComplex);

/// A step, if it is known at compile time.
using KnownStep = std::optional<int64_t>;

} // namespace opsmith

#include "dialects/support/Dialect.h.inc"
#include "dialects/support/Enums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/support/Types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/support/Attributes.h.inc"
#define GET_OP_CLASSES
#include "dialects/support/Ops.h.inc"

namespace opsmith {

llvm::SmallVector<ExprAttr> exprsOf(mlir::Attribute array);
mlir::ArrayAttr arrayOf(mlir::MLIRContext *context, llvm::ArrayRef<ExprAttr> exprs);

/// Arithmetic on expressions. It drops zeros and ones, and folds constants that do not overflow.
ExprAttr operator+(ExprAttr lhs, ExprAttr rhs);
ExprAttr operator-(ExprAttr lhs, ExprAttr rhs);
ExprAttr operator*(ExprAttr lhs, ExprAttr rhs);

/// How many of a tensor's last dimensions one call of the routine sees. The others are its batch.
unsigned itemRank(ExternOp op, PassedAttr passed);

/// The size of a dimension of a signature: the product of its factors, or a pack's element count.
ExprAttr extentOf(ExprAttr dim);

/// The message of a `require`, taken apart for `refuse_if`. "a row has {n} items" has the text "a
/// row has {} items", and the name `n`.
struct MessageTemplate {
  std::string text;
  llvm::SmallVector<llvm::StringRef> names;
};
MessageTemplate parseMessage(llvm::StringRef message);
/// Doubles each `{`, so that `refuse_if` shows the text unchanged.
std::string escapeMessage(llvm::StringRef text);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_OPS_H
