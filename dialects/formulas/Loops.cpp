// `loop` and `while`. A name from outside that the block assigns to is *carried*:
//
//   %h = 0                             %last = iterate (%t < %n) from (%h = %zero) : T {
//   loop (%t < %n) {            =>       ...
//     %h = %h / 2 + %x[%t]               yield %next : T
//   }                                  }
//
// Here `%h` starts without a dtype. So the block is first read on trial, to see which one it gets.
#include "dialects/formulas/Reader.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

struct Reader::Carried {
  SMLoc where;
  SmallVector<StringRef> names;
  /// For each name, its dtype. Until it has one, it is carried as `i64` or `f64`.
  SmallVector<Type> types = {};
  SmallVector<bool> isOpen = {};
  /// The latest values: before the loop, at the end of its block, and then after it.
  Terms values = {};
  bool isTrial = false;

  bool hasShadow(size_t number) const { return isOpen[number] && types[number].isInteger(64); }

  /// The latest values as the loop carries them, and after those their shadows.
  SmallVector<Value> emit(TermBuilder &terms) const {
    SmallVector<Value> all;
    for (auto [value, type] : llvm::zip(values, types))
      all.push_back(terms.coerce(value, type, where));
    for (auto [number, value] : llvm::enumerate(values))
      if (hasShadow(number))
        all.push_back(terms.coerce(value, Float64Type::get(types[0].getContext()), where));
    return all;
  }

  /// The reverse of `emit`.
  Terms read(TermBuilder &terms, ValueRange all) const {
    Terms found;
    for (size_t number = 0, nextShadow = names.size(); number < names.size(); ++number) {
      Value shadow = hasShadow(number) ? all[nextShadow++] : Value();
      found.push_back(isOpen[number] ? terms.reopen(all[number], where, shadow)
                                     : Term(all[number]));
    }
    return found;
  }
};

/// Looks ahead through the next block for the scalars from outside that it assigns to. The loop
/// must carry those.
SmallVector<StringRef> Reader::findAssigned() {
  llvm::SetVector<StringRef> assigned;
  SmallVector<StringRef> listed;
  StringRef text = rest();
  for (int open = 0; !text.empty();) {
    StringRef token = takeToken(text);
    open += int{token == "{"} - int{token == "}"};
    if (open <= 0 && token == "}")
      break;
    if (nameAt(token).empty()) {
      if (token != ",")
        listed.clear();
      continue;
    }
    listed.push_back(token);
    StringRef symbols = text.take_while([](char c) { return StringRef("+-*/%&|^<>").contains(c); });
    if (text.drop_front(symbols.size()).starts_with("=") && !text.starts_with("==") &&
        symbols != "<" && symbols != ">")
      assigned.insert_range(listed);
    if (!text.starts_with(","))
      listed.clear();
  }
  return llvm::filter_to_vector<3>(
      assigned, [&](StringRef name) { return find(name) && find(name)->kind != Term::Array; });
}

void Reader::enterLoop(IterateOp loop, Carried &carried) {
  for (auto [number, type] : llvm::enumerate(loop.getResultTypes()))
    loop.getBody()->addArgument(type, number < carried.names.size()
                                          ? named(carried.names[number].drop_front(), loop.getLoc())
                                          : loop.getLoc());
  for (auto [name, term] : llvm::zip(carried.names, carried.read(terms, loop.getCarried())))
    scopes.back().names[name] = term;
}

/// Ends the loop's block with a `yield` of the carried values, and leaves the builder after the
/// loop. In a trial it only records those values, whose dtypes the caller wants.
void Reader::leaveLoop(IterateOp loop, Carried &carried, Value condition) {
  carried.values.clear();
  for (StringRef name : carried.names)
    carried.values.push_back(*find(name));
  if (carried.isTrial)
    return;
  for (auto [name, term, type] : llvm::zip(carried.names, carried.values, carried.types))
    if (term.getType() && term.getType() != type)
      emitError(carried.where) << "'" << name << "' is " << typeText(type)
                               << " before the loop, and " << typeText(term.getType())
                               << " at the end of its block; convert one";
  SmallVector<Value> next = carried.emit(terms);
  if (condition)
    next.push_back(condition);
  if (!next.empty())
    YieldOp::create(b, loop.getLoc(), next);
  b.setInsertionPointAfter(loop);
  carried.values = carried.read(terms, loop.getResults());
}

