// The steps that turn a copy of an op's def into the def of its gradient. Gradients.cpp runs them
// in the order in which they stand here.
//
// A value or a tensor is *active* if it depends on an input whose gradient is wanted, and a result
// that has a cotangent depends on it. Its *adjoint* is the gradient of the caller's loss by it.
#ifndef OPSMITH_COMPILER_GRADIENTS_DERIVATION_H
#define OPSMITH_COMPILER_GRADIENTS_DERIVATION_H

#include "compiler/frontend/Inline.h"
#include "compiler/rewriting/Effects.h"
#include "compiler/rewriting/SourceBuilder.h"

namespace opsmith::gradients {

using namespace rewriting;

/// Where the forward sweep keeps a value for the reverse one. Its indices are in the axes around
/// that value. If the value cannot be kept, there is no tensor, and `obstacle` says why.
struct Tape {
  mlir::Operation *home; ///< The def or the scope in whose body it is declared.
  Element element;
  llvm::StringRef obstacle = {};
};

struct Derivation {
  DefOp def;
  Inliner &inliner;
  /// The op whose gradient the user asked for. This def may be of one that it calls.
  llvm::StringRef subject;
  /// For each wanted input, the result that gets its gradient.
  llvm::MapVector<mlir::Value, mlir::Value> gradients = {};
  /// For each of the op's results that has one, the input that holds its cotangent.
  llvm::MapVector<mlir::Value, mlir::Value> cotangents = {};

  llvm::DenseSet<mlir::Value> active = llvm::DenseSet<mlir::Value>();
  llvm::MapVector<mlir::Value, Tape> tapes = {};
  /// The tensors that hold adjoints.
  llvm::DenseSet<mlir::Value> adjoints = llvm::DenseSet<mlir::Value>();

  bool isActive(mlir::Value value) const { return active.contains(value); }
  /// Whether the op, or one in it, computes an active value or writes an active tensor.
  bool isActive(mlir::Operation *op) const;
  /// Reports that the op has no gradient, because "it ..." `reason`.
  mlir::LogicalResult refuse(mlir::Location where, const llvm::Twine &reason) const;
};

/// Marks a `for` of the reverse sweep that runs over the terms of a reduction or a scatter. A stash
/// over its axes could be far larger than any of the op's tensors.
constexpr llvm::StringLiteral overTermsAttr = "opsmith.terms";
/// Marks a `max` or a `min` that cancels out of the op's results, as the peak of a softmax does.
constexpr llvm::StringLiteral cancelsAttr = "opsmith.cancels";
/// On a placeholder for a value that has no tape: the tape's obstacle.
constexpr llvm::StringLiteral obstacleAttr = "opsmith.obstacle";

// Activity.cpp
/// Computes `derivation.active` anew. Run it after any step that adds values.
void findActive(Derivation &derivation);
/// Refuses the active ops that have no derivative.
mlir::LogicalResult checkDerivable(Derivation &derivation);

// Calls.cpp
/// Inlines the calls that are not active. Each other one gets plain temps as its arguments.
mlir::LogicalResult isolateCalls(Derivation &derivation);
/// Emits the call of the callee's gradient, and returns each active argument with a temp that
/// holds its share. `primal` maps each value to its copy in the reverse sweep.
using Shares = llvm::SmallVector<std::pair<mlir::Value, mlir::Value>>;
mlir::FailureOr<Shares> callGradient(Derivation &derivation, SourceBuilder &builder, CallOp call,
                                     const mlir::IRMapping &primal,
                                     llvm::function_ref<mlir::Value(mlir::Value)> adjointOf);

// Normalize.cpp, Packs.cpp, Lists.cpp, Shifts.cpp and Factors.cpp
/// Rewrites the active ops into the forms that `reverse` knows. It starts by calling
/// `markCancelledShifts` and `stageAccesses`.
mlir::LogicalResult normalize(Derivation &derivation);
/// Copies lists, and packs that are read at computed indices, to temps.
void stageAccesses(Derivation &derivation);
void stageLists(Derivation &derivation);
/// For a map that reads a pack at an index which it computes: emits the map that reads the other
/// way, from `adjoint` into `share`.
void emitInverseMap(SourceBuilder &builder, MapOp map, mlir::Value adjoint, mlir::Value share);
void markCancelledShifts(DefOp def);
/// Moves the computed factors of contractions, and costly terms, into temps.
void nameFactors(Derivation &derivation);

// Tapes.cpp and Reverse.cpp
void addTapes(Derivation &derivation);
mlir::LogicalResult reverse(Derivation &derivation);

// DeadCode.cpp
/// Erases all that the def's results do not need, but for those in `ignored`.
void eraseDeadCode(DefOp def, llvm::ArrayRef<mlir::Value> ignored = {});

// Hoist.cpp, Invert.cpp and Merge.cpp
/// Moves each accumulation out of the scopes that share its target, and then inverts and merges
/// them.
void placeAccumulations(Derivation &derivation);
/// Rewrites an accumulation as a `for` over its target, or orders its axes for speed.
void invert(ScatterOp scatter);
/// The same for an accumulation inside a `for` whose iterations share its target. It sums its
/// values first where it can, but the addition to the target stays a scatter.
void sumBeforeAdding(ScatterOp scatter);
/// Merges the statements and the reductions of a block, and the equal values in it.
void mergeIn(mlir::Block &block, const Derivation &derivation);

// Assign.cpp and Legalize.cpp
void assignWhereFirst(Derivation &derivation);
mlir::LogicalResult legalize(Derivation &derivation);

} // namespace opsmith::gradients

#endif // OPSMITH_COMPILER_GRADIENTS_DERIVATION_H
