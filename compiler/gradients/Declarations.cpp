// Turns `opsmith.gradient @f_grad of @f(%x) -> (%y)` into defs. It chooses the inputs and the
// results, and then takes the written gradient of `@f`, or derives one from each overload.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Gradients.h"
#include "compiler/gradients/Request.h"
#include "compiler/gradients/Signature.h"
#include "dialects/analysis/Products.h"

using namespace mlir;

namespace opsmith::gradients {

static bool mayBeInexact(DefOp def, ParameterAttr parameter) {
  return def.getPossible(parameter.getElementType()) & dtypes::inexact;
}

/// The listed names in the op's own order, or without a list, all its tensors that can hold floats.
static FailureOr<SmallVector<StringRef>> chooseNames(GradientOp declaration,
                                                     ArrayRef<DefOp> forward, bool ofResults) {
  ArrayAttr listed = ofResults ? declaration.getOutputsAttr() : declaration.getInputsAttr();
  SmallVector<StringRef> possible, chosen;
  for (auto [number, parameter] : llvm::enumerate(DefOp(forward.front()).getParameters()))
    if (parameter.is(ParameterKind::Result) == ofResults &&
        llvm::any_of(forward, [number = number](DefOp def) {
          return mayBeInexact(def, def.getParameters()[number]);
        })) {
      possible.push_back(parameter.getName());
      if (listed ? llvm::is_contained(listed, parameter.getName()) : parameter.isTensor())
        chosen.push_back(parameter.getName());
    }
  StringRef kind = ofResults ? "result" : "parameter";
  for (Attribute name : listed ? listed.getValue() : ArrayRef<Attribute>())
    if (StringRef text = cast<StringAttr>(name); !llvm::is_contained(possible, text))
      return declaration.emitError() << "'" << declaration.getGradientOf() << "' has no " << kind
                                     << " '%" << text << "' that can hold floats";
  if (chosen.empty())
    return declaration.emitError()
           << "cannot differentiate '" << declaration.getGradientOf() << "': it has no "
           << (ofResults ? "result" : "input tensor") << " that can hold floats";
  return chosen;
}

/// The inputs that get a def of their own for calls in which they have no batch, as a layer's
/// weight has none. Its gradient is then one sum over the batch, and not a matrix for each item.
static SmallVector<StringRef> findUnbatched(DefOp def, const Request &request) {
  bool contracts = anyOp(def, [](Operation *op) { return !findFactors(op).empty(); });
  return llvm::filter_to_vector(request.inputs, [&](StringRef name) {
    ParameterAttr input = findParameter(def, name);
    SmallVector<ExprAttr, 2> packs = input.getPacks();
    auto hasPackToo = [&](ParameterAttr other) {
      return other != input && !other.is(ParameterKind::Result) && !other.getPacks().empty() &&
             other.getPacks()[0].getPosition() == packs[0].getPosition();
    };
    auto readsAtAxis = [](Operation *user) {
      return isa<LoadOp>(user) &&
             llvm::all_of(Element::of(user).getSubscripts(), [](const Subscript &part) {
               return !part.extent.isPack() || part.spans();
             });
    };
    return contracts && input.getDims().size() > 1 && packs.size() == 1 &&
           packs[0].is(ExprKind::BroadcastPack) && !def.findArranger(input) &&
           llvm::any_of(def.getParameters(), hasPackToo) &&
           llvm::all_of(argumentOf(def, name).getUsers(), readsAtAxis);
  });
}

static FailureOr<Inliner::Defs> deriveOverloads(ArrayRef<DefOp> forward, const Request &request,
                                                Inliner &inliner) {
  FailureOr<Inliner::Defs> written = findWritten(forward.front(), request, inliner);
  if (failed(written))
    return failure();
  Inliner::Defs all;
  auto add = [&](FailureOr<DefOp> def) { return succeeded(def) && all.emplace_back(*def); };
  for (DefOp def : *written)
    if (!add(trimWritten(def, forward.front(), request, inliner)))
      return failure();
  for (DefOp def : written->empty() ? forward : ArrayRef<DefOp>()) {
    auto fits = [&](StringRef name) { return mayBeInexact(def, findParameter(def, name)); };
    if (!llvm::all_of(request.inputs, fits) || !llvm::all_of(request.outputs, fits))
      continue;
    FailureOr<DefOp> withCalls = inliner.copyWithCalls(def);
    if (failed(withCalls))
      return failure();
    SmallVector<StringRef> variants = findUnbatched(*withCalls, request);
    variants.emplace_back();
    for (StringRef unbatched : variants)
      if (!add(derive(def, request, inliner, unbatched)))
        return failure();
  }
  if (all.empty())
    return emitError(request.location)
           << "cannot differentiate '" << request.subject
           << "': no one overload of it has floats in all of those tensors";
  return all;
}

} // namespace opsmith::gradients

namespace opsmith {

using namespace gradients;

FailureOr<Inliner::Defs> deriveDeclared(GradientOp declaration, ArrayRef<DefOp> forward,
                                        Inliner &inliner) {
  Request request{declaration.getGradientOf(), declaration.getLoc()};
  if (failed(checkParameters({forward.front(), inliner, request.subject}, request)))
    return failure();
  for (auto [names, ofResults] : {std::pair(&request.inputs, false), {&request.outputs, true}}) {
    FailureOr<SmallVector<StringRef>> chosen = chooseNames(declaration, forward, ofResults);
    if (failed(chosen))
      return failure();
    *names = *chosen;
  }
  FailureOr<Inliner::Defs> all = deriveOverloads(forward, request, inliner);
  for (DefOp def : all.value_or(Inliner::Defs())) {
    def.setDefName(declaration.getDefName());
    def.setGradientOf(request.subject);
    def.setIsPrivate(declaration.getIsPrivate());
    def.removeDocAttr();
    if (def == all->front())
      def.setDoc(
          ("The gradient of " + request.subject + " by " + llvm::join(request.inputs, ", ") + ".")
              .str());
    if (failed(def.verify()))
      return failure();
  }
  return all;
}

} // namespace opsmith
