#include "dialects/formulas/Reader.h"
#include "dialects/formulas/MlirLexer.h"
#include "dialects/formulas/Sinking.h"
#include "dialects/formulas/Spelling.h"
#include "dialects/source/Limits.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

Reader::Reader(OpAsmParser &host)
    : Scanner(host), b(host.getContext()), terms(*this, b), trees(*this),
      library(Library::of(host.getContext())) {}

void Reader::readDef(OperationState &state) {
  defState = &state;
  if (failed(parseDef(*this, state)))
    (void)giveUp();
}

/// Looks ahead through a def's body for a sure sign of formulas: an assignment to an element, a
/// `loop`, a reduction's `for`, or a `yield` without dtypes. Such a def is claimed at once. An
/// earlier error would otherwise hand it back to MLIR's parser, which would complain of the first
/// formula instead.
static bool holdsFormulas(StringRef text) {
  bool isYielding = false;
  for (int open = 0; !text.empty();) {
    StringRef token = Scanner::takeToken(text), update = text.ltrim("+-*/");
    if ((token == "]" && update.starts_with("=") && !update.starts_with("==")) ||
        (token == "for" && text.starts_with("%")) || (token == "loop" && text.starts_with("(%")) ||
        (token == "}" && isYielding))
      return true;
    isYielding = token == "yield" || (isYielding && token != ":");
    open += int{token == "{"} - int{token == "}"};
    if (open <= 0)
      break;
  }
  return false;
}

/// The body is built in a copy of the def, so that it can ask the signature for dtypes and packs.
ParseResult Reader::readBody(Region &region, ArrayRef<Argument> arguments) {
  if (holdsFormulas(rest()))
    claim();
  OperationState copy(defState->location, defState->name);
  copy.getOrAddProperties<DefOp::Properties>() = defState->getOrAddProperties<DefOp::Properties>();
  Block &body = copy.addRegion()->emplaceBlock();
  OwningOpRef<DefOp> owner = terms.def = def = cast<DefOp>(Operation::create(copy));
  b.setInsertionPointToEnd(&body);
  within(Scope::Plain, [&] {
    for (const Argument &argument : arguments)
      declare(argument.ssaName.name,
              Term(Value(body.addArgument(argument.type, *argument.sourceLoc))),
              argument.ssaName.location);
    for (ParameterAttr tensor :
         llvm::filter_to_vector(def.getParameters(), std::mem_fn(&ParameterAttr::isTensor)))
      scopes.back().names[arguments[tensor.getArgument()].ssaName.name] =
          Term(Tensor{body.getArgument(tensor.getArgument()), tensor.getElementType(),
                      exprsOf(tensor.getDimList(), body.getArguments()),
                      tensor.getLength() ? fromSignature(def, tensor.getLength()) : Expr()});
    if (!at("{"))
      (void)refuse("'{', or a clause: 'doc' first, and then any 'let', 'require', 'when', "
                   "'shortcut when', 'exclude', 'specialize' and 'gradient of'");
    readBlock();
  });
  if (!isOk() || !isClaimed())
    return failure();
  if (failed(sinkScalars(def, llvm::to_vector(llvm::make_second_range(tables)))))
    return giveUp();
  region.takeBody(def.getRegion());
  return success();
}

//===--- Names ------------------------------------------------------------===//

const Term *Reader::find(StringRef name) const {
  for (const Scope &scope : llvm::reverse(scopes)) {
    if (const auto *found = scope.names.find(name); found != scope.names.end())
      return &found->second;
    if (scope.kind == Scope::Function)
      break;
  }
  return nullptr;
}

std::string Reader::suggestName(StringRef name, const Twine &otherwise) const {
  SmallVector<StringRef> known;
  for (const Scope &scope : scopes)
    for (StringRef each : scope.names.keys())
      if (find(each))
        known.push_back(each.drop_front());
  std::string advice = suggest(name.drop_front(), known, "%");
  return advice.empty() ? otherwise.str() : advice;
}

Term Reader::lookUp(StringRef name, SMLoc where) {
  if (const Term *term = find(name))
    return *term;
  if (isOk())
    emitError(where) << "'" << name << "' is not defined"
                     << suggestName(name, activeCalls.empty()
                                              ? ""
                                              : "; a function sees only its own parameters");
  return {};
}

void Reader::declare(StringRef name, const Term &term, SMLoc where) {
  if (find(name))
    emitError(where) << "'" << name << "' is already in use, and this needs a new name";
  scopes.back().names[name] = term;
}

