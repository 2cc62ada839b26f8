// Parses and prints element types, such as `f32`, `T` and `real<T>`, and sets of dtypes.
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// MLIR's own `complex<...>` holds a builtin type, which starts with no capital.
static bool startsDerivedType(const char *text) {
  for (StringRef prefix : {"real<", "complex<"})
    if (strncmp(text, prefix.data(), prefix.size()) == 0)
      return prefix.front() == 'r' || llvm::isUpper(text[prefix.size()]);
  return false;
}

ParseResult parseElementType(OpAsmParser &parser, Type &type) {
  if (StringRef form; startsDerivedType(parser.getCurrentLocation().getPointer())) {
    if (parser.parseKeyword(&form) || parser.parseLess() || parseElementType(parser, type) ||
        parser.parseGreater())
      return failure();
    type = derive(type, form == "complex");
    return success();
  }
  if (OptionalParseResult parsed = parser.parseOptionalType(type); parsed.has_value())
    return *parsed;
  StringRef name;
  SMLoc where = parser.getCurrentLocation();
  if (failed(parser.parseOptionalKeyword(&name)))
    return parser.emitError(where) << "expected a dtype or a type variable";
  if (std::optional<DType> dtype = parseDType(name))
    return parser.emitError(where) << "in a source, " << name << " is written "
                                   << typeText(typeOf(parser.getContext(), *dtype));
  type = VariableType::get(parser.getContext(), name);
  return success();
}

ParseResult parseDType(OpAsmParser &parser, Type &type) {
  SMLoc where = parser.getCurrentLocation();
  if (parseElementType(parser, type))
    return failure();
  if (!dtypeOf(type))
    return parser.emitError(where) << "'" << typeText(type) << "' is not a dtype";
  return success();
}

ParseResult parseDTypes(OpAsmParser &parser, DTypeSet &set) {
  SMLoc where = parser.getCurrentLocation();
  StringRef name;
  set = 0;
  if (failed(parser.parseOptionalKeyword(&name)))
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
      Type member;
      if (parseDType(parser, member))
        return failure();
      set |= 1U << *dtypeOf(member);
      return success();
    });
  for (const dtypes::Class &known : dtypes::classes)
    if (known.name == name)
      set = known.members;
  if (set)
    return success();
  InFlightDiagnostic error = parser.emitError(where) << "expected a list of dtypes, or one of ";
  llvm::interleaveComma(dtypes::classes, error, [&](auto known) { error << known.name; });
  return error;
}

void printDTypes(OpAsmPrinter &printer, MLIRContext *context, DTypeSet set) {
  for (const dtypes::Class &known : dtypes::classes)
    if (known.members == set)
      return (void)(printer << known.name);
  llvm::interleaveComma(membersOf(set), printer << '[',
                        [&](DType dtype) { printer << typeOf(context, dtype); });
  printer << ']';
}

std::string typeText(Type type) {
  if (auto derived = dyn_cast<DerivedType>(type))
    return (derived.getIsComplex() ? "complex<" : "real<") + typeText(derived.getVariable()) + ">";
  if (auto variable = dyn_cast<VariableType>(type))
    return variable.getName().str();
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

void printElementType(OpAsmPrinter &printer, Operation *, Type type) { printer << typeText(type); }

ParseResult parseElementTypes(OpAsmParser &parser, SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList(
      [&] { return parseElementType(parser, types.emplace_back()); });
}

void printElementTypes(OpAsmPrinter &printer, Operation *, TypeRange types) {
  llvm::interleaveComma(types, printer, [&](Type type) { printer << typeText(type); });
}

} // namespace opsmith
