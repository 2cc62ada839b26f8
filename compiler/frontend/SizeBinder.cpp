// The callee's sizes are solved as a call from a host would solve them, but as expressions of the
// caller's. What cannot be seen to agree becomes a `require` of the caller, and so do the callee's
// own.
#include "compiler/frontend/SizeBinder.h"
#include "dialects/analysis/SizeSolver.h"

using namespace mlir;

namespace opsmith {
namespace {

class SizeBinder {
public:
  SizeBinder(DefOp caller, CallMatch &match)
      : caller(caller), callee(match.callee), match(match), sizes(match.packs) {}
  DenseMap<unsigned, Dims> run();

private:
  void bindGiven(const SizeStep &step);
  void bind(ExprAttr dim, ExprAttr given, ParameterAttr parameter, std::optional<unsigned> unknown);
  void requireEqual(ExprAttr expected, ExprAttr given, ParameterAttr parameter, ExprAttr dim);
  void require(ExprAttr condition, const Twine &message);
  std::string translateMessage(StringRef message);
  std::string shown(ExprAttr expr, StringRef name);
  ExprAttr define(ExprAttr expr, StringRef name);
  ExprAttr translate(ExprAttr expr);
  void addClause(int target, ExprAttr expr, StringAttr message);

  DefOp caller, callee;
  CallMatch &match;
  DenseMap<unsigned, Dims> sizes;
};

} // namespace

DenseMap<unsigned, Dims> bindSizes(DefOp caller, CallMatch &match) {
  return SizeBinder(caller, match).run();
}

DenseMap<unsigned, Dims> SizeBinder::run() {
  for (ParameterAttr parameter : callee.getParameters())
    if (parameter.isTensor())
      for (auto [dim, own] : llvm::zip(parameter.getDims(), match.tensors[parameter].dims))
        if (dim.isPack())
          for (auto [given, expected] :
               llvm::zip(own, ArrayRef(match.packs[dim.getPosition()]).take_back(own.size())))
            requireEqual(expected, given, parameter, dim);
  std::vector<SizeStep> steps = *orderSizes(callee);
  for (const SizeStep &step : steps) {
    if (step.kind == SizeStep::Given || step.kind == SizeStep::Result) {
      bindGiven(step);
    } else if (step.kind == SizeStep::Let) {
      ExprAttr value = define(translate(step.expr), callee.getArgumentName(*step.defines));
      sizes[*step.defines] = {value};
    } else if (step.kind == SizeStep::Require) {
      require(translate(step.expr), translateMessage(step.clause.getMessage()));
    }
  }
  return std::move(sizes);
}

void SizeBinder::bindGiven(const SizeStep &step) {
  ParameterAttr parameter = step.parameter;
  if (!parameter.isTensor()) {
    ExprAttr given = match.indices.contains(parameter)
                         ? match.indices[parameter][step.item]
                         : translate(exprsOf(parameter.getFallback())[step.item]);
    return bind(step.expr, given, parameter, step.defines);
  }
  unsigned item = 0;
  for (auto [dim, own] : llvm::zip(parameter.getDims(), match.tensors[parameter].dims))
    if (!dim.isPack() && item++ == step.item && !own.empty())
      bind(dim, own[0], parameter, step.defines);
}

void SizeBinder::bind(ExprAttr dim, ExprAttr given, ParameterAttr parameter,
                      std::optional<unsigned> unknown) {
  auto isUnknown = [&](ExprAttr factor) {
    return factor.is(ExprKind::Operand) && factor.getPosition() == unknown;
  };
  if (isUnknown(dim)) {
    sizes[*unknown] = {given};
    return;
  }
  if (dim.is(ExprKind::Factors) && dim.getOperands().size() == given.getFactors().size()) {
    for (auto [factor, its] : llvm::zip(dim.getOperands(), given.getOperands()))
      bind(factor, its, parameter, unknown);
    return;
  }
  if (unknown && dim.is(ExprKind::Factors)) {
    ExprAttr others = ExprAttr::constant(dim.getContext(), 1);
    for (ExprAttr factor : dim.getOperands())
      others = isUnknown(factor) ? others : others * translate(factor);
    ExprAttr quotient = define(ExprAttr::node(ExprKind::FloorDiv, {extentOf(given), others}),
                               callee.getArgumentName(*unknown));
    sizes[*unknown] = {quotient};
  }
  requireEqual(translate(extentOf(dim)), given, parameter, dim);
}

void SizeBinder::requireEqual(ExprAttr expected, ExprAttr given, ParameterAttr parameter,
                              ExprAttr dim) {
  expected = extentOf(expected);
  given = extentOf(given);
  if (expected == given || (broadcastsIn(parameter, dim) && given.isConstant(1)))
    return;
  std::string wanted = shown(expected, "expected");
  require(ExprAttr::node(ExprKind::Eq, {given, expected}),
          "dimension " + callee.describe(dim) + " of '" + parameter.getName().getValue() +
              "' must be " + wanted + ", got " + shown(given, "given"));
}

void SizeBinder::require(ExprAttr condition, const Twine &message) {
  addClause(-1, condition,
            StringAttr::get(caller.getContext(), "in " + callee.getDefName() + ", " + message));
}

std::string SizeBinder::translateMessage(StringRef message) {
  MessageTemplate parsed = parseMessage(message);
  std::string text;
  ArrayRef<StringRef> names = parsed.names;
  for (StringRef left = parsed.text; !left.empty();) {
    if (left.consume_front("{}")) {
      StringRef name = names.consume_front();
      text +=
          shown(translate(ExprAttr::operand(caller.getContext(), *findSize(callee, name))), name);
    } else {
      text.append(left.front() == '{' || left.front() == '}' ? 2 : 1, left.front());
      left = left.drop_front(left.front() == '{' ? 2 : 1);
    }
  }
  return text;
}

/// The expression's value, as a message of the caller's shows it.
std::string SizeBinder::shown(ExprAttr expr, StringRef name) {
  if (expr.is(ExprKind::Constant))
    return std::to_string(expr.getValue());
  return "{" + caller.getArgumentName(define(expr, name).getPosition()).str() + "}";
}

ExprAttr SizeBinder::define(ExprAttr expr, StringRef name) {
  if (expr.getOperands().empty())
    return expr;
  std::string unique = (callee.getDefName() + "." + name).str();
  while (findSize(caller, unique))
    unique += '_';
  Builder b(caller);
  SmallVector<Attribute> names(caller.getNames().getValue());
  names.push_back(b.getStringAttr(unique));
  caller.setNamesAttr(b.getArrayAttr(names));
  unsigned position = caller.getBody()
                          ->addArgument(b.getIndexType(), named(unique, caller.getLoc()))
                          .getArgNumber();
  addClause(static_cast<int>(position), expr, {});
  return ExprAttr::operand(caller.getContext(), position);
}

ExprAttr SizeBinder::translate(ExprAttr expr) {
  return expr.substitute([&](unsigned position) {
    ExprAttr count = ExprAttr::constant(caller.getContext(), 1);
    for (ExprAttr dim : sizes[position])
      count = count * extentOf(dim);
    return count;
  });
}

void SizeBinder::addClause(int target, ExprAttr expr, StringAttr message) {
  SmallVector<Attribute> clauses(caller.getClauseList().getValue());
  clauses.push_back(ClauseAttr::get(caller.getContext(), target, expr, message));
  caller.setClauseListAttr(ArrayAttr::get(caller.getContext(), clauses));
}

} // namespace opsmith
