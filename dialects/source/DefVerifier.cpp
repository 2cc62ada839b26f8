// The verifier of a def's signature, and of the order of its statements.
#include "dialects/analysis/CombinerLaws.h"
#include "dialects/analysis/Exclusions.h"
#include "dialects/analysis/SizeSolver.h"
#include "dialects/analysis/Specialization.h"
#include "dialects/analysis/Statement.h"
#include "dialects/source/Limits.h"
#include "dialects/source/PackRules.h"
#include "dialects/source/StatementRules.h"
#include "dialects/source/Syntax.h"
#include "dialects/support/Walks.h"
#include "runtime/generated.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opsmith {

/// Names reach C headers, linkers and Python.
static bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

/// A `permutation` and a `reversal` may name several tensors. Other kinds name one thing.
static bool namesArguments(ParameterAttr parameter) {
  SmallVector<ExprAttr> dims = parameter.getDims();
  bool takesSeveral = parameter.arranges() && !parameter.is(ParameterKind::Axes);
  return (dims.size() == 1 || (takesSeveral && !dims.empty())) &&
         llvm::all_of(dims, [](ExprAttr dim) { return dim.is(ExprKind::Operand); });
}

/// Checks what the custom syntax cannot get wrong, but the generic one can.
static LogicalResult verifyStructure(DefOp def) {
  unsigned count = def.getBody()->getNumArguments();
  auto inRange = [&](ExprAttr expr) {
    return llvm::all_of(expr.getPositions(), [&](unsigned position) { return position < count; });
  };
  bool valid = def.getNames().size() == count, inResults = false;
  ArrayRef<int32_t> each = def.getEach();
  valid &= each.size() % 2 == 0;
  for (auto [i, position] : llvm::enumerate(each))
    valid &= static_cast<unsigned>(position) < def.getBody()->getNumArguments()
                 ? def.getBody()->getArgument(position).getType().isIndex()
                 : i % 2 && position == -1;
  for (ParameterAttr parameter : def.getParameters()) {
    bool namesOne = parameter.getKind() >= ParameterKind::Axis;
    valid &= !parameter.isTemp() && llvm::all_of(parameter.getDims(), inRange) &&
             (!parameter.getLength() || inRange(parameter.getLength())) &&
             (parameter.holdsIndices() || namesOne) == parameter.getElementType().isIndex() &&
             (parameter.is(ParameterKind::Indices) ||
                      (namesOne && !parameter.is(ParameterKind::PerDimension))
                  ? parameter.getArgument() == -1
                  : static_cast<unsigned>(parameter.getArgument()) < count) &&
             (!namesOne || namesArguments(parameter)) &&
             (!parameter.is(ParameterKind::Index) || parameter.getDims().size() == 1) &&
             (!parameter.is(ParameterKind::Scalar) || parameter.getDims().empty()) &&
             (!inResults || parameter.is(ParameterKind::Result));
    inResults = parameter.is(ParameterKind::Result);
    if (parameter.holdsIndices() && parameter.getFallback())
      valid &= llvm::all_of(exprsOf(parameter.getFallback()), inRange);
  }
  for (ExclusionAttr exclusion : def.getExclusions())
    valid &= exclusion.getTypes().size() == exclusion.getSets().size();
  for (ClauseAttr clause : def.getClauses())
    valid &= inRange(clause.getExpr()) &&
             (!clause.isLet() || static_cast<unsigned>(clause.getTarget()) < count) &&
             !(clause.isWhen() && clause.getPerDimension());
  return valid ? success() : def.emitError() << "the signature does not match the body's arguments";
}

