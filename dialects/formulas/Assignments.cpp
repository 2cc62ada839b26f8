// Statements that start with a name, and `map`.
//
// In `%out[%i, %j] = ...`, a subscript that is a new name is an axis over its whole dimension. If
// all others are axes of the statements around, the assignment is a `map`. With any other
// subscript, such as `0`, `%i + 1` or the range `%j <= %i`, it is a `store`, in a `for` over its
// new axes.
#include "dialects/analysis/Subscripts.h"
#include "dialects/formulas/Reader.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

void Reader::readAssignment() {
  if (StringRef after = rest(); !takeToken(after).empty() && after.starts_with("["))
    claim();
  std::vector<Node> targets;
  do
    targets.push_back(trees.parseTarget());
  while (accept(","));
  SMLoc where = getCurrentLocation();
  StringRef update;
  for (StringRef symbol : {"+", "-", "**", "*", "/", "%", "&", "|", "^", "<<", ">>"})
    if (update.empty() && accept((symbol + "=").str()))
      update = symbol;
  auto isElement = [](const Node &target) { return target.kind == Node::Element; };
  if (!update.empty() || llvm::any_of(targets, isElement))
    claim();
  if (Place place = getPlace(); StringRef(place.previousEnd, place.text.begin() - place.previousEnd)
                                    .ltrim()
                                    .starts_with("//=") &&
                                update.empty())
    emitError(SMLoc::getFromPointer(getPlace().previousEnd),
              "'//' starts a comment; divide with 'floordiv'");
  if (update.empty() && expect("="))
    return;
  if (!update.empty() && targets.size() > 1)
    emitError(where) << "'" << update << "=' takes one target";
  else if (llvm::none_of(targets, isElement))
    readNamed(targets, update, where);
  else if (llvm::all_of(targets, isElement))
    readWrite(targets, update, where);
  else
    emitError(where, "assign to names and to elements on separate lines");
}

void Reader::readNamed(ArrayRef<Node> names, StringRef update, SMLoc where) {
  if (update.empty() && atExplicitOp())
    return readExplicitOp(names);
  // An op of another dialect, or one in MLIR's generic form.
  if (!peekWord().contains('.') && !at("\""))
    claim();
  Terms values = evaluateAll(trees.parseSeveral());
  if (values.size() != names.size())
    emitError(where) << "there are " << names.size() << " name(s), and " << values.size()
                     << " value(s)";
  else if (!update.empty())
    values[0] = applyOperator(update, {evaluate(names[0]), values[0]}, where);
  for (auto [name, value] : llvm::zip(names, values))
    assign(name.text, value, name.where);
}

void Reader::readWrite(ArrayRef<Node> targets, StringRef update, SMLoc where) {
  std::vector<Node> values = trees.parseSeveral();
  Node tail;
  if (StringRef after = rest();
      takeToken(after) == "for" && !(startsLine() && after.starts_with("(")))
    trees.parseRanges(tail.clauses);
  bool skips = acceptWord("else") && succeeded(parseKeyword("skip", ", or a load before 'else'"));
  const Node *ranges = tail.findClause("for"), *filter = tail.findClause("if");
  if (!ranges) {
    return emitWrite(targets, skips, [&] {
      Terms computed = evaluateAll(values);
      if (update.empty() || computed.size() != 1)
        return computed;
      // With `else skip` the element may be out of range, so its load gets `else 0`.
      Node element = targets[0], zero{Node::Number, where};
      zero.literal = integerLiteral(getContext(), 0);
      for (Node &subscript : element.operands)
        if (subscript.kind == Node::Comparison)
          subscript = Node(subscript.operands[subscript.operands.size() - 2]);
      Term old = evaluateElement(element, skips ? &zero : nullptr);
      return Terms{applyOperator(update, {old, computed[0]}, where)};
    });
  }
  if (targets.size() != 1 || values.size() != 1 ||
      !llvm::is_contained({"", "+", "-", "*"}, update)) {
    emitError(where, "with 'for' after it, an assignment takes one element, and =, +=, -= or *=");
    return;
  }
  Combiner combiner = update.empty()  ? Combiner::Set
                      : update == "*" ? Combiner::Mul
                                      : Combiner::Add;
  emitScatter(ranges->operands, combiner, targets[0], {}, [&] {
    auto put = [&] {
      Term value = evaluate(values[0]);
      emitPut(update == "-" ? apply("neg", {value}, where) : value, targets[0], skips);
    };
    if (filter)
      under(evaluate(filter->operands[0]), filter->where, put);
    else
      put();
  });
}

