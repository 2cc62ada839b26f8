// Derives a gradient in reverse mode, from a def to a def. So it has all that any op has: the
// checks, the optimizations, both targets, and a gradient of its own.
//
//   def @f(%x) -> (%y) {             def @f_grad(%x, %y_grad) -> (%x_grad) {
//     %y[%i] = sin(%x[%i])     =>      %x_grad[%i] = %y_grad[%i] * cos(%x[%i])
//
// The def starts as a copy of the op, whose results become temps. That is the *forward sweep*. The
// steps in Derivation.h add the reverse sweep, and then erase what the wanted gradients do not
// need.
#include "compiler/gradients/Gradients.h"
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Request.h"
#include "compiler/gradients/Signature.h"
#include "dialects/analysis/Products.h"
#include "dialects/source/Syntax.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace opsmith::gradients {

static Value argumentOf(DefOp def, StringRef name) {
  return def.getBody()->getArgument(findParameter(def, name).getArgument());
}

static bool mayBeInexact(DefOp def, ParameterAttr parameter) {
  return def.getPossible(parameter.getElementType()) & dtypes::inexact;
}

//===--- Deriving one def -------------------------------------------------===//

static LogicalResult checkParameters(const Derivation &derivation, const Request &request) {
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
    // Its cotangent could be no input, whose dimensions the runtime must divide among its packs.
    SmallVector<ExprAttr, 2> packs =
        parameter.isTensor() ? parameter.getPacks() : decltype(packs)();
    if (packs.size() > 1 && def.findPackLet(packs[0].getPosition()) &&
        parameter.is(ParameterKind::Result))
      return derivation.refuse(def.getLoc(), "has a pack that a 'let' defines before another, in " +
                                                 quoted(parameter));
  }
  return success();
}

/// Returns the op's results that are lists. No temp can take their place.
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
    narrowToInexact(def, isa<opsmith::TensorType>(value.getType()) ? elementTypeOf(value)
                                                                   : value.getType());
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

//===--- Written gradients ------------------------------------------------===//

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

/// A copy of a written gradient, without the results that are not wanted.
static FailureOr<DefOp> trim(DefOp written, DefOp forward, const Request &request,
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

//===--- Declarations -----------------------------------------------------===//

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
  bool contracts = llvm::any_of(collect<Operation *>(def),
                                [](Operation *op) { return !findFactors(op).empty(); });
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
    if (!add(trim(def, forward.front(), request, inliner)))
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
