// Scalar functions. A call reads the text of the function again, with the arguments as its names:
//
//   opsmith.func @silu(%x) = %x / (1 + exp(-%x))
//   opsmith.func @split(%word: ui64) { return ui32(%word >> 32), ui32(%word) }
#include "dialects/formulas/Reader.h"
#include "dialects/formulas/Spelling.h"
#include "dialects/source/Limits.h"
#include "dialects/source/ScalarFunctions.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

namespace {

struct Parameter {
  Name name;
  Type type; ///< Null if it takes any.
};

} // namespace

static SmallVector<Parameter> parseParameters(Scanner &scanner) {
  SmallVector<Parameter> parameters;
  (void)scanner.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    Parameter &parameter = parameters.emplace_back();
    return failure(scanner.parseOperand(parameter.name) ||
                   (scanner.accept(":") && parseElementType(scanner, parameter.type)));
  });
  return parameters;
}

void Reader::skimFunction(FunctionOp::Properties &properties) {
  claim();
  if (failed(parseOptionalSymbolName(properties.function_name))) {
    (void)refuse("a name, such as @f");
    return;
  }
  const char *start = getPlace().previousEnd;
  parseParameters(*this);
  if (accept("=")) {
    trees.parseSeveral();
  } else if (!at("{")) {
    (void)refuse("'=' and a formula, or a block that ends in 'return'");
  } else {
    StringRef text = rest(), token;
    for (int open = 0; open || token.empty(); open += int{token == "{"} - int{token == "}"}) {
      token = takeToken(text);
      if (token.empty()) {
        emitError(getCurrentLocation(), "this brace is never closed");
        return;
      }
    }
    goTo(StringRef(token.end(), text.end() - token.end()));
  }
  properties.text = b.getStringAttr(StringRef(start, getPlace().previousEnd - start));
}

/// Returns the function's text, from its parameters on. If there is no such function, it returns an
/// empty text, and reports an error if `where` is valid.
StringRef Reader::findFunction(StringRef name, SMLoc where) {
  if (!ownFunctions)
    ownFunctions = findFunctions(source);
  // A function of another source does not see those of this one.
  bool isInSource = rest().end() == source.end();
  SmallVector<StringRef> known;
  for (const Functions *functions :
       {isInSource ? &std::as_const(*ownFunctions) : nullptr, &library.getFunctions()}) {
    if (functions && functions->contains(name))
      return functions->lookup(name);
    if (functions && where.isValid())
      llvm::append_range(known, functions->keys());
  }
  if (where.isValid())
    emitError(where) << "there is no function '@" << name << "'"
                     << (findScalarFunction(name)       ? "; a built-in function has no '@'"
                         : suggest(name, known).empty() ? "; an op is run by 'call'"
                                                        : suggest(name, known, "@"));
  return {};
}

Terms Reader::call(StringRef name, Terms arguments, SMLoc where) {
  StringRef text = findFunction(name, where);
  if (llvm::is_contained(activeCalls, name))
    emitError(where) << "'@" << name << "' would call itself without end";
  else if (activeCalls.size() == mostNestedCalls)
    emitError(where) << "calls may be nested at most " << mostNestedCalls << " deep";
  if (!isOk())
    return Terms(1);
  llvm::SaveAndRestore inSource(callInSource, rest().end() == source.end() ? where : callInSource);
  llvm::SaveAndRestore own(returned, std::optional<Terms>());
  Place caller = getPlace();
  goTo(text);
  activeCalls.push_back(name);
  within(Scope::Function, [&] {
    SmallVector<Parameter> parameters = parseParameters(*this);
    if (parameters.size() != arguments.size())
      emitError(where) << "'@" << name << "' takes " << parameters.size() << " value(s), got "
                       << arguments.size();
    for (auto [parameter, argument] : llvm::zip(parameters, arguments))
      if (auto variable = dyn_cast_or_null<VariableType>(parameter.type);
          variable && argument.getType())
        scopes.back().types.try_emplace(variable.getName(), argument.getType());
    for (auto [parameter, argument] : llvm::zip(parameters, arguments)) {
      if (auto variable = dyn_cast_or_null<VariableType>(parameter.type);
          variable && !scopes.back().types.contains(variable.getName()))
        emitError(where) << "no argument of '@" << name << "' has a dtype for "
                         << variable.getName() << "; convert one";
      if (parameter.type)
        argument = Term(terms.coerce(argument, resolveType(parameter.type, where), where));
      declare(parameter.name.name, argument, parameter.name.location);
    }
    if (accept("="))
      returned = evaluateAll(trees.parseSeveral());
    else
      readBlock();
    if (!returned)
      emitError(where) << "'@" << name << "' does not end in 'return'";
  });
  activeCalls.pop_back();
  goTo(caller);
  return isOk() ? *returned : Terms(1);
}

} // namespace opsmith::formulas
