// Finds and checks *written* gradients: the defs that an author marks `gradient of @f`. Such a def
// is used in place of a derived one. Its parameters are matched with those of `@f` by their names.
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Gradients.h"
#include "compiler/gradients/Request.h"
#include "compiler/gradients/Signature.h"
#include "dialects/source/Syntax.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace opsmith::gradients {

FailureOr<Inliner::Defs> findWritten(DefOp forward, const Request &request, Inliner &inliner) {
  SmallVector<Inliner::Defs, 1> all = inliner.findWrittenGradients(forward);
  StringRef lacking;
  for (const Inliner::Defs &written : all) {
    auto isCovered = [&](StringRef name) {
      lacking = name;
      return llvm::any_of(DefOp(written.front()).getParameters(), [&](ParameterAttr own) {
        ParameterAttr same = findParameter(forward, own.getName());
        return (!same || same.is(ParameterKind::Result)) &&
               findSuffixed(forward, own.getName(), gradientSuffix) == findParameter(forward, name);
      });
    };
    if (llvm::all_of(request.inputs, isCovered) && llvm::all_of(request.outputs, isCovered))
      return written;
  }
  if (all.empty())
    return Inliner::Defs();
  return emitError(request.location)
         << "cannot differentiate '" << request.subject << "': the written gradient of '"
         << forward.getDefName() << "' has no '%" << lacking << gradientSuffix << "'";
}

FailureOr<DefOp> trimWritten(DefOp written, DefOp forward, const Request &request,
                             Inliner &inliner) {
  FailureOr<DefOp> def = inliner.copyWithCalls(written);
  if (failed(def))
    return failure();
  for (ParameterAttr own : def->getParameters())
    if (own.is(ParameterKind::Result) && !own.getLength() &&
        !llvm::is_contained(
            request.inputs,
            findSuffixed(forward, own.getName(), gradientSuffix).getName().getValue()))
      makeTemp(*def, argumentOf(*def, own.getName()));
  eraseDeadCode(*def);
  if (failed(inliner.expand(*def)) || failed(verify(*def)))
    return failure();
  return def;
}

} // namespace opsmith::gradients

namespace opsmith {

using namespace gradients;

LogicalResult verifyWrittenGradient(DefOp def) {
  StringRef name = def.getGradientOf().value_or("");
  auto others = def->getBlock()->getOps<DefOp>();
  auto found = llvm::find_if(others, [&](DefOp other) { return other.getDefName() == name; });
  if (found == others.end() || name == def.getDefName())
    return def.emitError()
           << "a written gradient must be in the file of its op, and this has no other op '" << name
           << "'";
  if (def.getOverloads().front().getGradientOf() != name)
    return def.emitError() << "the overloads of '" << def.getDefName()
                           << "' must be the gradient of one op";
  DefOp forward = *found;
  auto isResult = [](ParameterAttr parameter) {
    return parameter && parameter.is(ParameterKind::Result);
  };
  for (ParameterAttr own : def.getParameters()) {
    ParameterAttr same = findParameter(forward, own.getName()),
                  twin = findSuffixed(forward, own.getName(), gradientSuffix);
    if (isResult(own) && (!twin || isResult(twin)))
      return def.emitError() << quoted(own) << " must be named after a parameter of '" << name
                             << "', as %x_grad is after %x";
    if (!isResult(own) &&
        (own.isWritten() || !((same && same.getKind() == own.getKind()) || isResult(twin) ||
                              isResult(findSuffixed(forward, own.getName(), valueSuffix)))))
      return def.emitError() << quoted(own) << " must be an input of '" << name
                             << "', of the same kind, or be named after a result: %out_grad for "
                                "the cotangent of %out, or %out_value for %out itself";
    // A call that leaves an argument out leaves it out for the gradient too.
    if (same && !isResult(own) &&
        (same.getFallback() != own.getFallback() || same.getOptional() != own.getOptional()))
      return def.emitError() << quoted(own) << " must have the default that it has in '" << name
                             << "', and be 'optional' if it is there";
  }
  return success();
}

} // namespace opsmith
