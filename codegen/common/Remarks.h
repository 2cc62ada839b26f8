// How a pass tells `opsmith explain` what it chose, and why. Remarks, tags and names are left only
// in a module that is being explained.
//
// A *remark* is a sentence about a statement. A *tag* is a fact in an op's location. An op that a
// pass builds or clones takes the location of the op that it comes from, so a tag follows the code
// down the pipeline, and `explain` reports it only for a call in which that code runs. Neither
// changes what a later pass decides.
#ifndef OPSMITH_CODEGEN_COMMON_REMARKS_H
#define OPSMITH_CODEGEN_COMMON_REMARKS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// A module that has this attribute is being explained.
constexpr llvm::StringLiteral explainsAttr = "opsmith.explains";
/// A module that has this attribute is compiled with `-g`.
constexpr llvm::StringLiteral debugsAttr = "opsmith.debugs";

bool isExplained(mlir::Operation *op);
/// Whether equal functions must stay apart, since each has source lines of its own to report.
bool keepsLines(mlir::ModuleOp module);

/// Says what the pass did to the op's statement, as in "fusion: 't' is not stored".
void remark(mlir::Operation *op, llvm::StringRef topic, const llvm::Twine &text);
/// Says which version the pass adds, and for which calls. Only an explanation without a call shows
/// this. To report that the version ran, give it a `Tag::Choice`.
void remarkOnVersion(mlir::Operation *op, llvm::StringRef topic, const llvm::Twine &text);

enum class Tag : uint8_t {
  Statement,   ///< The number of the source's statement that the op is part of.
  Root,        ///< The number of the outermost nest that the op is part of.
  Choice,      ///< On a version of a loop: "topic: text".
  Miss,        ///< On a loop or a scratch: why a fast path was declined, a newline, and advice.
  Tensor,      ///< On an access or a tile copy: the name of its tensor.
  Temp,        ///< On a probe: the name of the scratch whose bytes it reports, and whether
               ///< each thread has one.
  WhyScalar,   ///< On a nest that has no vector code: as for `Miss`.
  WhySerial,   ///< On a walk that threads do not share: the reason.
  Variants,    ///< On the nest that runs when no variant matches: those variants.
  Contraction, ///< On the call that cuts a contraction into tiles: the type of its sums.
  Group,       ///< On a plan of a contraction: which group of axes it orders.
  Inner,       ///< On a nest that is inside another, and on its plan: a number for the two.
  ShortRows,   ///< On a nest with lanes: the site of a probe for the rows that stay scalar.
};

/// Returns the location with a tag added. The op is any op of the module.
mlir::Location withTag(mlir::Operation *op, mlir::Location location, Tag kind,
                       mlir::Attribute value);
void tag(mlir::Operation *op, Tag kind, mlir::Attribute value);
void tag(mlir::Operation *op, Tag kind, const llvm::Twine &text);
/// Tags every op that the builder creates from here on.
void tag(IndexBuilder &builder, Tag kind, const llvm::Twine &text);
/// The values of all such tags, the latest first.
llvm::SmallVector<mlir::Attribute> tagsOf(mlir::Location location, Tag kind);

/// The latest such tag, or null.
template <typename Value = mlir::StringAttr>
Value findTag(mlir::Location location, Tag kind) {
  llvm::SmallVector<mlir::Attribute> all = tagsOf(location, kind);
  return all.empty() ? Value() : llvm::cast<Value>(all.front());
}

/// An axis as its author wrote it. In `%j < %n`, the `size` is "n". It is empty if the range is
/// anything but one size of the op.
struct AxisName {
  std::string axis, size;
};
/// Names the axes of a nest or of a plan. The names are an attribute and no tag, since a nest that
/// is built from this one has other axes.
void nameAxes(mlir::Operation *op, llvm::ArrayRef<AxisName> names);
llvm::SmallVector<AxisName> axisNamesOf(mlir::Operation *op);

/// Emits a call that tells `explain` that the code got here, with a count and optional words. The
/// site is 0 until `explain` puts the address of its listener there.
RuntimeOp emitProbe(IndexBuilder &builder, mlir::Value count, mlir::Value words = {},
                    int64_t site = 0);
bool isProbe(mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_REMARKS_H