void Reader::readCarrying(SMLoc where, function_ref<void(Carried &)> emit) {
  Carried carried{where, findAssigned()};
  Terms firsts;
  for (StringRef name : carried.names) {
    const Term &first = firsts.emplace_back(*find(name));
    Type type = terms.commonType(first, where);
    carried.isOpen.push_back(!type);
    carried.types.push_back(type ? type : first.isWhole() ? Type(b.getI64Type()) : b.getF64Type());
  }
  Place start = getPlace();
  auto read = [&](bool isTrial) {
    carried.isTrial = isTrial;
    carried.values = firsts;
    goTo(start);
    forgetLoads();
    emit(carried);
    forgetLoads();
  };
  // One name's dtype can decide another's, so the trials go on while they find anything.
  for (bool hasLearned = true; isOk() && hasLearned && llvm::is_contained(carried.isOpen, true);) {
    hasLearned = false;
    OpBuilder::InsertionGuard guard(b);
    llvm::SaveAndRestore onTrial(terms.isOnTrial, true);
    ForOp trial = createFor(where);
    enter(trial, {});
    read(/*isTrial=*/true);
    for (auto [last, type, isOpen] : llvm::zip(carried.values, carried.types, carried.isOpen)) {
      Type found = terms.commonType(last, where);
      if (!isOpen || (!found && (last.isWhole() || type.isF64())))
        continue;
      isOpen = !found;
      type = found ? found : b.getF64Type();
      hasLearned = true;
    }
    trial.erase();
  }
  read(/*isTrial=*/false);
  for (auto [name, last] : llvm::zip(carried.names, carried.values))
    if (isOk())
      assign(name, last, where);
}

void Reader::readLoop() {
  claim();
  SMLoc where = getCurrentLocation();
  accept("loop");
  bool isReversed = acceptWord("reversed");
  std::vector<Node> ranges = readRanges();
  readCarrying(where, [&](Carried &carried) {
    // With ranges that depend on one another, each loop passes its values on to the next.
    SmallVector<IterateOp, 2> loops;
    auto enterLast = [&] {
      enterLoop(loops.back(), carried);
      for (auto [name, value] : llvm::zip(carried.names, carried.values))
        value = *find(name);
    };
    auto leave = [&](Operation *loop, Value condition) {
      if (loop != loops.back())
        for (auto [name, value] : llvm::zip(carried.names, carried.values))
          scopes.back().names[name] = value;
      leaveLoop(cast<IterateOp>(loop), carried, condition);
    };
    auto emitLoops = [&] {
      nest(
          ranges, Scope::Plain,
          [&](bool) {
            if (!loops.empty())
              enterLast();
            loops.push_back(createIterate(where, carried.emit(terms)));
            loops.back().setReversed(isReversed);
            return loops.back();
          },
          [&] {
            enterLast();
            readBlock();
          },
          [&](Operation *loop) { leave(loop, Value()); });
    };
    if (!mask)
      return emitLoops();
    // Under an `if`, the loops stand in a `while` that runs once or not at all.
    loops.push_back(createIterate(where, carried.emit(terms), mask));
    within(Scope::Plain, [&] {
      enter(loops[0], {});
      emitLoops();
      if (isOk())
        leave(loops[0],
              ConstantOp::create(b, locate(where), b.getI1Type(), integerLiteral(getContext(), 0)));
    });
    if (carried.isTrial)
      b.setInsertionPointAfter(loops[0]);
  });
}

/// The condition is computed before the loop, and again at the end of its block.
void Reader::readWhile() {
  claim();
  SMLoc where = getCurrentLocation();
  accept("while");
  Node test = trees.parse();
  auto evaluateTest = [&] { return terms.coerce(evaluate(test), b.getI1Type(), test.where); };
  readCarrying(where, [&](Carried &carried) {
    SmallVector<Value> inits = carried.emit(terms);
    Term runs;
    within(Scope::Plain, [&] {
      for (auto [name, init, isOpen] : llvm::zip(carried.names, inits, carried.isOpen))
        if (!isOpen)
          scopes.back().names[name] = Term(init);
      runs = Term(evaluateTest());
    });
    if (mask)
      runs = terms.join(ExprKind::And, Term(mask), runs, where);
    IterateOp loop = createIterate(where, inits, runs.value);
    within(Scope::Plain, [&] {
      enter(loop, {});
      enterLoop(loop, carried);
      readBlock();
      leaveLoop(loop, carried, evaluateTest());
    });
    if (carried.isTrial)
      b.setInsertionPointAfter(loop);
  });
}

} // namespace opsmith::formulas
