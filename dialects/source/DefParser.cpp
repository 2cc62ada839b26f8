// Parses a def's signature. Names may be used before they are declared, so the parser
// numbers each at its first mention, and makes it that argument of the body.
#include "dialects/analysis/Overloads.h"
#include "dialects/source/Syntax.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace opsmith {
namespace {

/// A parameter, as far as it has been parsed.
struct Draft {
  ParameterKind kind = ParameterKind::Scalar;
  int argument = -1;
  Type type, numberType;
  SmallVector<ExprAttr> dims;
  Attribute fallback;
  ExprAttr length;
  bool optional = false, stretches = false;
};

class DefParser {
public:
  explicit DefParser(OpAsmParser &parser)
      : parser(parser), context(parser.getContext()), exprs(parser, names) {}

  ParseResult parse(OperationState &state);

private:
  ParseResult parseVariable();
  ParseResult parseParameter(bool isResult);
  ParseResult parseType(const Name &name, bool isResult, Draft &draft);
  ParseResult parseValueType(const Name &name, Draft &draft);
  ParseResult parseItemDim(Draft &draft);
  ParseResult checkSums();
  ParseResult parseDefault(Draft &draft);
  ParseResult parseIndexDefault(size_t count, Attribute &fallback);
  ParseResult parseVariableDefault(Type &fallback);
  ParseResult parseClauses();
  ParseResult parseExclusion();
  ParseResult parseSpecialization();
  ParseResult parseText(std::string &text, StringRef separator);

  OpAsmParser &parser;
  MLIRContext *context;
  SmallVector<Name> names;
  ExprParser exprs;
  DenseMap<unsigned, Type> types; // of the names that are not sizes
  SmallVector<Attribute> variables, parameters, clauses, exclusions;
  llvm::SmallMapVector<int32_t, int32_t, 2> each; // with their sums
  std::optional<std::string> doc;
  StringAttr gradientOf;
  SmallVector<int32_t> specialized;
  SmallVector<int64_t> specializedValues;
};

} // namespace

ParseResult DefParser::parse(OperationState &state) {
  using Delimiter = AsmParser::Delimiter;
  auto &properties = state.getOrAddProperties<DefOp::Properties>();
  auto parseInput = [&]() -> ParseResult {
    if (properties.keywords || failed(parser.parseOptionalStar()))
      return parseParameter(false);
    properties.keywords =
        parser.getBuilder().getI32IntegerAttr(static_cast<int32_t>(parameters.size()));
    return success();
  };
  if (succeeded(parser.parseOptionalKeyword("private")))
    properties.is_private = UnitAttr::get(context);
  if (parser.parseSymbolName(properties.def_name) ||
      parser.parseCommaSeparatedList(Delimiter::OptionalLessGreater,
                                     [&] { return parseVariable(); }) ||
      parser.parseCommaSeparatedList(Delimiter::Paren, parseInput))
    return failure();
  if (succeeded(parser.parseOptionalArrow()) &&
      parser.parseCommaSeparatedList(Delimiter::Paren, [&] { return parseParameter(true); }))
    return failure();
  if (parseClauses() || checkSums() || parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();

  Builder &builder = parser.getBuilder();
  SmallVector<Attribute> shown = llvm::map_to_vector(names, [&](const Name &name) -> Attribute {
    return builder.getStringAttr(name.name.drop_front());
  });
  SmallVector<int32_t> pairs;
  for (auto [size, sum] : each) {
    pairs.append({size, sum});
    if (sum >= 0)
      shown[sum] = builder.getStringAttr("sum(" + names[size].name.drop_front() + ")");
  }
  properties.names = builder.getArrayAttr(shown);
  if (!pairs.empty())
    properties.each = builder.getDenseI32ArrayAttr(pairs);
  properties.variable_list = builder.getArrayAttr(variables);
  properties.parameter_list = builder.getArrayAttr(parameters);
  properties.clause_list = builder.getArrayAttr(clauses);
  if (!exclusions.empty())
    properties.exclusion_list = builder.getArrayAttr(exclusions);
  if (!specialized.empty())
    properties.specialized = builder.getDenseI32ArrayAttr(specialized);
  if (!specializedValues.empty())
    properties.specialized_values = builder.getDenseI64ArrayAttr(specializedValues);
  if (doc)
    properties.doc = builder.getStringAttr(*doc);
  properties.gradient_of = gradientOf;
  SmallVector<OpAsmParser::Argument> arguments = argumentsFor(parser, names);
  for (auto [position, type] : types)
    arguments[position].type = type;
  return parser.parseRegion(*state.addRegion(), arguments);
}

/// `T: float = f32`, or `T: [f32, f64]`.
ParseResult DefParser::parseVariable() {
  StringRef name;
  DTypeSet allowed = 0;
  Type fallback;
  if (parser.parseKeyword(&name) || parser.parseColon() || parseDTypes(parser, allowed) ||
      (succeeded(parser.parseOptionalEqual()) && parseVariableDefault(fallback)))
    return failure();
  variables.push_back(
      TypeVariableAttr::get(context, StringAttr::get(context, name), allowed, fallback));
  return success();
}

/// `f32`, or `wide<T>`.
ParseResult DefParser::parseVariableDefault(Type &fallback) {
  if (failed(parser.parseOptionalKeyword("wide")))
    return parseDType(parser, fallback);
  StringRef name;
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseGreater())
    return failure();
  fallback = VariableType::get(context, name);
  return success();
}