static LogicalResult verifyVariables(DefOp def) {
  if (def.getVariables().size() > MAX_TYPE_VARIABLES)
    return def.emitError() << "an op may have at most " << int{MAX_TYPE_VARIABLES}
                           << " type variables";
  unsigned free = 0;
  for (auto [number, variable] : llvm::enumerate(def.getVariables())) {
    Type type = VariableType::get(def.getContext(), variable.getName());
    auto error = [&] { return def.emitError() << "type variable '" << typeText(type) << "' "; };
    // Lowercase words are reserved for kinds of parameters, such as `axis` and `list`.
    if (variable.getName().empty() || !llvm::isUpper(variable.getName().strref().front()))
      return error() << "must start with a capital letter";
    if (def.findVariable(type) != number)
      return error() << "is declared twice";
    if (!variable.getAllowed() || variable.getAllowed() & ~dtypes::any)
      return error() << "allows no dtype";
    if (llvm::none_of(def.getParameters(), [&](ParameterAttr parameter) {
          return parameter.isTensor() && parameter.getElementType() == type;
        }))
      return error() << "is not the dtype of any tensor";
    if (def.isFreeVariable(type) && ++free > 1)
      return error() << "is the second that no input decides, and a call can choose only one";
    if (!variable.getFallback())
      continue;
    if (!def.isFreeVariable(type))
      return error() << "has a default, but an input always decides it";
    Type fallback = variable.getFallback();
    if (isa<VariableType>(fallback) && (!def.findVariable(fallback) || fallback == type))
      return error() << "defaults to wide<" << typeText(fallback) << ">, so '" << typeText(fallback)
                     << "' must be the type variable of an input";
    if (!def.getPossible(fallback))
      return error() << "does not allow its default, " << fallback;
    for (DType dtype : membersOf(def.getPossible(fallback)))
      if (dtype = isa<VariableType>(fallback) ? wide_dtype(dtype) : dtype;
          !(variable.getAllowed() >> dtype & 1))
        return error() << "does not allow its default, " << typeOf(def.getContext(), dtype);
  }
  return success();
}

/// Checks that an expression is of the right sort, and mentions only sizes.
static LogicalResult verifySizeExpr(DefOp def, Location location, ExprAttr expr, bool condition,
                                    bool perDimension = false) {
  if (condition ? !expr.isCondition() : !expr.isIndex())
    return emitError(location) << "'" << def.describe(expr) << "' is not "
                               << (condition ? "a condition" : "an index expression");
  for (unsigned position : expr.getPositions())
    if (!def.getBody()->getArgument(position).getType().isIndex())
      return emitError(location) << "'%" << def.getArgumentName(position)
                                 << "' is a tensor or a scalar, and cannot be a size";
    else if (def.isEach(position))
      return emitError(location) << "'%" << def.getArgumentName(position)
                                 << "' differs among a list's items, so a signature can use it "
                                    "only as a dimension of a list, or in 'sum'";
    else if (!perDimension && def.findPerDimension(position))
      return emitError(location)
             << "'%" << def.getArgumentName(position)
             << "' has an integer for each dimension, so a signature can use it "
                "only in 'let *%pack' and 'require each'";
  return success();
}

static Location locationOf(DefOp def, ParameterAttr parameter) {
  return parameter.getArgument() < 0 ? def.getLoc()
                                     : def.getBody()->getArgument(parameter.getArgument()).getLoc();
}

static InFlightDiagnostic errorIn(DefOp def, ParameterAttr parameter) {
  return emitError(locationOf(def, parameter)) << "'%" << parameter.getName().getValue() << "' ";
}

static LogicalResult verifyDims(DefOp def, ParameterAttr parameter) {
  Location location = locationOf(def, parameter);
  auto error = [&] { return errorIn(def, parameter); };
  SmallVector<ExprAttr> dims = parameter.getDims();
  if (dims.size() > OPSMITH_MAX_RANK)
    return error() << "has more than " << OPSMITH_MAX_RANK << " dimensions";
  if (parameter.holdsIndices() && (dims.empty() || llvm::any_of(dims, [](ExprAttr item) {
                                     return !item.is(ExprKind::Operand);
                                   })))
    return error() << "must list one name for each of its indices";
  if (parameter.getPacks().size() > MAX_PACKS)
    return error() << "has more than two packs";
  if (parameter.isWritten() && parameter.broadcasts())
    return error() << "is written, so it cannot broadcast";
  if (ExprAttr each = def.getEachDim(parameter))
    dims.erase(llvm::find(dims, each));
  if (parameter.getLength() && llvm::any_of(dims, [&](ExprAttr dim) {
        return (dim.isPack() || dim.is(ExprKind::Operand)) && def.isEach(dim.getPosition());
      }))
    return error() << "has more than one 'each'; 'each *%shape' lets all its dimensions differ";
  if (parameter.getLength())
    dims.push_back(parameter.getLength());
  for (ExprAttr dim : dims)
    for (ExprAttr factor : (dim.isPack() ? dim[0] : dim).getFactors())
      if (!parameter.is(ParameterKind::Subscript) && !parameter.arranges() &&
          failed(verifySizeExpr(def, location, factor, false)))
        return failure();
  if (parameter.holdsIndices() && parameter.getFallback())
    for (ExprAttr item : exprsOf(parameter.getFallback()))
      if (failed(verifySizeExpr(def, location, item, false)))
        return failure();
  return success();
}

