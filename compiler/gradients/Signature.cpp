#include "compiler/gradients/Signature.h"
#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;

namespace opsmith::gradients {

ParameterAttr findParameter(DefOp def, StringRef name) {
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.getName() == name)
      return parameter;
  return {};
}

Value argumentOf(DefOp def, StringRef name) {
  return def.getBody()->getArgument(findParameter(def, name).getArgument());
}

ParameterAttr findSuffixed(DefOp def, StringRef name, StringRef suffix) {
  name = name.rtrim('_');
  return name.consume_back(suffix) ? findParameter(def, name) : ParameterAttr();
}

static void setParameters(DefOp def, ArrayRef<ParameterAttr> parameters) {
  def.setParameterListAttr(ArrayAttr::get(
      def.getContext(), SmallVector<Attribute>(parameters.begin(), parameters.end())));
}

static ParameterAttr reshaped(ParameterAttr old, ArrayRef<ExprAttr> dims, int argument) {
  return ParameterAttr::get(old.getContext(), old.getName(), old.getKind(), argument,
                            old.getElementType(), arrayOf(old.getContext(), dims),
                            old.getFallback(), old.getLength(), old.getNumberType(),
                            old.getOptional(), old.getStretches());
}

Value addTwin(DefOp def, ParameterAttr model, ParameterKind kind) {
  Builder b(def);
  std::string name = (model.getName().getValue() + gradientSuffix).str();
  while (findParameter(def, name) || llvm::is_contained(def.getNames(), b.getStringAttr(name)))
    name += '_';
  SmallVector<Attribute> names(def.getNames().getValue());
  names.push_back(b.getStringAttr(name));
  def.setNamesAttr(b.getArrayAttr(names));
  BlockArgument twin =
      def.getBody()->addArgument(b.getType<opsmith::TensorType>(), named(name, def.getLoc()));
  auto dims = llvm::map_to_vector(model.getDims(), [](ExprAttr dim) {
    return dim.isPack() ? ExprAttr::node(ExprKind::Pack, dim[0]) : dim;
  });
  SmallVector<ParameterAttr> parameters = def.getParameters();
  ParameterAttr arranger = model.isTensor() ? def.findArranger(model) : ParameterAttr();
  if (arranger && !arranger.is(ParameterKind::Axes)) {
    SmallVector<ExprAttr> viewed = arranger.getDims();
    viewed.push_back(ExprAttr::operand(b.getContext(), twin.getArgNumber()));
    *llvm::find(parameters, arranger) = reshaped(arranger, viewed, arranger.getArgument());
  }
  auto *place = llvm::find_if(parameters, [&](ParameterAttr each) {
    return kind != ParameterKind::Result && each.is(ParameterKind::Result);
  });
  parameters.insert(place,
                    b.getAttr<ParameterAttr>(b.getStringAttr(name), kind, twin.getArgNumber(),
                                             model.getElementType(), arrayOf(b.getContext(), dims),
                                             Attribute(), model.getLength(), Type(), false, false));
  setParameters(def, parameters);
  return twin;
}

Value makeTemp(DefOp def, Value result) {
  SourceBuilder b(result.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  Value temp = b.temp(nameOf(result), elementTypeOf(result), dimsOf(result));
  result.replaceAllUsesWith(temp);
  eraseResult(def, result);
  return temp;
}

void eraseResult(DefOp def, Value result) {
  MLIRContext *context = def.getContext();
  auto position = static_cast<int>(cast<BlockArgument>(result).getArgNumber());
  auto renumber = [&](int other) { return other > position ? other - 1 : other; };
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](ExprAttr expr) {
    return std::pair(expr.substitute([&](unsigned i) {
      return ExprAttr::operand(context, renumber(static_cast<int>(i)));
    }),
                     WalkResult::skip());
  });
  SmallVector<ParameterAttr> parameters;
  for (ParameterAttr parameter : def.getParameters()) {
    SmallVector<ExprAttr> dims = parameter.getDims();
    llvm::erase(dims, ExprAttr::operand(context, position));
    if (parameter.getArgument() != position)
      parameters.push_back(cast<ParameterAttr>(
          replacer.replace(reshaped(parameter, dims, renumber(parameter.getArgument())))));
  }
  setParameters(def, parameters);
  def.setClauseListAttr(ArrayAttr::get(
      context, llvm::map_to_vector(def.getClauses(), [&](ClauseAttr clause) -> Attribute {
        return ClauseAttr::get(context, renumber(clause.getTarget()),
                               cast<ExprAttr>(replacer.replace(clause.getExpr())),
                               clause.getMessage(), clause.getPerDimension());
      })));
  if (!def.getEach().empty())
    def.setEach(llvm::map_to_vector(def.getEach(), renumber));
  if (!def.getSpecialized().empty())
    def.setSpecialized(llvm::map_to_vector(def.getSpecialized(), renumber));
  SmallVector<Attribute> names(def.getNames().getValue());
  names.erase(names.begin() + position);
  def.setNamesAttr(ArrayAttr::get(context, names));
  def.getBody()->eraseArgument(position);
}

