// Prints a def's signature, and the parts of it that messages and hosts show.
#include "dialects/analysis/Overloads.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

static void printVariable(OpAsmPrinter &printer, TypeVariableAttr variable) {
  printer << variable.getName().getValue() << ": ";
  printDTypes(printer, variable.getContext(), variable.getAllowed());
  if (Type fallback = variable.getFallback(); isa_and_present<VariableType>(fallback))
    printer << " = wide<" << typeText(fallback) << '>';
  else if (fallback)
    printer << " = " << fallback;
}

static void printType(raw_ostream &stream, std::pair<DefOp, ParameterAttr> subject,
                      NamePrinter printName) {
  auto [def, parameter] = subject;
  SmallVector<ExprAttr> dims = parameter.getDims();
  auto printDims = [&] {
    llvm::interleaveComma(dims, stream, [&](ExprAttr dim) {
      printExpr(stream << (dim == def.getEachDim(parameter) ? "each " : ""), dim, printName);
    });
  };
  if (parameter.is(ParameterKind::Axis) || parameter.is(ParameterKind::Subscript) ||
      parameter.followsRank()) {
    stream << (parameter.is(ParameterKind::PerDimension)
                   ? "index"
                   : stringifyParameterKind(parameter.getKind()));
    stream << '<';
    printDims();
    stream << '>';
    return;
  }
  stream << (parameter.is(ParameterKind::InOut) ? "inout " : "")
         << (parameter.getOptional() ? "optional " : "")
         << (parameter.getStretches() ? "broadcast " : "");
  if (parameter.getLength()) {
    printExpr(stream << "list<", parameter.getLength(), printName);
    stream << ", ";
  }
  if (parameter.is(ParameterKind::Sizes))
    printDims();
  else
    stream << typeText(parameter.getElementType());
  if (parameter.isTensor() || parameter.is(ParameterKind::Indices)) {
    stream << '[';
    printDims();
    stream << ']';
  }
  stream << (parameter.getLength() ? ">" : "");
  if (parameter.getNumberType())
    stream << " or " << typeText(parameter.getNumberType());
}

static void printDefault(raw_ostream &stream, ParameterAttr parameter, NamePrinter printName) {
  if (!parameter.holdsIndices()) {
    stream << (isa<UnitAttr>(parameter.getFallback()) ? "all"
                                                      : literalText(parameter.getFallback()));
    return;
  }
  SmallVector<ExprAttr> items = exprsOf(parameter.getFallback());
  if (llvm::all_equal(items))
    printExpr(stream, items.front(), printName);
  else
    printExprList(stream, items, printName);
}

void DefOp::print(OpAsmPrinter &printer) {
  raw_ostream &stream = printer.getStream();
  auto printName = [&](unsigned i) {
    if (std::optional<unsigned> size = findSummed(i))
      printer << "sum(" << getBody()->getArgument(*size) << ')';
    else
      printer << getBody()->getArgument(i);
  };
  auto printParameters = [&](bool results) {
    auto listed = llvm::filter_to_vector(getParameters(), [&](ParameterAttr parameter) {
      return parameter.is(ParameterKind::Result) == results;
    });
    if (results && listed.empty())
      return;
    llvm::interleaveComma(listed, stream << (results ? " -> (" : "("), [&](ParameterAttr each) {
      if (!results && getKeywords() == getParameterNumber(each))
        stream << "*, ";
      if (each.getArgument() < 0)
        stream << '%' << each.getName().getValue();
      else
        printName(each.getArgument());
      printType(stream << ": ", {*this, each}, printName);
      if (each.getFallback())
        printDefault(stream << " = ", each, printName);
    });
    stream << ')';
  };
  auto startClause = [&](StringRef keyword) {
    printer.printNewline();
    stream << "    " << keyword;
  };

  (printer << (getIsPrivate() ? " private " : " ")).printSymbolName(getDefName());
  if (!getVariables().empty()) {
    llvm::interleaveComma(getVariables(), printer << '<',
                          [&](TypeVariableAttr variable) { printVariable(printer, variable); });
    printer << '>';
  }
  printParameters(false);
  printParameters(true);
  if (getDoc()) {
    startClause("doc");
    for (StringRef line : llvm::split(*getDoc(), '\n'))
      (printer << ' ').printString(line);
  }
  if (getGradientOf()) {
    startClause("gradient of ");
    printer.printSymbolName(*getGradientOf());
  }
  for (ClauseAttr clause : getClauses()) {
    startClause(clause.isLet()                         ? "let "
                : clause.getTarget() == shortcutTarget ? "shortcut when "
                : clause.isWhen()                      ? "when "
                                                       : "require ");
    if (clause.getPerDimension())
      stream << (clause.isLet() ? "*" : "each ");
    if (clause.isLet())
      printer << getBody()->getArgument(clause.getTarget()) << " = ";
    printExpr(stream, clause.getExpr(), printName);
    if (clause.getMessage())
      (printer << ", ").printString(clause.getMessage());
  }
  for (ExclusionAttr exclusion : getExclusions()) {
    startClause("exclude ");
    llvm::interleave(
        llvm::zip(exclusion.getTypes(), exclusion.getSets()), printer,
        [&](auto pair) {
          printDTypes(printer << typeText(std::get<0>(pair)) << ": ", getContext(),
                      std::get<1>(pair));
        },
        " and ");
    (printer << ", ").printString(exclusion.getMessage());
  }
  if (size_t count = getSpecialized().size()) {
    startClause("specialize ");
    llvm::interleaveComma(getSpecialized(), printer, printName);
    StringRef separator = " for [";
    for (ArrayRef<int64_t> left = getSpecializedValues(); left.size() >= count;
         left = left.drop_front(count)) {
      llvm::interleaveComma(left.take_front(count), printer << std::exchange(separator, ", ["));
      printer << ']';
    }
  }
  printer.printOptionalAttrDictWithKeyword((*this)->getDiscardableAttrDictionary().getValue());
  (printer << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

template <typename Subject>
static std::string textOf(DefOp def, Subject subject,
                          void (*print)(raw_ostream &, Subject, NamePrinter)) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  print(stream, subject, [&](unsigned i) { stream << def.getArgumentName(i); });
  return text;
}

std::string DefOp::describe(ExprAttr expr) { return textOf(*this, expr, printExpr); }

std::string DefOp::describeType(ParameterAttr parameter) {
  return textOf(*this, std::pair(*this, parameter), printType);
}

std::string DefOp::describeDefault(ParameterAttr parameter) {
  if (parameter.getOptional() || isa<UnitAttr>(parameter.getFallback()))
    return "None";
  return textOf(*this, parameter, printDefault);
}

} // namespace opsmith