void Reader::readMap() {
  accept("map");
  std::vector<Node> targets;
  do {
    targets.push_back(trees.parseTarget());
    if (targets.back().kind != Node::Element)
      (void)refuse("subscripts, as in map %out[%i]");
  } while (accept(","));
  emitWrite(targets, /*skips=*/false, nullptr);
}

/// Adds the axes that one subscript of a target declares to `ranges`, and clears `isMap` if no map
/// could write there. `dim` is null for a temp that the assignment declares.
void Reader::addNewAxes(const Node &subscript, const Expr &dim, Ranges &ranges, bool &isMap) {
  auto isListed = [&](StringRef name) {
    return llvm::any_of(ranges, [&](const Range &range) { return range.name == name; });
  };
  if (subscript.kind == Node::Tuple && dim) {
    Exprs factors = factorsOf(def, dim);
    if (factors.size() != subscript.operands.size())
      emitError(subscript.where) << "this dimension does not have " << subscript.operands.size()
                                 << " factors";
    for (auto [node, factor] : llvm::zip(subscript.operands, factors))
      addNewAxes(node, factor, ranges, isMap);
  } else if (subscript.kind == Node::Comparison) {
    if (llvm::any_of(ranges, [&](const Range &range) { return subscript.mentions(range.name); }))
      emitError(subscript.where, "a range here cannot use another axis of the same statement; give "
                                 "that one a 'for' of its own");
    const AxisRange &values = ranges.emplace_back(evaluateRange(subscript)).values;
    isMap &= !dim || (values.low.isConstant(0) && extentOf(values.high) == extentOf(dim));
  } else if (subscript.kind != Node::Name) {
    isMap = false;
  } else if (const Term *known = find(subscript.text)) {
    isMap &= known->kind == Term::Index && axes.contains(known->expr.getValue());
  } else if (dim && !isListed(subscript.text)) {
    ranges.push_back(
        {subscript.text, subscript.where,
         AxisRange::upTo(dim.isPack() ? Expr::node(ExprKind::Pack, dim[0]) : extentOf(dim))});
  }
}

/// `%s[%j <= %i] = ...` declares a temp that is as long as that range can ever be.
void Reader::declareWritten(const Node &target, const Ranges &ranges) {
  Exprs dims;
  for (const Node &subscript : target.operands) {
    size_t count = subscript.operands.size();
    StringRef name =
        subscript.kind == Node::Comparison ? subscript.operands[count - 2].text : subscript.text;
    const auto *range = llvm::find_if(ranges, [&](const Range &each) { return each.name == name; });
    if (range == ranges.end() || target.hasItem) {
      std::string advice = "to declare a temp, give each subscript a range, as in " +
                           target.text.str() + "[%i < %n]";
      emitError(target.where) << "'" << target.text << "' is not defined, and " << advice
                              << suggestName(target.text, "");
      return;
    }
    Expr end = boundBySizes(range->values.high);
    if (!end) {
      emitError(subscript.where)
          << "the sizes do not tell how long '" << target.text
          << "' may be; declare it with 'temp', or end the range at min(..., %n)";
      return;
    }
    bool isCount = end.getValue() || (end.is(ExprKind::Constant) && end.getNumber() >= 0);
    dims.push_back(isCount ? end : end.max(0));
  }
  declareTemp(target.text, Type(), dims, target.where);
}

Reader::Ranges Reader::findNewAxes(ArrayRef<Node> targets, bool &isMap) {
  Ranges ranges;
  llvm::SmallDenseSet<StringRef> tensors;
  for (const Node &target : targets) {
    isMap &= tensors.insert(target.text).second;
    if (!find(target.text)) {
      claim();
      for (const Node &subscript : target.operands)
        addNewAxes(subscript, Expr(), ranges, isMap);
      declareWritten(target, ranges);
    }
    Term array = lookUpTensor(target);
    if (isOk() && array.tensor->entries)
      emitError(target.where, "a table is constant; to change it, copy it to a temp");
    if (!isOk())
      break;
    Exprs dims = array.tensor->dims;
    if (target.hasItem)
      dims.insert(dims.begin(), array.tensor->length);
    if (array.tensor->element) {
      for (auto [subscript, dim] : llvm::zip(target.operands, dims))
        addNewAxes(subscript, dim, ranges, isMap);
      continue;
    }
    // A map can write a new temp only if each range covers its whole dimension, from 0.
    for (auto [subscript, dim] : llvm::zip(target.operands, dims))
      isMap &= llvm::any_of(ranges, [&](const Range &range) {
        return subscript.mentions(range.name) && range.values.low.isConstant(0) &&
               (range.values.high == dim || range.values.high.max(0) == dim);
      });
  }
  return ranges;
}

