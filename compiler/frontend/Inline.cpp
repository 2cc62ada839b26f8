// Replaces each call by the statements of its callee, and each declared gradient by its defs.
//
//   def @f(%a: T[%m, %k], %x: T[%j]) -> (%y: T[%m]) {         def @f(...)
//     call @mv(%a, %x) -> (%y)                          =>        require %j == %k, "..." {
//   }                                                           map %y[%i] { reduce ... }
//
// A callee is looked for beside the caller, then in earlier sources, and then among the standard
// ops.
#include "compiler/frontend/Inline.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Room.h"
#include "codegen/library/Embedded.h"
#include "compiler/Passes.h"
#include "compiler/frontend/SizeBinder.h"
#include "compiler/frontend/ZeroFill.h"
#include "compiler/gradients/Gradients.h"
#include "compiler/rewriting/Elements.h"
#include "dialects/source/Limits.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_INLINE
#include "compiler/Passes.h.inc"

namespace {

struct InlinePass : impl::InlineBase<InlinePass> {
  void runOnOperation() override {
    if (failed(Inliner(&getContext()).run(getOperation())))
      signalPassFailure();
  }
};

} // namespace

Inliner::Inliner(MLIRContext *context) : workshop(ModuleOp::create(UnknownLoc::get(context))) {}

LogicalResult Inliner::run(ModuleOp module, ModuleOp earlier) {
  llvm::StringSet<> functions;
  for (FunctionOp function : llvm::make_early_inc_range(module.getOps<FunctionOp>())) {
    if (!functions.insert(function.getFunctionName()).second)
      return function.emitError() << "'" << function.getFunctionName() << "' is defined twice";
    function.erase();
  }
  modules = earlier ? SmallVector{module, earlier} : SmallVector{module};
  inlinedLines = 0;
  if (succeeded(expandAll(module)))
    return success();
  // The caller will erase these defs, and new ones may get their addresses.
  active.clear();
  for (Operation &op : *module.getBody())
    records.erase(&op);
  return failure();
}

LogicalResult Inliner::expandAll(ModuleOp module) {
  for (DefOp def : module.getOps<DefOp>())
    if (def.getGradientOf()) {
      if (failed(verifyWrittenGradient(def)))
        return failure();
      records[findIn(module, *def.getGradientOf()).front()].writtenGradients.push_back(def);
    }
  for (DefOp def : llvm::to_vector(module.getOps<DefOp>()))
    if (failed(expand(def)))
      return failure();
  while (!module.getOps<GradientOp>().empty())
    if (failed(expand(*module.getOps<GradientOp>().begin())))
      return failure();
  return success();
}

LogicalResult Inliner::expand(GradientOp declaration) {
  if (active.size() > mostNestedCalls || !active.insert(declaration).second)
    return declaration.emitError()
           << "'" << declaration.getDefName() << "' would be needed for its own gradient";
  FailureOr<Defs> forward = findDefs(declaration.getGradientOf(), declaration);
  if (failed(forward))
    return failure();
  FailureOr<Defs> derived = deriveDeclared(declaration, *forward, *this);
  if (failed(derived))
    return failure();
  for (DefOp def : *derived)
    def->moveBefore(declaration);
  active.erase(declaration);
  declaration.erase();
  return success();
}

LogicalResult Inliner::expand(DefOp def) {
  if (active.contains(def))
    return def.emitError() << "'" << def.getDefName() << "' would be needed for its own gradient";
  SmallVector<Value> undecided;
  if (!def.hasLoops() && !std::exchange(records[def].isFilled, true)) {
    if (failed(classifyLoops(def, records[def].verdicts)))
      return failure();
    undecided = fillWithZeros(def);
  }
  if (!containsOp<CallOp>(def))
    return success();
  bool callsInLoop = llvm::any_of(collect<CallOp>(def),
                                  [](CallOp call) { return call->getParentOfType<IterateOp>(); });
  auto aroundCalls = llvm::filter_to_vector(def.getBody()->getOps<ForOp>(), [](ForOp scope) {
    return !scope.getBody()->getOps<CallOp>().empty();
  });
  active.insert(def);
  for (bool keepsCalls : {true, false}) {
    for (CallOp call : collect<CallOp>(def))
      if (failed(expand(call, keepsCalls)) || failed(verifySizeLimits(def)))
        return failure();
    if (keepsCalls && containsOp<CallOp>(def))
      keepCalls(def);
  }
  active.erase(def);
  // The undecided tensors were first used as arguments of calls. A callee may read such a tensor
  // before it writes it, so they get their zeros before the def is verified. One that nothing
  // writes gets none, so that the verifier reports the read.
  llvm::erase_if(undecided, [](Value tensor) {
    return llvm::none_of(tensor.getUsers(),
                         [&](Operation *user) { return rewriting::writesTo(user, tensor); });
  });
  fillWithZeros(def, undecided);
  if (failed(verify(def)) || failed(liftStatements(def, aroundCalls)))
    return failure();
  if (!callsInLoop)
    return success();
  if (failed(classifyLoops(def, records[def].verdicts)))
    return failure();
  fillWithZeros(def);
  return success();
}