ParseResult DefParser::parseParameter(bool isResult) {
  Name name;
  Draft draft;
  if (parser.parseOperand(name, /*allowResultNumber=*/false) || parser.parseColon() ||
      parseType(name, isResult, draft))
    return failure();
  SMLoc where = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalKeyword("or")) && parseElementType(parser, draft.numberType))
    return failure();
  if (succeeded(parser.parseOptionalEqual()) && parseDefault(draft))
    return failure();
  parameters.push_back(parser.getChecked<ParameterAttr>(
      where, context, StringAttr::get(context, name.name.drop_front()), draft.kind, draft.argument,
      draft.type, arrayOf(context, draft.dims), draft.fallback, draft.length, draft.numberType,
      draft.optional, draft.stretches));
  return success(static_cast<bool>(parameters.back()));
}

ParseResult DefParser::parseType(const Name &name, bool isResult, Draft &draft) {
  bool isInOut = !isResult && succeeded(parser.parseOptionalKeyword("inout"));
  draft.optional = succeeded(parser.parseOptionalKeyword("optional"));
  draft.stretches = succeeded(parser.parseOptionalKeyword("broadcast"));
  SMLoc where = parser.getCurrentLocation();
  draft.type = parser.getBuilder().getIndexType();
  StringRef word;
  if (failed(parser.parseOptionalKeyword(
          &word, {"axis", "axes", "permutation", "reversal", "subscript", "list"}))) {
    if (parseValueType(name, draft))
      return failure();
  } else if (word != "list") {
    draft.kind = *symbolizeParameterKind(word);
    auto parseName = [&] { return exprs.parseName(draft.dims.emplace_back()); };
    bool takesSeveral = word == "permutation" || word == "reversal";
    if (parser.parseLess() ||
        (takesSeveral ? parser.parseCommaSeparatedList(parseName) : parseName()) ||
        parser.parseGreater())
      return failure();
  } else {
    if (parser.parseLess() || exprs.parseName(draft.length) || parser.parseComma())
      return failure();
    bool holdsSizes = *parser.getCurrentLocation().getPointer() == 'e';
    draft.kind = ParameterKind::Sizes;
    if (holdsSizes ? parseItemDim(draft) : parseValueType(name, draft))
      return failure();
    if (!holdsSizes && draft.kind != ParameterKind::Input)
      return parser.emitError(where)
             << "a list holds tensors or sizes, as in list<%n, T[%m]> or list<%n, each %size>";
    if (parser.parseGreater())
      return failure();
  }
  if (!isResult && !isInOut)
    return success();
  if (draft.kind != ParameterKind::Input)
    return parser.emitError(where)
           << (isResult ? "a result" : "an inout parameter") << " must be a tensor, such as T[%n]";
  draft.kind = isResult ? ParameterKind::Result : ParameterKind::InOut;
  return success();
}