/// Gives each value the dtype of its target. A temp that the assignment declares takes the dtype of
/// its value instead.
SmallVector<Value> Reader::coerceForTargets(ArrayRef<Node> targets, const Terms &values) {
  if (values.size() != targets.size())
    emitError(targets[0].where) << "there are " << targets.size() << " element(s) to write, and "
                                << values.size() << " value(s)";
  SmallVector<Value> coerced;
  for (auto [target, value] : llvm::zip(targets, values)) {
    Tensor &tensor = *find(target.text)->tensor;
    if (tensor.element) {
      coerced.push_back(terms.coerce(value, tensor.element, target.where));
      continue;
    }
    if (value.kind == Term::Literal)
      emitError(target.where) << "a number alone does not tell the dtype of '" << target.text
                              << "'; write it as in T(" << literalText(value.literal) << ")";
    tensor.element = coerced.emplace_back(terms.settle(value, target.where)).getType();
    tensor.value.getDefiningOp<TempOp>().setElement(tensor.element);
  }
  return coerced;
}

/// Whether the subscripts name each of the axes once, and nothing else.
static bool nameEachOnce(ArrayRef<Expr> subscripts, size_t count) {
  DenseSet<Value> seen;
  for (const Expr &subscript : subscripts)
    for (const Expr &part : (subscript.is(ExprKind::Item) ? subscript[0] : subscript).getFactors())
      if (!part.getValue() || !seen.insert(part.getValue()).second)
        return false;
  return seen.size() == count;
}

/// Emits a map, or stores, to the targets. `compute` gives their values. If it is null, this is a
/// `map` statement, and the values come from the `yield` of the block that follows.
void Reader::emitWrite(ArrayRef<Node> targets, bool skips, function_ref<Terms()> compute) {
  SMLoc where = targets[0].where;
  bool isMap = !mask && !skips;
  Ranges ranges = isOk() ? findNewAxes(targets, isMap) : Ranges();
  for (const Range &range : ranges)
    if (llvm::any_of(targets, [&](const Node &target) { return target.text == range.name; }))
      emitError(range.where) << "'" << range.name
                             << "' is both an axis and a tensor that is written";
  if (!isOk())
    return;
  bool isInStatement = b.getBlock() != def.getBody();
  isMap &= !compute || !ranges.empty() || !isInStatement;
  if (!compute && !isMap)
    emitError(where, "the subscripts of a map are axes alone, and it cannot be under an 'if'; "
                     "assign with '=' instead");

  auto subscriptsOf = [&](const Node &target) {
    return evaluateSubscripts(target, *find(target.text)->tensor);
  };
  auto emitStores = [&] {
    SmallVector<Value> values = coerceForTargets(targets, compute());
    auto all = llvm::map_to_vector<1>(targets, subscriptsOf);
    for (auto [target, value, subscripts] : llvm::zip(targets, values, all)) {
      SmallVector<Value> indices;
      ArrayAttr stored = storeAll(getContext(), subscripts, indices);
      StoreOp::create(b, locate(target.where), value, find(target.text)->tensor->value, indices,
                      stored, skips, mask);
    }
  };
  auto emitMap = [&] {
    auto outputs = llvm::map_to_vector(
        targets, [&](const Node &target) { return find(target.text)->tensor->value; });
    auto map = MapOp::create(b, locate(where), outputs, ValueRange(), b.getArrayAttr({}));
    declareAxes(ranges, *b.createBlock(&map.getRegion()));
    SmallVector<Value> indices(map.getBody()->getArguments());
    auto all = llvm::map_to_vector<1>(targets, subscriptsOf);
    map.setSubscriptsAttr(
        b.getArrayAttr(llvm::map_to_vector(all, [&](const Exprs &subscripts) -> Attribute {
          return storeAll(getContext(), subscripts, indices);
        })));
    map.getFixedMutable().assign(ValueRange(indices).drop_front(ranges.size()));
    if (!llvm::all_of(
            all, [&](const Exprs &subscripts) { return nameEachOnce(subscripts, indices.size()); }))
      emitError(where, "each element that is written must name each axis once");
    llvm::SaveAndRestore own(mapTargets, targets);
    if (compute)
      YieldOp::create(b, map.getLoc(), coerceForTargets(targets, compute()));
    else
      readBlock();
  };
  if (!isOk())
    return;
  if (isMap || !ranges.empty()) {
    OpBuilder::InsertionGuard guard(b);
    within(Scope::Independent, [&] {
      if (isMap)
        return emitMap();
      enter(createFor(where), ranges);
      emitStores();
    });
  } else {
    emitStores();
  }
  forgetLoads();
}

} // namespace opsmith::formulas