/// The first input that has the pack, and does not broadcast.
static ParameterAttr findPackOwner(DefOp def, unsigned position) {
  ExprAttr pack = ExprAttr::node(ExprKind::Pack, ExprAttr::operand(def.getContext(), position));
  for (ParameterAttr parameter : def.getParameters())
    if (!parameter.is(ParameterKind::Result) && llvm::is_contained(parameter.getPacks(), pack))
      return parameter;
  return {};
}

static LogicalResult verifyTwoPacks(DefOp def, ParameterAttr tensor) {
  SmallVector<ExprAttr, 2> packs = tensor.getPacks();
  if (tensor.broadcasts() || (def.getEachDim(tensor) && def.getEachDim(tensor).isPack()))
    return errorIn(def, tensor) << "has two packs, so neither can be 'broadcast' or 'each'";
  unsigned first = packs[0].getPosition();
  bool hasRank = def.findAbout(ParameterKind::Axis, first) ||
                 def.findAbout(ParameterKind::Axes, packs[1].getPosition());
  if (findPackOwner(def, first) == tensor && (!hasRank || packs[0] == packs[1]))
    return errorIn(def, tensor) << "has two packs, so the first needs a parameter of type axis<%"
                                << def.getArgumentName(first)
                                << ">, or an earlier input that has it";
  return success();
}

/// Checks an input that has a pack from a `let *%pack`. That must be its last pack, since the
/// runtime divides the input's dimensions among its packs before any `let` is evaluated.
static LogicalResult verifySolvedPack(DefOp def, ParameterAttr tensor) {
  SmallVector<ExprAttr, 2> packs = tensor.getPacks();
  for (ExprAttr pack : packs)
    if (def.findPackLet(pack.getPosition()) && !tensor.is(ParameterKind::Result) &&
        (pack != packs.back() || tensor.broadcasts() || tensor.getLength() ||
         def.findArranger(tensor) || def.findAbout(ParameterKind::Subscript, tensor.getArgument())))
      return errorIn(def, tensor) << "has a pack that a 'let' defines, so it must be a plain "
                                     "tensor, with no other pack after that one";
  return success();
}

static LogicalResult verifyAxis(DefOp def, ParameterAttr axis) {
  unsigned position = axis.getDims()[0].getPosition();
  ParameterAttr owner = findPackOwner(def, position);
  if (!owner || owner.getPacks().size() != MAX_PACKS ||
      owner.getPacks()[0].getPosition() != position ||
      def.findAbout(ParameterKind::Axis, position) != axis)
    return errorIn(def, axis) << "must be the only axis of a pack, which is the first of two in "
                                 "the first input that has it";
  return success();
}

static LogicalResult verifyList(DefOp def, ParameterAttr list) {
  if (list.broadcasts())
    return errorIn(def, list) << "is a list, so it cannot broadcast";
  unsigned length = list.getLength().getPosition();
  if (def.isPack(length) || def.findSummed(length))
    return errorIn(def, list) << "needs a plain size as its length";
  ExprAttr each = def.getEachDim(list);
  ParameterAttr owner = each ? def.findEachOwner(each.getPosition()) : list;
  if (list.is(ParameterKind::Sizes) && (!each || owner != list))
    return errorIn(def, list) << "must be the first list that has its 'each' size";
  if (each && (owner.is(ParameterKind::Result) || owner.getLength() != list.getLength() ||
               each.isPack() != def.isPack(each.getPosition()) ||
               each.isPack() == def.findSum(each.getPosition()).has_value()))
    return errorIn(def, list) << "must take '" << def.describe(each)
                              << "' from an input list of its own length";
  return success();
}

static bool isOnePack(ParameterAttr tensor) {
  return tensor.getDims().size() == 1 && tensor.getPacks().size() == 1 && !tensor.getLength();
}

static LogicalResult verifySubscript(DefOp def, ParameterAttr subscript) {
  ParameterAttr tensor =
      def.getTensor(def.getBody()->getArgument(subscript.getDims()[0].getPosition()));
  if (!tensor || tensor.is(ParameterKind::Result) || !isOnePack(tensor) || tensor.broadcasts())
    return errorIn(def, subscript)
           << "must subscript an input that is just a pack, such as T[*%picked]";
  return success();
}

