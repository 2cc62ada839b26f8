// Derives a gradient in reverse mode, from a def to a def. So it has all that any op has: the
// checks, the optimizations, both targets, and a gradient of its own.
//
//   def @f(%x) -> (%y) {             def @f_grad(%x, %y_grad) -> (%x_grad) {
//     %y[%i] = sin(%x[%i])     =>      %x_grad[%i] = %y_grad[%i] * cos(%x[%i])
//
// The def starts as a copy of the op, whose results become temps. That is the *forward sweep*. The
// steps in Derivation.h add the reverse sweep, and then erase what the wanted gradients do not
// need.
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Request.h"
#include "compiler/gradients/Signature.h"
#include "dialects/source/Syntax.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace opsmith::gradients {

LogicalResult checkParameters(const Derivation &derivation, const Request &request) {
  DefOp def = derivation.def;
  for (ParameterAttr parameter : def.getParameters()) {
    if (parameter.is(ParameterKind::InOut))
      return def.emitError() << "cannot differentiate '" << request.subject << "': it writes "
                             << quoted(parameter)
                             << " in place, as 'inout'. Give it a result instead";
    if (parameter.isTensor() &&
        llvm::is_contained(request.inputs, parameter.getName().getValue()) &&
        def.findAbout(ParameterKind::Subscript, parameter.getArgument()))
      return derivation.refuse(def.getLoc(),
                               "reads " + quoted(parameter) + " through a 'subscript'");
    // The cotangent is an input of the same shape, and an input can have a pack from a `let` only
    // as its last pack.
    SmallVector<ExprAttr, 2> packs =
        parameter.isTensor() ? parameter.getPacks() : decltype(packs)();
    if (packs.size() > 1 && def.findPackLet(packs[0].getPosition()) &&
        parameter.is(ParameterKind::Result))
      return derivation.refuse(def.getLoc(), "has a pack that a 'let' defines before another, in " +
                                                 quoted(parameter));
  }
  return success();
}

/// Adds the cotangents as inputs and the gradients as results, and turns the op's own results into
/// temps. A list cannot become a temp, so it stays, and is returned.
static Values changeSignature(Derivation &derivation, const Request &request) {
  DefOp def = derivation.def;
  SmallVector<StringRef> results;
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.is(ParameterKind::Result))
      results.push_back(parameter.getName());
  Values lists;
  for (StringRef name : results) {
    Value cotangent = llvm::is_contained(request.outputs, name)
                          ? addTwin(def, findParameter(def, name), ParameterKind::Input)
                          : Value();
    Value result = argumentOf(def, name);
    result = lengthOf(result) ? lists.emplace_back(result) : makeTemp(def, result);
    if (cotangent)
      derivation.cotangents[result] = cotangent;
  }
  for (StringRef name : request.inputs)
    derivation.gradients[argumentOf(def, name)] =
        addTwin(def, findParameter(def, name), ParameterKind::Result);
  findActive(derivation);
  for (Value value : llvm::concat<Value>(llvm::to_vector(derivation.active),
                                         llvm::to_vector(derivation.gradients.values()),
                                         llvm::to_vector(derivation.cotangents.values())))
    narrowToInexact(def, elementTypeOf(value));
  return lists;
}

static LogicalResult sweep(Derivation &derivation, ArrayRef<Value> lists) {
  DefOp def = derivation.def;
  if (failed(isolateCalls(derivation)))
    return failure();
  findActive(derivation);
  if (failed(checkDerivable(derivation)) || failed(normalize(derivation)))
    return failure();
  nameFactors(derivation);
  addTapes(derivation);
  if (failed(reverse(derivation)))
    return failure();
  eraseDeadCode(def, lists);
  // The address of an erased temp may be taken by a new one.
  DenseSet<Value> live(llvm::from_range, derivation.gradients.values());
  def.walk([&](TempOp temp) { live.insert(temp); });
  llvm::set_intersect(derivation.adjoints, live);
  placeAccumulations(derivation);
  assignWhereFirst(derivation);
  eraseDeadCode(def, lists);
  return success();
}

FailureOr<DefOp> derive(DefOp forward, const Request &request, Inliner &inliner,
                        StringRef unbatched) {
  FailureOr<DefOp> def = inliner.copyWithCalls(forward);
  if (failed(def))
    return failure();
  def->walk([](PrintOp print) { print.erase(); });
  Derivation derivation{*def, inliner, request.subject};
  if (failed(checkParameters(derivation, request)))
    return failure();
  if (!unbatched.empty())
    dropBroadcastPack(*def, argumentOf(*def, unbatched));
  Values lists = changeSignature(derivation, request);
  if (failed(sweep(derivation, lists)))
    return failure();
  for (Value list : lists) {
    if (!list.use_empty())
      return derivation.refuse(list.getLoc(),
                               "reads a list of results whose items differ in shape");
    eraseResult(*def, list);
  }
  if (failed(tidyVariables(*def)))
    return derivation.refuse(def->getLoc(),
                             "computes in the dtype of a result that has no cotangent");
  if (failed(legalize(derivation)) || failed(inliner.expand(*def)) || failed(verify(*def)))
    return failure();
  return def;
}

} // namespace opsmith::gradients
