// Replaces each call by the statements of its callee.
//
//   def @f(%a: T[%m, %k], %x: T[%j]) -> (%y: T[%m]) {         def @f(...)
//     call @mv(%a, %x) -> (%y)                          =>        require %j == %k, "..." {
//   }                                                           map %y[%i] { reduce ... }
//
// The callee's sizes are solved as a call from a host would solve them, but as expressions of the
// caller's. What cannot be seen to agree becomes a `require` of the caller, and so do the callee's
// own. A callee is looked for beside the caller, and then among the standard ops.
#include "codegen/common/Passes.h"
#include "codegen/common/Room.h"
#include "codegen/library/Embedded.h"
#include "compiler/Passes.h"
#include "compiler/frontend/CallMatch.h"
#include "compiler/frontend/ZeroFill.h"
#include "dialects/analysis/SizeSolver.h"
#include "dialects/source/Limits.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_INLINE
#include "compiler/Passes.h.inc"

namespace {

/// Gives each of the callee's sizes a value in the caller.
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

class Inliner {
public:
  explicit Inliner(ArrayRef<ModuleOp> modules) : modules(modules) {}
  LogicalResult expand(DefOp def);

private:
  SmallVector<DefOp, 4> findCallees(CallOp call);
  LogicalResult expand(CallOp call);

  SmallVector<ModuleOp> modules;
  OwningOpRef<ModuleOp> standard;
  llvm::SmallPtrSet<Operation *, 8> active, filled;
  /// How deeply each def's calls were nested.
  DenseMap<Operation *, size_t> depths;
  size_t inlinedLines = 0;
};

struct InlinePass : impl::InlineBase<InlinePass> {
  void runOnOperation() override {
    if (failed(inlineCalls(getOperation())))
      signalPassFailure();
  }
};

} // namespace

LogicalResult inlineCalls(ModuleOp module, ModuleOp earlier) {
  llvm::StringSet<> functions;
  for (FunctionOp function : llvm::make_early_inc_range(module.getOps<FunctionOp>())) {
    if (!functions.insert(function.getFunctionName()).second)
      return function.emitError() << "'" << function.getFunctionName() << "' is defined twice";
    function.erase();
  }
  Inliner inliner(earlier ? SmallVector{module, earlier} : SmallVector{module});
  for (DefOp def : module.getOps<DefOp>())
    if (failed(inliner.expand(def)))
      return failure();
  return success();
}

LogicalResult Inliner::expand(DefOp def) {
  SmallVector<Value> undecided;
  if (!def.hasLoops() && filled.insert(def).second)
    undecided = fillWithZeros(def);
  SmallVector<CallOp> calls = collect<CallOp>(def);
  if (calls.empty())
    return success();
  active.insert(def);
  for (CallOp call : calls)
    if (failed(expand(call)) || failed(verifySizeLimits(def)))
      return failure();
  active.erase(def);
  if (failed(verify(def)))
    return failure();
  fillWithZeros(def, undecided);
  return success();
}

SmallVector<DefOp, 4> Inliner::findCallees(CallOp call) {
  auto search = [&](ModuleOp module, bool seesPrivate) {
    return llvm::filter_to_vector<4>(module.getOps<DefOp>(), [&](DefOp def) {
      return def.getDefName() == call.getCallee() && (seesPrivate || !def.getIsPrivate());
    });
  };
  if (standard && standard.get()->isAncestor(call))
    return search(*standard, true);
  for (ModuleOp module : modules)
    if (auto found = search(module, true); !found.empty())
      return found;
  if (!standard)
    standard = parseSourceString<ModuleOp>(embeddedStandardOps(), ParserConfig(call.getContext()),
                                           "<standard ops>");
  return search(*standard, false);
}

static void inheritExclusions(DefOp caller, DefOp callee, SourceCopier &copier) {
  Builder b(caller);
  llvm::SetVector<Attribute> all(llvm::from_range, caller.getExclusions());
  for (ExclusionAttr exclusion : callee.getExclusions())
    all.insert(b.getAttr<ExclusionAttr>(
        llvm::map_to_vector(exclusion.getTypes(), [&](Type type) { return copier.typeFor(type); }),
        exclusion.getSets(),
        b.getStringAttr("in " + callee.getDefName() + ", " + exclusion.getMessage().getValue())));
  if (!all.empty())
    caller.setExclusionListAttr(b.getArrayAttr(all.getArrayRef()));
}

LogicalResult Inliner::expand(CallOp call) {
  auto caller = call->getParentOfType<DefOp>();
  auto callees = findCallees(call);
  if (callees.empty())
    return call.emitError() << "there is no op '" << call.getCallee()
                            << "', here or among the standard ops";
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return call.emitError() << "cannot call '" << call.getCallee()
                            << "': " << llvm::toString(std::move(error));
  };
  llvm::Expected<CallMatch> match = matchCall(call, callees);
  if (!match)
    return refuse(match.takeError());
  DefOp callee = match->callee;
  if (active.contains(callee))
    return call.emitError() << "'" << call.getCallee() << "' would call itself without end";
  if (active.size() <= mostNestedCalls && failed(expand(callee)))
    return failure();
  size_t depth = std::max(depths.lookup(caller), depths.lookup(callee) + 1);
  depths[caller] = depth;
  if (std::max<size_t>(depth, active.size()) > mostNestedCalls)
    return call.emitError() << "calls may be nested at most " << mostNestedCalls << " deep";
  if (call->getParentOp() != caller &&
      (callee.callsRoutines() || !collect<CheckOp>(callee).empty()))
    return call.emitError() << "'" << call.getCallee() << "' has an 'extern' or a 'check', so it "
                            << "cannot be called in a 'for' or a loop";
  if (llvm::Error error = llvm::joinErrors(checkAccesses(*match), checkRoom()))
    return refuse(std::move(error));

  DenseMap<unsigned, Dims> sizes = SizeBinder(caller, *match).run();
  SourceCopier copier(callee, call);
  copier.sizes = std::move(sizes);
  copier.types = match->types;
  for (const auto &[parameter, standIn] : match->tensors)
    copier.tensors[callee.getBody()->getArgument(parameter.getArgument())] = standIn;
  for (auto [parameter, given] : match->scalars) {
    Value scalar = callee.getBody()->getArgument(parameter.getArgument());
    if (auto value = dyn_cast<Value>(given))
      copier.scalars.map(scalar, value);
    else
      copier.literals[scalar] = cast<Attribute>(given);
  }
  inheritExclusions(caller, callee, copier);
  Operation *before = call->getPrevNode();
  copier.copyBody(*callee.getBody());
  // A later error is about what the caller wrote.
  for (Operation *op = call->getPrevNode(); op != before; op = op->getPrevNode())
    op->walk([&](Operation *each) {
      each->setLoc(call.getLoc());
      ++inlinedLines;
    });
  call.erase();
  if (inlinedLines > mostLinesOfSource)
    return caller.emitError() << "with its calls inlined, the source has over " << mostLinesOfSource
                              << " lines";
  return success();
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