static LogicalResult verifyAxes(DefOp def, ParameterAttr axes) {
  unsigned position = axes.getDims()[0].getPosition();
  ParameterAttr tensor = findPackOwner(def, position);
  SmallVector<ExprAttr, 2> packs = tensor ? tensor.getPacks() : SmallVector<ExprAttr, 2>();
  if (packs.size() != MAX_PACKS || tensor.getDims().size() != MAX_PACKS || tensor.getLength() ||
      packs[1].getPosition() != position || findPackOwner(def, packs[0].getPosition()) != tensor ||
      def.findAbout(ParameterKind::Axis, packs[0].getPosition()))
    return errorIn(def, axes) << "must name the second pack of an input such as T[*%kept, "
                                 "*%reduced], which is the first to have either, and has no axis";
  for (ParameterAttr other : def.getParameters())
    if (other.getPacks().size() == MAX_PACKS && llvm::is_contained(other.getPacks(), packs[1]) &&
        (other.getDims() != tensor.getDims() || other.getLength()))
      return errorIn(def, other) << "cannot have '" << def.describe(packs[1])
                                 << "' beside another pack unless it has the shape of "
                                 << quoted(tensor) << ", whose dimensions " << quoted(axes)
                                 << " gathers";
  return success();
}

static LogicalResult verifyArranger(DefOp def, ParameterAttr arranger) {
  unsigned position = arranger.getDims()[0].getPosition();
  bool gathers = arranger.is(ParameterKind::Axes);
  if (gathers && failed(verifyAxes(def, arranger)))
    return failure();
  ParameterAttr tensor =
      gathers ? findPackOwner(def, position) : def.getTensor(def.getBody()->getArgument(position));
  if (!tensor || tensor.is(ParameterKind::Result) || tensor.getLength() || tensor.getOptional() ||
      tensor.getNumberType())
    return errorIn(def, arranger) << "must name an input that is always one tensor";
  if (def.findArranger(tensor) != arranger ||
      def.findAbout(ParameterKind::Subscript, tensor.getArgument()))
    return errorIn(def, arranger) << "must be the only parameter that makes a view of "
                                  << quoted(tensor);
  auto names = arranger.getDims();
  for (ExprAttr name : llvm::drop_begin(names)) {
    ParameterAttr other = def.getTensor(def.getBody()->getArgument(name.getPosition()));
    if (!other || other.getDims() != tensor.getDims() || other.getLength() || other.broadcasts() ||
        other.getOptional() || def.findArranger(other) != arranger ||
        def.findAbout(ParameterKind::Subscript, other.getArgument()) ||
        def.getParameterNumber(other) <= def.getParameterNumber(tensor))
      return errorIn(def, arranger) << "can name only later tensors with the shape of "
                                    << quoted(tensor) << ", of which nothing else makes a view";
  }
  return success();
}

static LogicalResult verifyIntegers(DefOp def, ParameterAttr integers) {
  unsigned position = integers.getDims()[0].getPosition();
  for (ParameterAttr parameter : def.getParameters())
    for (ExprAttr pack : parameter.getPacks())
      if (pack.getPosition() == position && !parameter.is(ParameterKind::Result))
        return success();
  return errorIn(def, integers) << "must name a pack of an input, as in index<%shape>";
}

static LogicalResult verifyNumber(DefOp def, ParameterAttr tensor) {
  if (!isOnePack(tensor) || !tensor.broadcasts())
    return errorIn(def, tensor) << "may be a number, so it must be just a pack that broadcasts";
  Type type = tensor.getNumberType();
  if (!dtypeOf(type) && llvm::none_of(def.getParameters(), [&](ParameterAttr other) {
        return def.findVariable(type) && other.isTensor() && other != tensor &&
               !other.is(ParameterKind::Result) && other.getElementType() == type;
      }))
    return errorIn(def, tensor)
           << "needs a dtype after 'or', or the type variable of another input";
  return success();
}