/// A scalar, an index, a tensor, a fixed number of indices, or an index for each dimension.
ParseResult DefParser::parseValueType(const Name &name, Draft &draft) {
  if (parseElementType(parser, draft.type))
    return failure();
  bool hasDims = *parser.getCurrentLocation().getPointer() == '[';
  if (draft.type.isIndex())
    draft.kind = hasDims ? ParameterKind::Indices : ParameterKind::Index;
  else
    draft.kind = hasDims ? ParameterKind::Input : ParameterKind::Scalar;
  if (draft.kind == ParameterKind::Index && succeeded(parser.parseOptionalLess()))
    draft.kind = ParameterKind::PerDimension;

  // For `%kernel: index[%kh, %kw]`, the body gets `%kh` and `%kw`, and has no `%kernel`.
  if (draft.kind != ParameterKind::Indices) {
    auto *known = llvm::find_if(names, [&](const Name &other) { return other.name == name.name; });
    draft.argument = static_cast<int>(known - names.begin());
    if (known == names.end())
      names.push_back(name);
    if (draft.kind == ParameterKind::PerDimension)
      return failure(exprs.parseName(draft.dims.emplace_back()) || parser.parseGreater());
    if (draft.type.isIndex())
      draft.dims.push_back(ExprAttr::operand(context, draft.argument));
    else
      types[draft.argument] = hasDims ? opsmith::TensorType::get(context) : draft.type;
  }
  if (!hasDims)
    return success();
  return draft.length ? parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                                       [&] { return parseItemDim(draft); })
                      : exprs.parseList(draft.dims);
}

ParseResult DefParser::parseItemDim(Draft &draft) {
  SMLoc where = parser.getCurrentLocation();
  bool isEach = succeeded(parser.parseOptionalKeyword("each"));
  ExprAttr &dim = draft.dims.emplace_back();
  // After a size by itself, the `>` that closes the list must not be taken for a comparison.
  if (draft.kind == ParameterKind::Sizes ? exprs.parseName(dim) : exprs.parseItem(dim))
    return failure();
  if (!isEach)
    return success();
  if (!dim.is(ExprKind::Operand) && !dim.is(ExprKind::Pack))
    return parser.emitError(where) << "'each' takes the name of a size or of a pack";
  each[static_cast<int32_t>(dim.getPosition())] =
      dim.isPack() ? -1 : static_cast<int32_t>(exprs.sumOf(dim).getPosition());
  return success();
}

ParseResult DefParser::checkSums() {
  for (auto [position, name] : llvm::enumerate(names))
    if (name.name.ends_with(sumSuffix) &&
        !llvm::is_contained(llvm::make_second_range(each), position))
      return parser.emitError(name.location)
             << "'" << name.name.drop_back(sumSuffix.size())
             << "' has no sum, which only a list's 'each' size has, and not a pack";
  return success();
}

ParseResult DefParser::parseDefault(Draft &draft) {
  if (draft.kind == ParameterKind::Index || draft.kind == ParameterKind::Indices)
    return parseIndexDefault(draft.dims.size(), draft.fallback);
  if (failed(parser.parseOptionalKeyword("all")))
    return parseLiteral(parser, draft.fallback);
  draft.fallback = UnitAttr::get(context);
  return success();
}

/// One expression for all items, or `[a, b]`.
ParseResult DefParser::parseIndexDefault(size_t count, Attribute &fallback) {
  SmallVector<ExprAttr> items;
  if (*parser.getCurrentLocation().getPointer() == '[') {
    if (exprs.parseList(items))
      return failure();
  } else {
    ExprAttr each;
    if (exprs.parse(each))
      return failure();
    items.assign(count, each);
  }
  fallback = arrayOf(context, items);
  return success();
}