/// Saves a copy of the def for `copyWithCalls`. The copy calls its callees by aliases, since a
/// later source may define other ops of the same names.
void Inliner::keepCalls(DefOp def) {
  DefOp copy = adopt(def.clone());
  for (auto [call, own] : llvm::zip(collect<CallOp>(def), collect<CallOp>(copy)))
    own.setCallee(aliasFor(findDefs(call.getCallee(), call).value_or(Defs())));
  records[def].withCalls = copy;
}

DefOp Inliner::adopt(DefOp def) {
  workshop->push_back(def);
  return def;
}

FailureOr<DefOp> Inliner::copyWithCalls(DefOp def) {
  if (failed(expand(def)))
    return failure();
  DefOp kept = records[def].withCalls;
  return adopt((kept ? kept : def).clone());
}

std::string Inliner::aliasFor(ArrayRef<DefOp> defs) {
  std::string alias = (DefOp(defs.front()).getDefName() + "." + Twine(aliases.size())).str();
  aliases[alias] = Defs(defs);
  return alias;
}

SmallVector<Inliner::Defs, 1> Inliner::findWrittenGradients(DefOp def) {
  SmallVector<Defs, 1> all;
  for (DefOp written : records[def.getOverloads().front()].writtenGradients)
    if (written == written.getOverloads().front())
      all.push_back(written.getOverloads());
  return all;
}

Inliner::Defs Inliner::findIn(ModuleOp module, StringRef name) {
  return llvm::filter_to_vector<4>(module.getOps<DefOp>(),
                                   [&](DefOp def) { return def.getDefName() == name; });
}

FailureOr<Inliner::Defs> Inliner::findDefs(StringRef name, Operation *user) {
  if (aliases.contains(name) && workshop.get()->isAncestor(user))
    return aliases[name];
  if (standard && standard.get()->isAncestor(user))
    return findIn(*standard, name);
  for (GradientOp declaration : modules.front().getOps<GradientOp>())
    if (declaration.getDefName() == name)
      return failed(expand(declaration)) ? FailureOr<Defs>() : findIn(modules.front(), name);
  for (ModuleOp module : modules)
    if (Defs found = findIn(module, name); !found.empty())
      return found;
  if (!standard) {
    standard = parseSourceString<ModuleOp>(embeddedStandardOps(), ParserConfig(user->getContext()),
                                           "<standard ops>");
    for (DefOp def : standard->getOps<DefOp>())
      if (def.getGradientOf())
        records[findIn(*standard, *def.getGradientOf()).front()].writtenGradients.push_back(def);
  }
  Defs found = findIn(*standard, name);
  if (found.empty() || found.front().getIsPrivate())
    return user->emitError() << "there is no op '" << name << "', here or among the standard ops";
  return found;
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

LogicalResult Inliner::expand(CallOp call, bool keepsCalls) {
  auto caller = call->getParentOfType<DefOp>();
  FailureOr<Defs> callees = findDefs(call.getCallee(), call);
  if (failed(callees))
    return failure();
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return call.emitError() << "cannot call '" << call.getCallee()
                            << "': " << llvm::toString(std::move(error));
  };
  llvm::Expected<CallMatch> match = matchCall(call, *callees);
  if (!match)
    return refuse(match.takeError());
  DefOp callee = match->callee;
  if (active.contains(callee))
    return call.emitError() << "'" << call.getCallee() << "' would call itself without end";
  if (active.size() <= mostNestedCalls && failed(expand(callee)))
    return failure();
  size_t depth = records[callee].depth + 1;
  depth = records[caller].depth = std::max(records[caller].depth, depth);
  if (std::max<size_t>(depth, active.size()) > mostNestedCalls)
    return call.emitError() << "calls may be nested at most " << mostNestedCalls << " deep";
  if (call->getParentOp() != caller &&
      (callee.callsRoutines() || !collect<CheckOp>(callee).empty()))
    return call.emitError() << "'" << call.getCallee() << "' has an 'extern' or a 'check', so it "
                            << "cannot be called in a 'for' or a loop";
  if (llvm::Error error = llvm::joinErrors(checkAccesses(*match), checkRoom()))
    return refuse(std::move(error));

  if (keepsCalls && (records[callee].withCalls || !findWrittenGradients(callee).empty()))
    return success();

  DenseMap<unsigned, Dims> sizes = bindSizes(caller, *match);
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
  // The inlined ops get the call's location, so that later errors point at the caller's source.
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

} // namespace opsmith
