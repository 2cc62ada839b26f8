#include "codegen/library/Header.h"
#include "codegen/library/Description.h"
#include "codegen/library/Embedded.h"
#include "codegen/library/Tables.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace opsmith {
namespace {

/// The fragments of a wrapper that come from some of the op's parameters.
struct Wrapping {
  SmallVector<std::string> declarations, values;

  /// The array, and then its length, as `opsmith_call` takes them.
  std::string pass(StringRef array) const {
    return values.empty() ? "NULL, 0" : formatv("{0}, {1}", array, values.size()).str();
  }
  std::string define(StringRef array) const {
    if (values.empty())
      return "";
    return formatv("  const OpsmithValue {0}[] = {{{1}};\n", array, join(values, ", "));
  }
};

} // namespace

/// Keeps an author's text from ending the comment, starting another, or forming a trigraph.
static void printComment(raw_ostream &stream, StringRef text) {
  stream << "/*";
  for (StringRef line : split(text, '\n')) {
    stream << (line.empty() ? "" : " ");
    char previous = ' ';
    for (char c : line) {
      bool joins = (previous == '*' && c == '/') || (previous == '/' && c == '*') ||
                   (previous == '?' && c == '?');
      stream << (joins ? " " : "") << (static_cast<unsigned char>(c) < ' ' ? ' ' : c);
      previous = c;
    }
    stream << "\n *";
  }
  stream << "/\n";
}

/// The underscore after each name keeps it from being a keyword or a macro. With `takesOneAxis`, an
/// `axes` is one integer, and else a list.
static void addParameter(Wrapping &passing, ParameterAttr parameter, bool takesOneAxis) {
  std::string name = parameter.getName().str() + "_";
  size_t length = parameter.getDims().size();
  auto passArray = [&](StringRef item, StringRef wrapper) {
    passing.declarations.push_back(formatv("const {0} *{1}, int64_t {1}count", item, name));
    passing.values.push_back(formatv("{0}({1}, {1}count)", wrapper, name));
  };
  if (parameter.is(ParameterKind::Subscript)) {
    passArray("OpsmithSubscriptPart", "opsmith_subscript");
  } else if (parameter.is(ParameterKind::Sizes)) {
    passArray("int64_t", "opsmith_ints");
  } else if (parameter.followsRank() && !(takesOneAxis && parameter.is(ParameterKind::Axes))) {
    passArray("int64_t", "opsmith_ints");
    if (parameter.getFallback())
      passing.values.back() = name + " ? " + passing.values.back() + " : opsmith_default()";
  } else if (parameter.getLength()) {
    passArray("DLTensor", "opsmith_tensor_list");
  } else if (parameter.isTensor() && !parameter.getNumberType()) {
    passing.declarations.push_back("const DLTensor *" + name);
    passing.values.push_back(formatv(parameter.getOptional()
                                         ? "{0} ? opsmith_tensor({0}) : opsmith_default()"
                                         : "opsmith_tensor({0})",
                                     name));
  } else if (parameter.is(ParameterKind::Index) || parameter.is(ParameterKind::Axis) ||
             parameter.is(ParameterKind::Axes)) {
    passing.declarations.push_back("int64_t " + name);
    passing.values.push_back("opsmith_int(" + name + ")");
  } else if (parameter.is(ParameterKind::Indices)) {
    passing.declarations.push_back(formatv("const int64_t {0}[{1}]", name, length));
    passing.values.push_back(
        formatv("{0} ? opsmith_ints({0}, {1}) : opsmith_default()", name, length));
  } else {
    passing.declarations.push_back("OpsmithValue " + name);
    passing.values.push_back(name);
  }
}

static void printFunction(raw_ostream &stream, StringRef name, ArrayRef<std::string> declarations,
                          StringRef body) {
  stream << "static inline OpsmithStatus " << name << "(";
  for (const std::string &declaration : declarations)
    stream << "\n    " << declaration << ",";
  stream << "\n    OpsmithContext *context) {\n" << body << "}\n";
}