/// Checks the rules that involve several parameters. Each parameter has been verified by itself.
static LogicalResult verifyRelations(DefOp def) {
  for (unsigned position = 0; position < def.getBody()->getNumArguments(); ++position)
    if (def.isEach(position) && !def.findEachOwner(position))
      return def.emitError() << "the signature does not match the body's arguments";
  if (def.getArranged().size() > MAX_ARRANGED)
    return def.emitError() << "an op may see at most " << int{MAX_ARRANGED}
                           << " tensors through parameters of type axes, permutation or reversal";
  unsigned subscripts = 0, numbers = 0;
  for (ParameterAttr parameter : def.getParameters()) {
    if (parameter.getOptional() && def.isFreeVariable(parameter.getElementType()))
      return errorIn(def, parameter) << "may be left out, so another input must decide its dtype";
    subscripts += parameter.is(ParameterKind::Subscript);
    numbers += parameter.getNumberType() ? 1 : 0;
    if (subscripts > 1 || numbers > 1)
      return errorIn(def, parameter) << "is the second " << (numbers > 1 ? "'or'" : "subscript")
                                     << ", and an op may have one";
    if (failed(verifySolvedPack(def, parameter)) ||
        (parameter.getPacks().size() == MAX_PACKS && failed(verifyTwoPacks(def, parameter))) ||
        (parameter.is(ParameterKind::Axis) && failed(verifyAxis(def, parameter))) ||
        (parameter.getLength() && failed(verifyList(def, parameter))) ||
        (parameter.is(ParameterKind::Subscript) && failed(verifySubscript(def, parameter))) ||
        (parameter.arranges() && failed(verifyArranger(def, parameter))) ||
        (parameter.is(ParameterKind::PerDimension) && failed(verifyIntegers(def, parameter))) ||
        (parameter.getNumberType() && failed(verifyNumber(def, parameter))))
      return failure();
  }
  return success();
}

/// A parameter of `real<T>` or `complex<T>` must come after an input of `T`. The runtime binds
/// parameters in order, and cannot infer `T` from a derived dtype.
static LogicalResult verifyDerived(DefOp def, ParameterAttr parameter) {
  auto derived = dyn_cast<DerivedType>(parameter.getElementType());
  for (ParameterAttr earlier : def.getParameters()) {
    if (!derived || (earlier.getElementType() == derived.getVariable() && earlier.isTensor() &&
                     earlier.isRequired() && !earlier.getLength() && !earlier.getNumberType()))
      return success();
    if (earlier == parameter)
      break;
  }
  return errorIn(def, parameter) << "is of " << typeText(derived)
                                 << ", so it must come after an input tensor of "
                                 << typeText(derived.getVariable());
}

static LogicalResult verifyParameters(DefOp def) {
  SmallVector<ParameterAttr> parameters = def.getParameters();
  if (parameters.size() > MAX_PARAMETERS)
    return def.emitError() << "an op may have at most " << int{MAX_PARAMETERS}
                           << " parameters and results";
  if (llvm::none_of(parameters, [](ParameterAttr parameter) { return parameter.isWritten(); }) &&
      !containsOp<CheckOp, PrintOp, CallOp, ExternOp>(def))
    return def.emitError() << "the op has no result, no inout parameter and no check";
  llvm::StringSet<> seen;
  for (ParameterAttr parameter : parameters) {
    StringRef name = parameter.getName();
    Type type = parameter.getElementType();
    auto error = [&] { return errorIn(def, parameter); };
    if (!isIdentifier(name))
      return error() << "must be named with letters, digits and underscores, and no leading digit";
    if (!seen.insert(name).second ||
        (parameter.getArgument() < 0 && llvm::is_contained(def.getNames(), parameter.getName())))
      return error() << "is declared twice";
    if (!parameter.is(ParameterKind::Result) &&
        llvm::is_contained({"out", "dtype", "device", "stream", "threads"}, name))
      return error() << "cannot name a parameter: it is kept for the options of a call";
    if (!type.isIndex()) {
      if (failed(verifyElementType(
              def, type,
              [&] { return error() << "has type '" << typeText(type) << "', which "; })) ||
          failed(verifyDerived(def, parameter)))
        return failure();
      if (def.getBody()->getArgument(parameter.getArgument()).getType() !=
          (parameter.isTensor() ? opsmith::TensorType::get(def.getContext()) : type))
        return error() << "is declared twice";
    }
    if (parameter.is(ParameterKind::PerDimension) &&
        !def.getBody()->getArgument(parameter.getArgument()).getType().isIndex())
      return error() << "is declared twice";
    if (failed(verifyDims(def, parameter)))
      return failure();
  }
  return success();
}