void dropBroadcastPack(DefOp def, Value input) {
  ParameterAttr old = def.getTensor(input);
  SmallVector<ExprAttr> dims = old.getDims();
  auto place = llvm::find_if(dims, std::mem_fn(&ExprAttr::isPack)) - dims.begin();
  for (Operation *load : llvm::to_vector(input.getUsers())) {
    Element element = Element::of(load);
    element.indices.erase(element.indices.begin() + place);
    element.assignTo(load);
  }
  dims.erase(dims.begin() + place);
  SmallVector<ParameterAttr> parameters = def.getParameters();
  *llvm::find(parameters, old) = reshaped(old, dims, old.getArgument());
  setParameters(def, parameters);
}

static void setVariables(DefOp def, ArrayRef<TypeVariableAttr> variables) {
  def.setVariableListAttr(
      ArrayAttr::get(def.getContext(), SmallVector<Attribute>(variables.begin(), variables.end())));
}

void narrowToInexact(DefOp def, Type type) {
  auto derived = dyn_cast<DerivedType>(type);
  std::optional<unsigned> number = def.findVariable(derived ? derived.getVariable() : type);
  if (!number || !(def.getPossible(type) & dtypes::inexact))
    return;
  SmallVector<TypeVariableAttr> variables = def.getVariables();
  TypeVariableAttr &own = variables[*number];
  own = TypeVariableAttr::get(def.getContext(), own.getName(), own.getAllowed() & dtypes::inexact,
                              own.getFallback());
  setVariables(def, variables);
}

static bool mentions(Type type, Type variable) {
  auto derived = dyn_cast<DerivedType>(type);
  return type == variable || (derived && derived.getVariable() == variable);
}

/// A variable that an input decides can have no default.
LogicalResult tidyVariables(DefOp def) {
  SmallVector<TypeVariableAttr> kept;
  SmallVector<ExclusionAttr> exclusions = def.getExclusions();
  for (TypeVariableAttr variable : def.getVariables()) {
    Type type = VariableType::get(def.getContext(), variable.getName());
    auto isIt = [&](Type other) { return mentions(other, type); };
    if (llvm::any_of(def.getParameters(), [&](ParameterAttr each) {
          return each.isTensor() && each.getElementType() == type;
        })) {
      kept.push_back(
          TypeVariableAttr::get(def.getContext(), variable.getName(), variable.getAllowed(),
                                def.isFreeVariable(type) ? variable.getFallback() : Type()));
      continue;
    }
    auto givesIt = [&](Operation *op) { return llvm::any_of(op->getResultTypes(), isIt); };
    if (llvm::any_of(def.getBody()->getArgumentTypes(), isIt) || anyOp(def, givesIt))
      return failure();
    llvm::erase_if(exclusions,
                   [&](ExclusionAttr each) { return llvm::any_of(each.getTypes(), isIt); });
  }
  setVariables(def, kept);
  llvm::erase_if(exclusions, [&](ExclusionAttr each) {
    return llvm::any_of(llvm::zip(each.getTypes(), each.getSets()), [&](auto pair) {
      return !(def.getPossible(std::get<0>(pair)) & std::get<1>(pair));
    });
  });
  if (exclusions.empty())
    def.removeExclusionListAttr();
  else
    def.setExclusionListAttr(ArrayAttr::get(
        def.getContext(), SmallVector<Attribute>(exclusions.begin(), exclusions.end())));
  return success();
}

} // namespace opsmith::gradients