static void printWrappers(raw_ostream &stream, StringRef getter, DefOp def, const std::string &name,
                          bool takesOneAxis) {
  Wrapping arguments, results;
  for (ParameterAttr parameter : def.getParameters())
    addParameter(parameter.is(ParameterKind::Result) ? results : arguments, parameter,
                 takesOneAxis);
  // A default of `wide<T>` follows the inputs, as the dtypes of most results do.
  bool choosesDType = any_of(def.getVariables(), [&](TypeVariableAttr variable) {
    return def.isFreeVariable(VariableType::get(def.getContext(), variable.getName())) &&
           !isa_and_present<VariableType>(variable.getFallback());
  });
  printFunction(stream, name,
                to_vector(concat<std::string>(arguments.declarations, results.declarations)),
                arguments.define("arguments") + results.define("results") +
                    formatv("  return opsmith_call({0}(), {1}, {2}, context);\n", getter,
                            arguments.pass("arguments"), results.pass("results"))
                        .str());
  if (results.values.empty())
    return;

  if (choosesDType)
    arguments.declarations.emplace_back("const DLDataType *dtype");
  arguments.declarations.push_back(formatv("OpsmithShape shapes[{0}]", results.values.size()));
  printFunction(stream << '\n', name + "_infer", arguments.declarations,
                arguments.define("arguments") +
                    formatv("  return opsmith_infer({0}(), {1}, {2}, {3}, context);\n", getter,
                            arguments.pass("arguments"), choosesDType ? "dtype" : "NULL",
                            results.pass("shapes"))
                        .str());
}

/// An op with an `axes` has two sets of wrappers: `name` takes one axis, and `name_axes` a list.
static bool hasAxes(DefOp def) {
  return any_of(def.getParameters(),
                [](ParameterAttr each) { return each.is(ParameterKind::Axes); });
}

static void printOp(raw_ostream &stream, StringRef library, DefOp def, const std::string &name) {
  std::string getter = opGetter(library, def), doc = describeDoc(def);
  stream << "\nconst OpsmithOp *" << getter << "(void);\n\n";
  printComment(stream, describeSignature(def) + (doc.empty() ? "" : "\n\n" + doc));
  printWrappers(stream, getter, def, name, /*takesOneAxis=*/true);
  if (!hasAxes(def))
    return;
  printComment(stream << '\n', "The same, with a list of axes. NULL stands for a default.");
  printWrappers(stream, getter, def, name + "_axes", /*takesOneAxis=*/false);
}

/// Whether C or C++ reserves a wrapper's name. A wrapper is named `library_op`, so only reserved
/// names with an underscore inside can clash.
static bool isReserved(StringRef name) {
  return Regex("^((static|dynamic|const|reinterpret)_cast|static_assert|thread_local|typeof_unqual|"
               "co_(await|return|yield)|(and|not|or|xor)_eq|"
               "(s?size|ptrdiff|wchar|char[0-9]+|u?int(_least|_fast)?([0-9]+|ptr|max))_t)$")
      .match(name);
}

Expected<std::string> generateHeader(StringRef library, ArrayRef<DefOp> defs) {
  std::string text, guard = "OPSMITH_LIBRARY_" + library.str() + "_H";
  raw_string_ostream stream(text);
  stream << headerMark << "#ifndef " << guard << "\n#define " << guard << "\n\n"
         << embeddedAbiHeader() << "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
         << "const OpsmithLibrary *" << libraryGetter(library) << "(void);\n";
  StringSet<> taken;
  for (DefOp def : defs) {
    if (def != def.getOverloads().front())
      continue;
    std::string name = (library + "_" + def.getDefName()).str();
    if (isReserved(name))
      return createStringError("'" + name + "' is reserved in C or C++; rename the library or '" +
                               def.getDefName() + "'");
    SmallVector<std::string> functions{name, name + "_infer"};
    if (hasAxes(def))
      functions.append({name + "_axes", name + "_axes_infer"});
    for (const std::string &function : functions)
      if (!taken.insert(function).second)
        return createStringError("two ops would both need the C name '" + function + "'; rename '" +
                                 def.getDefName() + "'");
    printOp(stream, library, def, name);
  }
  stream << "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";
  return text;
}

} // namespace opsmith
