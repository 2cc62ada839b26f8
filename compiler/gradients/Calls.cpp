// The gradient of a call to an op that has a written gradient is a call to that. Any other call has
// been inlined. An op that only leads to such calls is derived apart, and then called in the same
// way.
//
//   call @inv(%a) -> (%y)   =>   call @inv_grad(out_value = %y, out_grad = %y_grad) -> (%share)
//                                %a_grad += %share
//
// A gradient has the shape to which its input broadcasts, and needs that input as it was. So an
// argument that is a slice, that broadcasts or that changes later is first copied to a temp.
#include "codegen/common/Passes.h"
#include "compiler/frontend/CallMatch.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Request.h"
#include "compiler/gradients/Signature.h"

using namespace mlir;

namespace opsmith::gradients {

static CallMatch matchOf(Derivation &derivation, CallOp call) {
  return llvm::cantFail(matchCall(
      call, derivation.inliner.findDefs(call.getCallee(), call).value_or(Inliner::Defs())));
}

/// The call's arguments and results, by the callee's parameters.
static llvm::MapVector<ParameterAttr, ArgumentAttr> argumentsOf(CallOp call, DefOp callee) {
  llvm::MapVector<ParameterAttr, ArgumentAttr> arguments;
  SmallVector<ParameterAttr> parameters = callee.getParameters();
  for (auto [list, first] : {std::pair(call.getInputs(), size_t{0}),
                             {call.getOutputs(), parameters.size() - call.getOutputs().size()}})
    for (auto [number, argument] : llvm::enumerate(list.getAsRange<ArgumentAttr>()))
      arguments[argument.getName() ? findParameter(callee, argument.getName())
                                   : parameters[first + number]] = argument;
  return arguments;
}

/// Emits the temp that takes a tensor's place in the call, and the copy between the two.
static Value emitStandIn(CallOp call, CallMatch &match, ParameterAttr parameter) {
  DefOp caller = call->getParentOfType<DefOp>();
  const TensorStandIn &given = match.tensors[parameter];
  Exprs own = dimsOf(given.value), dims;
  own.erase(own.begin(), own.begin() + given.at.size());
  // For each of the temp's dimensions, whether the tensor has it too.
  SmallVector<bool> isOwn;
  for (auto [dim, mine] : llvm::zip(parameter.getDims(), given.dims)) {
    const Dims &whole = dim.is(ExprKind::BroadcastPack) ? match.packs[dim.getPosition()] : mine;
    for (auto [number, each] : llvm::enumerate(whole)) {
      dims.push_back(fromSignature(caller, each));
      isOwn.push_back(number + mine.size() >= whole.size());
    }
  }
  if (!parameter.broadcasts())
    dims = own;
  bool isResult = parameter.is(ParameterKind::Result);
  if (!isResult && given.at.empty() && dims == own && !isOverwritten(call, given.value))
    return given.value;
  SourceBuilder b(call);
  Value temp = b.temp(parameter.getName().getValue(), elementTypeOf(given.value), dims);
  if (isResult)
    b.setInsertionPointAfter(call);
  b.forEachElement(temp, [&](const Exprs &indices) {
    Element element{given.value, Exprs(given.at.begin(), given.at.end())};
    for (auto [index, dim, has] : llvm::zip(indices, dims, isOwn))
      if (has)
        element.indices.push_back(own[element.indices.size() - given.at.size()].isConstant(1) &&
                                          !dim.isConstant(1)
                                      ? 0
                                      : index);
    if (isResult)
      b.store(b.load({temp, indices}), element);
    else
      b.store(b.load(element), {temp, indices});
  });
  return temp;
}

static LogicalResult isolate(Derivation &derivation, CallOp call) {
  CallMatch match = matchOf(derivation, call);
  Values values(call.getValues());
  SmallVector<Attribute> inputs, outputs;
  for (auto [parameter, argument] : argumentsOf(call, match.callee)) {
    if (parameter.isTensor() && (parameter.getStretches() &&
                                 llvm::any_of(match.tensors[parameter].dims, [](const Dims &dims) {
                                   return dims.empty() || dims[0].isConstant(1);
                                 })))
      return derivation.refuse(call.getLoc(), "broadcasts '%" + parameter.getName().getValue() +
                                                  "' in a call of an op with a written gradient");
    bool mayBeMissing = parameter.isTensor() &&
                        derivation.def.getTensor(match.tensors[parameter].value).getOptional();
    if (parameter.isTensor() && !mayBeMissing)
      values[argument.getValue()] = emitStandIn(call, match, parameter);
    (parameter.is(ParameterKind::Result) ? outputs : inputs)
        .push_back(ArgumentAttr::get(
            call.getContext(), parameter.getName(), argument.getValue(), argument.getLiteral(),
            parameter.isTensor() && !mayBeMissing ? ArrayRef<ExprAttr>() : argument.getExprs()));
  }
  call.getValuesMutable().assign(values);
  call.setInputsAttr(ArrayAttr::get(call.getContext(), inputs));
  call.setOutputsAttr(ArrayAttr::get(call.getContext(), outputs));
  return success();
}

LogicalResult isolateCalls(Derivation &derivation) {
  for (CallOp call : collect<CallOp>(derivation.def))
    if (llvm::any_of(matchOf(derivation, call).callee.getParameters(),
                     [](ParameterAttr each) { return each.is(ParameterKind::InOut); }))
      return derivation.refuse(
          call.getLoc(), "calls an op that has an 'inout' parameter and uses a written gradient");
  findActive(derivation);
  for (CallOp call : collect<CallOp>(derivation.def))
    if (failed(derivation.isActive(call) ? isolate(derivation, call)
                                         : derivation.inliner.expand(call)))
      return failure();
  return success();
}

FailureOr<Shares> callGradient(Derivation &derivation, SourceBuilder &b, CallOp call,
                               const IRMapping &primal, function_ref<Value(Value)> adjointOf) {
  DefOp callee = matchOf(derivation, call).callee;
  auto arguments = argumentsOf(call, callee);
  auto valueOf = [&](ParameterAttr parameter) {
    ArgumentAttr argument = arguments.lookup(parameter);
    return argument && argument.getValue() >= 0 ? call.getValues()[argument.getValue()] : Value();
  };
  Request request{derivation.subject, call.getLoc()};
  for (ParameterAttr parameter : callee.getParameters())
    if (Value value = valueOf(parameter);
        value && derivation.isActive(value) &&
        callee.getPossible(parameter.getElementType()) & dtypes::inexact)
      (parameter.is(ParameterKind::Result) ? request.outputs : request.inputs)
          .push_back(parameter.getName());
  FailureOr<Inliner::Defs> gradient = findWritten(callee, request, derivation.inliner);
  if (failed(gradient))
    return failure();
  if (gradient->empty()) {
    FailureOr<DefOp> derived = derive(callee, request, derivation.inliner);
    if (failed(derived))
      return failure();
    gradient->push_back(*derived);
  }

  Values values;
  SmallVector<Attribute> inputs, outputs;
  Shares shares;
  auto pass = [&](StringAttr name, Value value) {
    values.push_back(value);
    return b.getAttr<ArgumentAttr>(name, values.size() - 1, Attribute(), ArrayRef<ExprAttr>());
  };
  for (ParameterAttr own : gradient->front().getParameters()) {
    StringAttr name = own.getName();
    ParameterAttr same = findParameter(callee, name),
                  result = findSuffixed(callee, name, valueSuffix);
    ParameterAttr twin = findSuffixed(callee, name, gradientSuffix);
    if (own.is(ParameterKind::Result)) {
      Value input = valueOf(twin);
      if (!input)
        return derivation.refuse(
            call.getLoc(), "leaves out '%" + twin.getName().getValue() +
                               "' in a call of an op whose written gradient returns one for it");
      Value share =
          b.temp(name.getValue(), elementTypeOf(input), twin.isTensor() ? dimsOf(input) : Exprs());
      outputs.push_back(pass(name, share));
      if (llvm::is_contained(request.inputs, twin.getName().getValue()))
        shares.emplace_back(input, share);
    } else if (same && !same.is(ParameterKind::Result)) {
      if (ArgumentAttr argument = arguments.lookup(same))
        inputs.push_back(valueOf(same) ? pass(name, primal.lookupOrDefault(valueOf(same)))
                                       : argument);
    } else {
      inputs.push_back(
          pass(name, result ? primal.lookupOrDefault(valueOf(result)) : adjointOf(valueOf(twin))));
    }
  }
  Values indices = llvm::map_to_vector(call.getIndices(),
                                       [&](Value index) { return primal.lookupOrDefault(index); });
  CallOp::create(b, derivation.inliner.aliasFor(*gradient), values, indices, b.getArrayAttr(inputs),
                 b.getArrayAttr(outputs));
  return shares;
}

} // namespace opsmith::gradients