void Reader::assign(StringRef name, const Term &term, SMLoc where) {
  bool isShared = false;
  for (Scope &scope : llvm::reverse(scopes)) {
    if (const auto *found = scope.names.find(name); found != scope.names.end()) {
      claim();
      const Term &old = found->second;
      auto argument =
          dyn_cast_or_null<BlockArgument>(old.kind == Term::Index ? old.expr.getValue() : Value());
      auto label = argument ? dyn_cast<NameLoc>(argument.getLoc()) : NameLoc();
      if (old.kind == Term::Array || (label && label.getName() == name.drop_front()))
        emitError(where) << "'" << name
                         << "' is a tensor, a size or an axis, and cannot be given another value";
      else if (isShared)
        emitError(where)
            << "'" << name << "' is defined outside a 'for', a map or a scatter, whose "
            << "iterations cannot change it; use 'loop', or a reduction such as sum(...)";
      break;
    }
    if (scope.kind == Scope::Function)
      break;
    isShared |= scope.kind == Scope::Independent;
  }
  scopes.back().names[name] = term;
  if (Operation *op = term.value ? term.value.getDefiningOp() : nullptr;
      op && op->getNumResults() == 1 && isa<FileLineColLoc>(op->getLoc()))
    op->setLoc(named(name.drop_front(), op->getLoc()));
}

/// A function's own type variables are bound by its arguments.
Type Reader::resolveType(Type type, SMLoc where) {
  if (auto derived = dyn_cast<DerivedType>(type))
    return def.getDerived(resolveType(derived.getVariable(), where), derived.getIsComplex());
  auto variable = dyn_cast<VariableType>(type);
  if (!variable)
    return type;
  auto function = llvm::find_if(llvm::reverse(scopes),
                                [](const Scope &scope) { return scope.kind == Scope::Function; });
  if (function == scopes.rend() && def.findVariable(type))
    return type;
  if (Type bound = function == scopes.rend() ? Type() : function->types.lookup(variable.getName()))
    return bound;
  emitError(where) << "'" << variable.getName()
                   << "' is neither a dtype nor a type variable of this "
                   << (activeCalls.empty() ? "op" : "function; declare one as in @f(%x: T)");
  return b.getF64Type();
}

//===--- Scopes -----------------------------------------------------------===//

void Reader::descend(SMLoc where, function_ref<void()> body) {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (!isOk())
    return;
  if (depth > mostNesting)
    emitError(where) << "formulas, blocks and functions may nest at most " << mostNesting
                     << " deep";
  else if (++steps > mostLinesOfDef * stepsPerLine)
    emitError(where) << "with its functions inlined, the op has over " << mostLinesOfDef
                     << " lines";
  else if (!library.takeStep())
    emitError(where) << "with its functions inlined, the source has over " << mostLinesOfSource
                     << " lines";
  else
    body();
}

Reader::Scope Reader::within(Scope::Kind kind, function_ref<void()> body) {
  scopes.push_back({kind});
  body();
  Scope scope = std::move(scopes.back());
  scopes.pop_back();
  return scope;
}

void Reader::under(const Term &condition, SMLoc where, function_ref<void()> body) {
  Term both = mask ? terms.join(ExprKind::And, Term(mask), condition, where) : condition;
  llvm::SaveAndRestore masked(mask, terms.coerce(both, b.getI1Type(), where));
  body();
}

void Reader::forgetLoads() {
  for (Scope &scope : scopes)
    scope.loads.clear();
}

} // namespace opsmith::formulas

namespace opsmith {

ParseResult DefOp::parse(OpAsmParser &parser, OperationState &state) {
  OperationState own(state.location, state.name);
  formulas::Reader reader(parser);
  reader.readDef(own);
  if (!reader.isClaimed())
    return parseDef(parser, state);
  if (!reader.isOk())
    return failure();
  state.getOrAddProperties<Properties>() = own.getOrAddProperties<Properties>();
  state.addRegions(own.regions);
  formulas::resumeAt(parser, reader.getPlace().previousEnd);
  return success();
}

ParseResult FunctionOp::parse(OpAsmParser &parser, OperationState &state) {
  formulas::Reader reader(parser);
  reader.skimFunction(state.getOrAddProperties<Properties>());
  if (reader.isOk())
    formulas::resumeAt(parser, reader.getPlace().previousEnd);
  return success(reader.isOk());
}

void FunctionOp::print(OpAsmPrinter &printer) {
  (printer << ' ').printSymbolName(getFunctionName());
  printer << getText();
}

} // namespace opsmith