/// One string or several.
ParseResult DefParser::parseText(std::string &text, StringRef separator) {
  SMLoc where = parser.getCurrentLocation();
  if (parser.parseString(&text))
    return failure();
  for (std::string more; succeeded(parser.parseOptionalString(&more));)
    text.append(separator).append(more);
  if (!llvm::json::isUTF8(text) || StringRef(text).contains('\0'))
    return parser.emitError(where) << "this text must be in UTF-8, with no zero byte";
  return success();
}

ParseResult DefParser::parseClauses() {
  if (succeeded(parser.parseOptionalKeyword("doc")) && parseText(doc.emplace(), "\n"))
    return failure();
  for (StringRef keyword;
       succeeded(parser.parseOptionalKeyword(&keyword, {"let", "require", "when", "shortcut",
                                                        "exclude", "specialize", "gradient"}));) {
    ExprAttr target, expr;
    std::string message;
    if (keyword == "let") {
      bool isPack = succeeded(parser.parseOptionalStar());
      if (exprs.parseName(target) || parser.parseEqual() || exprs.parse(expr))
        return failure();
      clauses.push_back(
          ClauseAttr::get(context, static_cast<int>(target.getValue()), expr, {}, isPack));
    } else if (keyword == "exclude") {
      if (parseExclusion())
        return failure();
    } else if (keyword == "gradient") {
      if (gradientOf)
        return parser.emitError(parser.getCurrentLocation()) << "an op is the gradient of one op";
      if (parser.parseKeyword("of") || parser.parseSymbolName(gradientOf))
        return failure();
    } else if (keyword == "specialize") {
      if (parseSpecialization())
        return failure();
    } else if (keyword == "when" || keyword == "shortcut") {
      bool isShortcut = keyword == "shortcut";
      if ((isShortcut && parser.parseKeyword("when")) || exprs.parse(expr))
        return failure();
      clauses.push_back(ClauseAttr::get(context, isShortcut ? shortcutTarget : -1, expr, {}));
    } else {
      bool isEach = succeeded(parser.parseOptionalKeyword("each"));
      if (exprs.parse(expr) || parser.parseComma() || parseText(message, ""))
        return failure();
      clauses.push_back(
          ClauseAttr::get(context, -1, expr, StringAttr::get(context, message), isEach));
    }
  }
  return success();
}

/// `S: complex and T: [f32, f64], "message"`
ParseResult DefParser::parseExclusion() {
  SmallVector<Type> excluded;
  SmallVector<DTypeSet> sets;
  std::string message;
  do {
    if (parseElementType(parser, excluded.emplace_back()) || parser.parseColon() ||
        parseDTypes(parser, sets.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalKeyword("and")));
  if (parser.parseComma() || parseText(message, ""))
    return failure();
  exclusions.push_back(
      ExclusionAttr::get(context, excluded, sets, StringAttr::get(context, message)));
  return success();
}

/// `%k`, `%k for 3, 5`, or `%kh, %kw for [3, 3], [1, 7]`
ParseResult DefParser::parseSpecialization() {
  if (!specialized.empty())
    return parser.emitError(parser.getCurrentLocation())
           << "an op has one 'specialize' clause, which may name several sizes";
  auto parseSize = [&] {
    ExprAttr size;
    if (exprs.parseName(size))
      return failure();
    specialized.push_back(static_cast<int32_t>(size.getPosition()));
    return success();
  };
  auto parseSet = [&]() -> ParseResult {
    SMLoc where = parser.getCurrentLocation();
    size_t before = specializedValues.size();
    auto parseValue = [&] { return parser.parseInteger(specializedValues.emplace_back()); };
    if (*where.getPointer() == '['
            ? parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseValue)
            : parseValue())
      return failure();
    if (specializedValues.size() - before == specialized.size())
      return success();
    return parser.emitError(where) << "this needs one value for each size that 'specialize' names, "
                                      "as in '%k for 3, 5' or '%kh, %kw for [3, 3], [5, 5]'";
  };
  return failure(
      parser.parseCommaSeparatedList(parseSize) ||
      (succeeded(parser.parseOptionalKeyword("for")) && parser.parseCommaSeparatedList(parseSet)));
}

ParseResult parseDef(OpAsmParser &parser, OperationState &state) {
  return DefParser(parser).parse(state);
}

} // namespace opsmith
