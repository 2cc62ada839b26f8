#include "compiler/frontend/CallMatch.h"
#include "dialects/analysis/FrameLayout.h"
#include "dialects/analysis/Overloads.h"
#include "dialects/analysis/Statement.h"
#include "dialects/source/Syntax.h"

using namespace mlir;
using llvm::Error;

namespace opsmith {
namespace {

class Matcher {
public:
  /// With `takesMiddle`, an `axes` that is left out is the dimension after the caller's first pack.
  Matcher(CallOp call, DefOp callee, bool takesMiddle)
      : call(call), caller(call->getParentOfType<DefOp>()), callee(callee),
        takesMiddle(takesMiddle), match() {
    match.callee = callee;
  }
  llvm::Expected<CallMatch> run();
  /// After `run`: whether the ranks and dtypes could fit in any call of the caller.
  bool mayFit();

private:
  Error assignArguments();
  Error matchTensor(ParameterAttr parameter, ArgumentAttr argument);
  Error arrange(ParameterAttr parameter, SmallVectorImpl<ExprAttr> &given, TensorStandIn &standIn);
  std::optional<SmallVector<unsigned>> listDims(ParameterAttr arranger, ArrayRef<ExprAttr> given);
  Error matchDims(ParameterAttr parameter, ArrayRef<ExprAttr> given, TensorStandIn &standIn);
  std::optional<size_t> firstPackRank(ParameterAttr parameter, ArrayRef<ExprAttr> given);
  Error matchPacks(ParameterAttr parameter);
  Error matchType(ParameterAttr parameter, Type given);
  Error matchIndices(ParameterAttr parameter, ArgumentAttr argument);
  Error matchScalar(ParameterAttr parameter, ArgumentAttr argument);
  Value valueOf(ArgumentAttr argument) {
    return argument.getValue() < 0 ? Value() : call.getValues()[argument.getValue()];
  }

