#include "codegen/library/Description.h"
#include "codegen/library/Bindings.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Products.h"
#include "dialects/analysis/SizeSolver.h"
#include "dialects/source/Syntax.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
namespace json = llvm::json;

namespace opsmith {

static std::string describeOverload(DefOp def) {
  llvm::SmallVector<std::string> parameters, results;
  for (auto [number, parameter] : llvm::enumerate(def.getParameters())) {
    bool isResult = parameter.is(ParameterKind::Result);
    if (!isResult && def.getKeywords() == number)
      parameters.emplace_back("*");
    (isResult ? results : parameters)
        .push_back(
            parameter.getName().str() + ": " + def.describeType(parameter) +
            (isResult || parameter.isRequired() ? "" : " = " + def.describeDefault(parameter)));
  }
  std::string text = def.getDefName().str() + "(" + llvm::join(parameters, ", ") + ")" +
                     (results.empty() ? "" : " -> (" + llvm::join(results, ", ") + ")");
  for (ClauseAttr clause : def.getClauses())
    text += clause.isWhen() ? " when " + def.describe(clause.getExpr()) : "";
  return text;
}

std::string describeSignature(DefOp def) {
  return llvm::join(llvm::map_range(def.getOverloads(), describeOverload), "\n");
}

std::string describeDoc(DefOp def) {
  llvm::SmallVector<llvm::StringRef> docs;
  for (DefOp overload : def.getOverloads())
    if (overload.getDoc())
      docs.push_back(*overload.getDoc());
  return llvm::join(docs, "\n");
}

static json::Value jsonOf(DefOp def, ExprAttr expr) {
  if (expr.is(ExprKind::Constant))
    return expr.getValue();
  if (expr.is(ExprKind::Operand))
    return def.getArgumentName(expr.getPosition());
  json::Array node{stringifyExprKind(expr.getKind())};
  for (ExprAttr operand : expr.getOperands())
    node.push_back(jsonOf(def, operand));
  return node;
}

static json::Array jsonOf(DefOp def, ArrayRef<ExprAttr> exprs) {
  return json::Array(
      llvm::map_to_vector<0>(exprs, [&](ExprAttr expr) { return jsonOf(def, expr); }));
}

static json::Value jsonOf(Type type) {
  if (auto derived = dyn_cast<DerivedType>(type))
    return json::Array{derived.getIsComplex() ? "complex" : "real", jsonOf(derived.getVariable())};
  std::optional<DType> dtype = dtypeOf(type);
  return dtype ? std::string(dtype_info[*dtype].name) : typeText(type);
}

static json::Value jsonOf(DefOp def, ParameterAttr parameter) {
  json::Object object{{"name", parameter.getName().getValue()},
                      {"kind", stringifyParameterKind(parameter.getKind())},
                      {"dims", jsonOf(def, parameter.getDims())}};
  if (!parameter.getElementType().isIndex())
    object["dtype"] = jsonOf(parameter.getElementType());
  if (parameter.getNumberType())
    object["or"] = jsonOf(parameter.getNumberType());
  if (Attribute fallback = parameter.getFallback(); fallback && parameter.holdsIndices())
    object["default"] = jsonOf(def, exprsOf(fallback));
  else if (isa_and_present<UnitAttr>(fallback))
    object["default"] = "all";
  else if (fallback && !parameter.is(ParameterKind::Scalar))
    object["default"] = json::Array{cast<IntegerAttr>(fallback).getValue().getSExtValue()};
  else if (fallback)
    object["default"] = literalText(fallback);
  if (parameter.getLength())
    object["length"] = jsonOf(def, parameter.getLength());
  if (ExprAttr each = def.getEachDim(parameter))
    object["each"] = def.getArgumentName(each.getPosition());
  if (parameter.getPacks().size() == MAX_PACKS) {
    AxisCount count = countAxisIn(def, parameter);
    object["axis"] = json::Object{{"before", count.position}, {"outside", count.namedRank}};
  }
  for (auto [key, holds] :
       {std::pair("optional", parameter.getOptional()),
        {"broadcast", parameter.getStretches()},
        {"unread", parameter.is(ParameterKind::Input) &&
                       def.getBody()->getArgument(parameter.getArgument()).use_empty()},
        {"keyword", isKeywordOnly(def, parameter)}})
    if (holds)
      object[key] = true;
  return object;
}

static json::Array stepsOf(DefOp def) {
  json::Array steps;
  std::vector<SizeStep> ordered = *orderSizes(def);
  for (const SizeStep &step : ordered) {
    json::Object object{{"expr", jsonOf(def, step.expr)}};
    if (step.kind == SizeStep::Given)
      object["given"] = json::Array{step.parameter.getName().getValue(), step.item};
    else if (step.kind == SizeStep::Require && step.clause.isWhen())
      object["when"] = true;
    else if (step.kind == SizeStep::Require)
      object["require"] = json::fixUTF8(step.clause.getMessage().getValue());
    else if (step.kind != SizeStep::Let)
      continue;
    if (step.clause && step.clause.getPerDimension())
      object["each"] = true;
    if (step.defines)
      object["defines"] = def.getArgumentName(*step.defines);
    steps.push_back(std::move(object));
  }
  return steps;
}

/// Version 2 added the parameters and the steps that treat each dimension apart, and version 3
/// several tensors under one of those. An op has the least version that it needs, so that older
/// hosts can read it.
static int versionFor(DefOp def) {
  if (std::ssize(def.getArranged()) >
      llvm::count_if(def.getParameters(), std::mem_fn(&ParameterAttr::arranges)))
    return 3;
  return llvm::any_of(def.getParameters(), std::mem_fn(&ParameterAttr::followsRank)) ||
                 llvm::any_of(def.getClauses(), std::mem_fn(&ClauseAttr::getPerDimension))
             ? 2
             : 1;
}

std::string describeAsJson(DefOp def) {
  json::Array overloads;
  int version = 1;
  for (DefOp overload : def.getOverloads()) {
    version = std::max(version, versionFor(overload));
    json::Object variables;
    for (TypeVariableAttr variable : overload.getVariables()) {
      json::Object object{{"dtypes", json::Array(llvm::map_to_vector<0>(
                                         membersOf(variable.getAllowed()), [](DType dtype) {
                                           return StringRef(dtype_info[dtype].name);
                                         }))}};
      if (Type fallback = variable.getFallback())
        object[isa<VariableType>(fallback) ? "widens" : "default"] = jsonOf(fallback);
      variables[variable.getName().getValue()] = std::move(object);
    }
    overloads.push_back(json::Object{
        {"variables", std::move(variables)},
        {"parameters", json::Array(llvm::map_to_vector<0>(
                           overload.getParameters(),
                           [&](ParameterAttr each) { return jsonOf(overload, each); }))},
        {"steps", stepsOf(overload)}});
  }
  json::Object description{{"version", version}, {"overloads", std::move(overloads)}};
  if (def.getGradientOf())
    description["gradient_of"] = def.getGradientOf()->str();
  for (DefOp overload : def.getOverloads())
    overload.walk([&](Operation *op) {
      if (!findFactors(op).empty())
        description["contracts"] = true;
    });
  return llvm::formatv("{0}", json::Value(std::move(description)));
}

} // namespace opsmith