static LogicalResult verifyClauses(DefOp def) {
  for (ClauseAttr clause : def.getClauses()) {
    if (failed(verifySizeExpr(def, def.getLoc(), clause.getExpr(), !clause.isLet(),
                              clause.getPerDimension())))
      return failure();
    if (clause.isLet() &&
        failed(verifySizeExpr(def, def.getLoc(),
                              ExprAttr::operand(def.getContext(), clause.getTarget()), false)))
      return failure();
    if (!clause.getMessage())
      continue;
    for (StringRef name : parseMessage(clause.getMessage()).names)
      if (std::optional<unsigned> size = findSize(def, name); !size)
        return def.emitError() << "the message " << clause.getMessage() << " shows '" << name
                               << "', which is not a size; write {{ for a brace";
      else if (!clause.getPerDimension() && def.findPerDimension(*size))
        return def.emitError() << "only the message of a 'require each' can show '" << name << "'";
  }
  for (ExclusionAttr exclusion : def.getExclusions())
    for (Type type : exclusion.getTypes())
      if (failed(verifyElementType(def, type, [&] {
            return def.emitError() << "'" << typeText(type) << "', after 'exclude', ";
          })))
        return failure();
  return success();
}

LogicalResult verifySizeLimits(DefOp def) {
  if (def.getBody()->getNumArguments() > mostSizes ||
      def.getClauseList().size() + def.getExclusions().size() > mostClauses)
    return def.emitError() << "an op may have at most " << mostSizes
                           << " sizes and parameters, and " << mostClauses
                           << " clauses, those of its calls included";
  return success();
}

LogicalResult DefOp::verify() {
  // The compiler names an op's instances `name.dtype`.
  if (!isIdentifier(getDefName().split('.').first))
    return emitError() << "an op must be named with letters, digits and underscores, and no "
                          "leading digit";
  return success(succeeded(verifySizeLimits(*this)) && succeeded(verifyStructure(*this)) &&
                 succeeded(verifyParameters(*this)) && succeeded(verifyRelations(*this)) &&
                 succeeded(verifyVariables(*this)) && succeeded(verifyClauses(*this)) &&
                 succeeded(orderSizes(*this)) && succeeded(verifyPerDimension(*this)) &&
                 succeeded(verifySpecialization(*this)));
}

/// Checks that nothing is read before it has a value, and that every result gets one. A def with
/// calls is checked once they are inlined.
LogicalResult DefOp::verifyRegions() {
  if (hasLoops())
    return success();
  size_t lines = 0;
  getBody()->walk([&](Operation *) { ++lines; });
  if (lines > mostLinesOfDef)
    return emitError() << "with its calls inlined, the op has over " << mostLinesOfDef << " lines";
  if (getTemps().size() > mostTemps)
    return emitError() << "an op may have at most " << mostTemps
                       << " temps, those of its calls included";
  if (llvm::range_size(getBody()->getOps<ExternOp>()) > MAX_ROUTINES)
    return emitError() << "an op may have at most " << int{MAX_ROUTINES}
                       << " externs, those of its calls included";
  // Instances are not checked again. The one for ui32 also serves i32, and so may hold a -1.
  if (!isInstance() && (failed(verifyExclusions(*this)) || failed(verifyCombiners(*this))))
    return failure();
  if (containsOp<CallOp>(*this))
    return success();
  DenseSet<ParameterAttr> written;
  auto hasValue = [&](ParameterAttr tensor) {
    return !(tensor.is(ParameterKind::Result) || tensor.isTemp()) || written.contains(tensor);
  };
  for (const Statement &statement : statementsOf(*this)) {
    // A loop may read what an earlier iteration wrote.
    DenseSet<ParameterAttr> writtenInLoops;
    for (const Access &access : statement.getAccesses())
      if (access.writes && access.op->getParentOfType<IterateOp>())
        writtenInLoops.insert(access.tensor);
    for (const Access &access : statement.getAccesses()) {
      auto scatter = dyn_cast<ScatterOp>(access.op->getParentOp());
      // Implicit zeros are a valid start for `add` and `set`, but not for `mul`, `min` or `max`.
      bool needsStart = scatter && !scatter.getInitial() && scatter.getCombiner() > Combiner::Add;
      if ((!access.writes || needsStart) && !hasValue(access.tensor) &&
          !(access.op->getParentOfType<IterateOp>() && writtenInLoops.contains(access.tensor)))
        return (access.writes ? scatter : access.op)->emitError()
               << quoted(access.tensor) << " has no values yet"
               << (access.writes ? "; give the scatter a 'from'" : "");
      if (isa<ExternOp>(access.op) && failed(verifyMapRules(statement)))
        return failure();
      if (access.writes)
        written.insert(access.tensor);
    }
  }
  for (ParameterAttr parameter : getParameters())
    if (parameter.isTensor() && !hasValue(parameter))
      return mlir::emitError(locationOf(*this, parameter))
             << "no statement writes the result '%" << parameter.getName().getValue() << "'";
  return success();
}

} // namespace opsmith