  CallOp call;
  DefOp caller, callee;
  bool takesMiddle;
  CallMatch match;
  DenseMap<ParameterAttr, ArgumentAttr> arguments;
};

} // namespace

static Error refuse(ParameterAttr parameter, const Twine &problem) {
  return llvm::createStringError(quoted(parameter) + " " + problem);
}

llvm::Expected<CallMatch> Matcher::run() {
  if (Error error = assignArguments())
    return error;
  if (llvm::any_of(callee.getClauses(), std::mem_fn(&ClauseAttr::isWhen)))
    return llvm::createStringError("it has a 'when', which only a host's call can test");
  if (llvm::any_of(callee.getClauses(), std::mem_fn(&ClauseAttr::getPerDimension)))
    return llvm::createStringError(
        "it has a clause for each dimension of a pack, which only a host's call can evaluate");
  for (ParameterAttr parameter : callee.getParameters()) {
    ArgumentAttr argument = arguments.lookup(parameter);
    if (parameter.is(ParameterKind::Reversal) || parameter.is(ParameterKind::PerDimension))
      return refuse(parameter,
                    "is " + callee.describeType(parameter) + ", which only a host can pass");
    if (parameter.getLength() || parameter.is(ParameterKind::Subscript))
      return refuse(parameter, "is a list or a subscript, which only a host can pass");
    if (!argument && parameter.isRequired() && !parameter.is(ParameterKind::Axis) &&
        !(parameter.is(ParameterKind::Axes) && takesMiddle))
      return refuse(parameter, "is missing");
    if (Error error = parameter.isTensor()       ? matchTensor(parameter, argument)
                      : parameter.holdsIndices() ? matchIndices(parameter, argument)
                                                 : Error::success())
      return error;
  }
  for (ParameterAttr parameter : callee.getParameters())
    if (Error error = parameter.is(ParameterKind::Scalar)
                          ? matchScalar(parameter, arguments.lookup(parameter))
                      : parameter.isTensor() ? matchPacks(parameter)
                                             : Error::success())
      return error;
  return std::move(match);
}

bool Matcher::mayFit() {
  return llvm::all_of(arguments, [&](const auto &entry) {
    auto [parameter, argument] = std::pair(entry.first, entry.second);
    ParameterAttr given = valueOf(argument) ? caller.getTensor(valueOf(argument)) : ParameterAttr();
    if (!given || given.getOptional() || !parameter.isTensor() ||
        parameter.is(ParameterKind::Result))
      return true;
    SmallVector<ExprAttr> all = given.getDims();
    auto dims = ArrayRef(all).drop_front(std::min(all.size(), argument.getExprs().size()));
    size_t least = llvm::count_if(dims, [](ExprAttr dim) { return !dim.isPack(); });
    auto rank = static_cast<size_t>(namedRank(parameter));
    return (least <= rank || !parameter.getPacks().empty()) &&
           (least >= rank || least < dims.size() || parameter.getStretches()) &&
           (caller.getPossible(given.getElementType()) &
            callee.getPossible(parameter.getElementType()));
  });
}

Error Matcher::assignArguments() {
  SmallVector<ParameterAttr> parameters = callee.getParameters();
  auto results = ArrayRef(parameters).drop_until([](ParameterAttr each) {
    return each.is(ParameterKind::Result);
  });
  auto inputs = ArrayRef(parameters).drop_back(results.size());
  if (results.size() != call.getOutputs().size())
    return llvm::createStringError("it has " + Twine(results.size()) +
                                   " result(s), and the call has " +
                                   Twine(call.getOutputs().size()));
  for (auto [group, given] : {std::pair(inputs, call.getInputs()), {results, call.getOutputs()}})
    for (auto [number, argument] : llvm::enumerate(given.getAsRange<ArgumentAttr>())) {
      StringAttr name = argument.getName();
      size_t place =
          name ? llvm::find_if(group, [&](ParameterAttr each) { return each.getName() == name; }) -
                     group.begin()
               : number;
      if (place >= group.size())
        return llvm::createStringError(name ? "it has no parameter '" + name.str() + "'"
                                            : "there are too many arguments");
      if (!arguments.try_emplace(group[place], argument).second)
        return refuse(group[place], "is given twice");
    }
  return Error::success();
}

Error Matcher::matchTensor(ParameterAttr parameter, ArgumentAttr argument) {
  TensorStandIn &standIn = match.tensors[parameter];
  if (!argument)
    return Error::success();
  standIn.value = valueOf(argument);
  ParameterAttr given = standIn.value ? caller.getTensor(standIn.value) : ParameterAttr();
  if (!given || given.getLength())
    return refuse(parameter, "must be a tensor");
  if (parameter.isWritten() && !given.isWritten())
    return refuse(parameter, "is written, and the caller's " + quoted(given) + " is an input");
  if (given.getOptional() && !parameter.getOptional())
    return refuse(parameter, "is required, and " + quoted(given) + " may be left out");
  for (auto &[other, its] : match.tensors)
    if (other != parameter && its.value == standIn.value &&
        (other.isWritten() || parameter.isWritten()))
      return refuse(parameter, "and " + quoted(other) + " are both the caller's " + quoted(given) +
                                   ", which is written; use a temp");
  for (ExprAttr axis : argument.getExprs())
    standIn.at.push_back(call.getIndices()[axis.getPosition()]);
  SmallVector<ExprAttr> dims = given.getDims();
  if (standIn.at.size() > dims.size())
    return refuse(given, "has fewer dimensions than it is taken at");
  dims.erase(dims.begin(), dims.begin() + standIn.at.size());
  if (Error error = arrange(parameter, dims, standIn))
    return error;
  if (Error error = matchDims(parameter, dims, standIn))
    return error;
  return matchType(parameter, given.getElementType());
}

/// The place of an axis among the caller's dimensions, if it is a constant that passes no pack.
static std::optional<unsigned> findDim(ExprAttr axis, ArrayRef<ExprAttr> given) {
  bool isNegated = axis.is(ExprKind::Neg);
  ExprAttr constant = isNegated ? axis[0] : axis;
  if (!constant.is(ExprKind::Constant) || !llvm::isInt<8>(constant.getValue()))
    return std::nullopt;
  int64_t number = isNegated ? -constant.getValue() : constant.getValue();
  if (number < -std::ssize(given) || number >= std::ssize(given) ||
      llvm::any_of(number < 0 ? given.take_back(-number) : given.take_front(number + 1),
                   std::mem_fn(&ExprAttr::isPack)))
    return std::nullopt;
  return number < 0 ? number + std::ssize(given) : number;
}

/// The places of the caller's dimensions that an `axes` or a `permutation` lists, each once.
std::optional<SmallVector<unsigned>> Matcher::listDims(ParameterAttr arranger,
                                                       ArrayRef<ExprAttr> given) {
  ArgumentAttr argument = arguments.lookup(arranger);
  if (!argument && takesMiddle) {
    const auto *pack = llvm::find_if(given, std::mem_fn(&ExprAttr::isPack));
    if (llvm::count_if(given, std::mem_fn(&ExprAttr::isPack)) < MAX_PACKS || pack[1].isPack())
      return std::nullopt;
    return SmallVector<unsigned>{static_cast<unsigned>(pack + 1 - given.begin())};
  }
  Attribute literal = argument ? argument.getLiteral() : arranger.getFallback();
  if (isa_and_present<UnitAttr>(literal))
    return llvm::to_vector(llvm::seq<unsigned>(given.size()));
  Dims axes;
  if (auto number = dyn_cast_or_null<IntegerAttr>(literal);
      number && number.getValue().isSignedIntN(64))
    axes.push_back(ExprAttr::constant(call.getContext(), number.getValue().getSExtValue()));
  else if (literal || !argument || valueOf(argument))
    return std::nullopt;
  else
    llvm::append_range(axes, argument.getExprs());
  SmallVector<unsigned> places;
  for (ExprAttr axis : axes) {
    std::optional<unsigned> place = findDim(axis, given);
    if (!place || llvm::is_contained(places, *place))
      return std::nullopt;
    places.push_back(*place);
  }
  return places;
}

/// Puts the caller's dimensions in the order in which the callee sees them.
Error Matcher::arrange(ParameterAttr parameter, SmallVectorImpl<ExprAttr> &given,
                       TensorStandIn &standIn) {
  ParameterAttr arranger = callee.findArranger(parameter);
  if (!arranger || arranger.is(ParameterKind::Reversal))
    return Error::success();
  std::optional<SmallVector<unsigned>> listed = listDims(arranger, given);
  if (!listed)
    return refuse(arranger, "needs a constant axis that is in range, counted from an end with no "
                            "pack in between; or a list of such, with no dimension twice");
  if (arranger.is(ParameterKind::Axes)) {
    for (unsigned place = 0; place < given.size(); ++place)
      if (!llvm::is_contained(*listed, place))
        standIn.order.push_back(place);
    match.packs.try_emplace(
        parameter.getPacks()[0].getPosition(),
        llvm::map_to_vector<4>(standIn.order, [&](unsigned place) { return given[place]; }));
    llvm::sort(*listed);
  } else if (listed->size() != given.size()) {
    return refuse(arranger, "must list all " + Twine(given.size()) + " dimension(s)");
  }
  standIn.order.append(*listed);
  if (callee.callsRoutines() && !llvm::is_sorted(standIn.order))
    return refuse(arranger, "cannot reorder a tensor for an 'extern'; permute it into a temp");
  given = llvm::map_to_vector(standIn.order, [&](unsigned place) { return given[place]; });
  return Error::success();
}

/// For a parameter with two packs: how many of the caller's dimensions go to the first. That is
/// decided by an earlier tensor that has the pack, or by a constant `axis`, or else by the two
/// packs of the caller's own tensor.
std::optional<size_t> Matcher::firstPackRank(ParameterAttr parameter, ArrayRef<ExprAttr> given) {
  SmallVector<ExprAttr> dims = parameter.getDims();
  ExprAttr pack = parameter.getPacks()[0];
  if (match.packs.contains(pack.getPosition()))
    return match.packs[pack.getPosition()].size();
  auto isPack = [](ExprAttr dim) { return dim.isPack(); };
  ParameterAttr axis = callee.findAbout(ParameterKind::Axis, pack.getPosition());
  ArgumentAttr argument = arguments.lookup(axis);
  if (!argument && llvm::count_if(given, isPack) == MAX_PACKS)
    return 1;
  auto number =
      dyn_cast_or_null<IntegerAttr>(argument ? argument.getLiteral() : axis.getFallback());
  if (!number || !number.getValue().isSignedIntN(8))
    return std::nullopt;
  AxisCount count = countAxisIn(callee, parameter);
  int64_t packed = std::ssize(given) - namedRank(parameter),
          place = number.getValue().getSExtValue();
  int64_t rank = (place < 0 ? place + packed + count.namedRank : place) - count.position;
  if (rank < 0 || rank > packed)
    return std::nullopt;
  // The axis cannot be counted across a pack of the caller's, whose rank is unknown.
  size_t end = llvm::find(dims, pack) - dims.begin() + rank;
  return llvm::any_of(place < 0 ? given.drop_front(end) : given.take_front(end), isPack)
             ? std::nullopt
             : std::optional(rank);
}

Error Matcher::matchDims(ParameterAttr parameter, ArrayRef<ExprAttr> given,
                         TensorStandIn &standIn) {
  auto misfit = [&] {
    auto names = llvm::map_to_vector(given, [&](ExprAttr dim) { return caller.describe(dim); });
    return refuse(parameter, "is " + callee.describeType(parameter) + ", which [" +
                                 llvm::join(names, ", ") + "] may not fit");
  };
  auto packs = parameter.getPacks();
  int64_t packed = std::ssize(given) - namedRank(parameter);
  if ((packed < 0 && !parameter.getStretches()) || (packed > 0 && packs.empty()))
    return misfit();
  std::optional<size_t> first = packs.size() > 1 ? firstPackRank(parameter, given) : packed;
  if (!first)
    return refuse(parameter,
                  "needs a constant axis that is in range, counted from an end "
                  "with no pack in between; or none, if the caller's tensor has two packs");
  if (packs.size() > 1 && std::cmp_greater(*first, packed))
    return misfit();
  ArrayRef<ExprAttr> left = given;
  for (ExprAttr dim : parameter.getDims()) {
    size_t count = !dim.isPack() ? 1 : dim == packs[0] ? *first : packed - *first;
    if (!dim.isPack() && packed < 0) {
      count = 0;
      ++packed;
    }
    Dims &own = standIn.dims.emplace_back();
    for (ExprAttr each : left.take_front(count))
      own.push_back(each.isPack() ? ExprAttr::node(ExprKind::Pack, each[0]) : each);
    left = left.drop_front(count);
    if (!dim.isPack() && count && own[0].isPack())
      return misfit();
    if (!dim.isPack())
      continue;
    // The pack stands for the broadcast shape: the longest one, with each size of 1 replaced by the
    // other shape's.
    auto [known, isNew] = match.packs.try_emplace(dim.getPosition(), own);
    Dims other = own;
    if (isNew || (parameter.is(ParameterKind::Result)))
      continue;
    if (!parameter.broadcasts() || other.size() > known->second.size())
      std::swap(other, known->second);
    for (auto [kept, theirs] : llvm::zip(llvm::reverse(known->second), llvm::reverse(other)))
      kept = kept.isConstant(1) && parameter.broadcasts() ? theirs : kept;
  }
  return Error::success();
}

Error Matcher::matchPacks(ParameterAttr parameter) {
  for (auto [dim, own] : llvm::zip(parameter.getDims(), match.tensors[parameter].dims)) {
    if (!dim.isPack())
      continue;
    const Dims &whole = match.packs[dim.getPosition()];
    bool fits = own.size() == whole.size() || (parameter.broadcasts() && own.size() < whole.size());
    for (auto [mine, theirs] : llvm::zip(llvm::reverse(own), llvm::reverse(whole)))
      fits &= mine == theirs || !(mine.isPack() || theirs.isPack());
    if (!fits)
      return refuse(parameter, "must have the same dimensions in '" + callee.describe(dim) +
                                   "' as the other arguments");
  }
  return Error::success();
}

Error Matcher::matchType(ParameterAttr parameter, Type given) {
  Type type = parameter.getElementType();
  if (auto derived = dyn_cast<DerivedType>(type))
    type = caller.getDerived(match.types.lookup(derived.getVariable()), derived.getIsComplex());
  else if (caller.getPossible(given) & ~callee.getPossible(type))
    return refuse(parameter, "does not take every dtype that " + typeText(given) + " may be");
  Type known = isa<VariableType>(parameter.getElementType())
                   ? match.types.try_emplace(type, given).first->second
                   : type;
  return known == given
             ? Error::success()
             : refuse(parameter, "must be of " + typeText(known) + ", got " + typeText(given));
}

Error Matcher::matchIndices(ParameterAttr parameter, ArgumentAttr argument) {
  if (!argument)
    return Error::success();
  Dims given;
  if (auto number = dyn_cast_or_null<IntegerAttr>(argument.getLiteral());
      number && number.getValue().isSignedIntN(64))
    given.push_back(ExprAttr::constant(call.getContext(), number.getValue().getSExtValue()));
  for (ExprAttr expr : valueOf(argument) ? ArrayRef<ExprAttr>() : argument.getExprs())
    given.push_back(expr.substitute([&](unsigned position) {
      return ExprAttr::operand(call.getContext(),
                               cast<BlockArgument>(call.getIndices()[position]).getArgNumber());
    }));
  size_t count = parameter.getDims().size();
  if (given.size() == 1)
    given.assign(count, ExprAttr(given[0]));
  if (given.size() != count)
    return refuse(parameter, count == 1 ? Twine("must be an index")
                                        : "must be one index, or " + Twine(count) + " of them");
  match.indices[parameter] = given;
  return Error::success();
}

Error Matcher::matchScalar(ParameterAttr parameter, ArgumentAttr argument) {
  if (!argument || argument.getLiteral()) {
    match.scalars[parameter] = argument ? argument.getLiteral() : parameter.getFallback();
    return Error::success();
  }
  Value value = valueOf(argument);
  if (!value || isa<opsmith::TensorType>(value.getType()))
    return refuse(parameter, "must be a number, or a scalar with its type, as in %alpha : T");
  match.scalars[parameter] = value;
  return matchType(parameter, value.getType());
}

llvm::Expected<CallMatch> matchCall(CallOp call, ArrayRef<DefOp> overloads) {
  SmallVector<std::string> problems;
  for (DefOp callee : overloads) {
    if (isShortcut(callee) && callee != overloads.back())
      continue;
    // In `call @sum(%x) -> (%y)`, for `%x: T[*%a, %n, *%b]`, `%y` decides whether `%n` or all is
    // summed.
    if (llvm::any_of(callee.getParameters(),
                     [](ParameterAttr each) { return each.is(ParameterKind::Axes); })) {
      llvm::Expected<CallMatch> middle = Matcher(call, callee, /*takesMiddle=*/true).run();
      if (middle)
        return middle;
      llvm::consumeError(middle.takeError());
    }
    Matcher matcher(call, callee, /*takesMiddle=*/false);
    llvm::Expected<CallMatch> match = matcher.run();
    if (match || matcher.mayFit())
      return match;
    problems.push_back(llvm::toString(match.takeError()));
  }
  return llvm::createStringError(llvm::join(problems, "; as its next overload, "));
}

/// Refuses an access that would lose its range check when inlined. That happens to an index that is
/// dropped, because the caller's dimension broadcasts, and to the indices `(%c, %k)` if they are
/// merged into one.
static Error checkAccess(const Statement &statement, const Access &access, ArrayRef<Dims> given) {
  SmallVector<std::pair<ExprAttr, ExprAttr>> named;
  for (auto [dim, own] : llvm::zip(access.tensor.getDims(), given))
    if (!dim.isPack())
      named.emplace_back(dim, own.empty() ? ExprAttr::constant(dim.getContext(), 1) : own[0]);
  bool isMapped = access.writes && isa<MapOp>(access.op->getParentOp());
  std::optional<unsigned> previous;
  for (const Subscript &part : access.subscripts) {
    if (part.extent.isPack())
      continue;
    auto [dim, own] = named[part.dim];
    bool isLaterFactor = std::exchange(previous, part.dim) == part.dim;
    std::string text = statement.getDef().describe(dim);
    if (access.tensor.getStretches() && own.isConstant(1) && !part.spans())
      return refuse(access.tensor,
                    "cannot broadcast along " + text + ", where its index is computed");
    if (isLaterFactor && own.getFactors().size() != dim.getFactors().size() &&
        (isMapped || !part.spans()))
      return refuse(access.tensor, "is indexed by the factors " + text +
                                       ", so declare that dimension of the caller's tensor with " +
                                       Twine(dim.getFactors().size()) + " factors too");
  }
  return Error::success();
}

Error checkAccesses(CallMatch &match) {
  for (const Statement &statement : statementsOf(match.callee))
    for (const Access &access : statement.getAccesses())
      if (llvm::any_of(access.subscripts,
                       [](const Subscript &part) { return part.extent.isPack() && !part.spans(); }))
        return refuse(access.tensor,
                      "has a pack at a computed index, which only a host's call can evaluate");
      else if (auto found = match.tensors.find(access.tensor);
               found != match.tensors.end() && found->second.value)
        if (Error error = checkAccess(statement, access, found->second.dims))
          return error;
  return Error::success();
}

} // namespace opsmith
