// Prints a def's statements, each in the shortest form that can say it.
//
//   for (%j < %i) {
//     %0 = load %x[%j] : T
//     %1 = exp %0 : T            =>      %w[%j < %i] = exp(%x[%j])
//     store %1 to %w[%j] : T
//   }
//
// A `while`, an `extern`, and a reduction that names values or has its own combiner keep their
// explicit form, with formulas in their blocks.
#include "dialects/printer/Printer.h"
#include "dialects/printer/Formulas.h"

using namespace mlir;

namespace opsmith::printer {

namespace {

class Printer {
public:
  Printer(DefOp def, raw_ostream &stream)
      : stream(stream), layout(planLayout(def)), formulas(def, layout) {}

  /// Prints ` {`, the block's lines, and `}`.
  void printBlock(Block &block);

private:
  void print(Operation *op);
  void printMap(MapOp map);
  void printFor(ForOp loop);
  void printStore(StoreOp store);
  void printScatter(ScatterOp scatter);
  void printPut(PutOp put);
  void printLoop(IterateOp loop);
  void printWhile(IterateOp loop);
  void printExplicitReduction(ReduceOp reduce);
  void printYield(YieldOp yield);
  void printCheck(CheckOp check);

  raw_ostream &startLine() { return (stream << '\n').indent(2 * depth); }
  /// Explicit ops take only names, so this gives a line to each value that has none.
  Texts nameAll(ValueRange values);
  std::string rangesOf(Operation *op, ValueRange indices) {
    return commas(formulas.ranges(op, formulas.indices(indices)));
  }
  template <typename Op>
  std::string subscriptsOf(Op op) {
    return Formulas::subscripts(op.getSubscripts(), formulas.indices(op.getIndices()));
  }
  /// The `if` and the `else skip` of a scatter.
  std::string filterOf(PutOp put);
  static std::string commas(const Texts &texts) { return llvm::join(texts, ", "); }

  raw_ostream &stream;
  Layout layout;
  Formulas formulas;
  unsigned depth = 0;
};

} // namespace

static std::string explicitText(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

static std::string typesText(TypeRange types) {
  return llvm::join(llvm::map_to_vector(types, typeText), ", ");
}

void Printer::printBlock(Block &block) {
  auto scope = formulas.openScope();
  stream << " {";
  ++depth;
  for (const Expr &end : layout.sharedEnds.lookup(&block))
    startLine() << formulas.declareEnd(end);
  for (Operation &op : block)
    if (!layout.inlined.contains(&op))
      print(&op);
  --depth;
  startLine() << '}';
}

void Printer::print(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !layout.isFormula(reduce))
    return printExplicitReduction(reduce);
  TypeSwitch<Operation *>(op)
      .Case([&](MapOp map) { printMap(map); })
      .Case([&](ForOp loop) { printFor(loop); })
      .Case([&](StoreOp store) { printStore(store); })
      .Case([&](ScatterOp scatter) { printScatter(scatter); })
      .Case([&](PutOp put) { printPut(put); })
      .Case([&](IterateOp loop) { loop.getCondition() ? printWhile(loop) : printLoop(loop); })
      .Case([&](YieldOp yield) { printYield(yield); })
      .Case([&](CheckOp check) { printCheck(check); })
      .Case([&](ExternOp) { startLine() << StringRef(explicitText(op)).split("opsmith.").second; })
      .Case([&](TempOp temp) {
        std::string name = formulas.declare(temp.getResult())[0];
        temp.setLabel(name.substr(1)); // An `extern` names its tensors by their labels.
        Texts sizes = nameAll(temp.getIndices());
        startLine() << name << " = temp " << typeText(temp.getElement())
                    << Formulas::subscripts(temp.getDims(), sizes);
      })
      .Default([&](Operation *) {
        Texts names = formulas.declare(op->getResults());
        startLine() << commas(names) << " = " << formulas.define(op);
      });
}

void Printer::printMap(MapOp map) {
  auto scope = formulas.openScope();
  Texts axes = formulas.declare(map.getBody()->getArguments()), targets, values;
  axes.append(formulas.indices(map.getFixed()));
  for (auto [output, subscripts] : llvm::zip(map.getOutputs(), map.getSubscripts()))
    targets.push_back(formulas.use(output) +
                      Formulas::subscripts(cast<ArrayAttr>(subscripts), axes));
  if (!layout.isOneLine(*map.getBody())) {
    startLine() << "map " << commas(targets);
    return printBlock(*map.getBody());
  }
  for (Value value : map.getBody()->getTerminator()->getOperands())
    values.push_back(formulas.use(value));
  startLine() << commas(targets) << " = " << commas(values);
}

/// Whether `%w[%b, %j < %i] = ...` can say a `for` that ends in this store. Each axis of the `for`
/// must be one of the subscripts, in order, and the others must be distinct axes from outside.
static bool isAssignment(ForOp loop, StoreOp store) {
  Exprs subscripts = exprsOf(store.getSubscripts(), store.getIndices());
  SmallVector<Value> own;
  for (const Expr &subscript : subscripts) {
    auto axis = dyn_cast_or_null<BlockArgument>(subscript.getValue());
    if (!axis || llvm::count(subscripts, subscript) > 1)
      return false;
    if (axis.getOwner() == loop.getBody())
      own.push_back(axis);
  }
  auto isOtherUse = [&](Operation *user) { return user != store && loop->isAncestor(user); };
  return !store.getCondition() && !store.getSkips() && !own.empty() &&
         llvm::equal(own, loop.getBody()->getArguments()) &&
         llvm::all_of(store.getIndices(), llvm::IsaPred<BlockArgument>) &&
         llvm::none_of(store.getTensor().getUsers(), isOtherUse);
}

void Printer::printFor(ForOp loop) {
  auto scope = formulas.openScope();
  Block &body = *loop.getBody();
  Texts ranges = formulas.ranges(loop, formulas.indices(loop.getIndices()));
  auto store = layout.isOneLine(body) ? dyn_cast<StoreOp>(body.back()) : StoreOp();
  if (!store || !isAssignment(loop, store)) {
    startLine() << "for (" << commas(ranges) << ')';
    return printBlock(body);
  }
  Texts indices = formulas.indices(store.getIndices());
  for (auto [text, index] : llvm::zip(indices, store.getIndices()))
    if (index.getParentBlock() == &body)
      text = ranges[cast<BlockArgument>(index).getArgNumber()];
  startLine() << formulas.use(store.getTensor())
              << Formulas::subscripts(store.getSubscripts(), indices) << " = "
              << formulas.use(store.getValue());
}

void Printer::printStore(StoreOp store) {
  std::string text = formulas.use(store.getTensor()) + subscriptsOf(store) + " = " +
                     (store.getSkips() ? formulas.use(store.getValue(), Level::Or) + " else skip"
                                       : formulas.use(store.getValue()));
  if (store.getCondition())
    text = "if " + formulas.use(store.getCondition(), Level::Or) + " { " + text + " }";
  startLine() << text;
}

/// Whether the scatter's `from 0` can be left out: it is the first use of a temp, which starts as
/// zeros anyway.
static bool startsAsTemp(ScatterOp scatter) {
  Value target = scatter.getTarget();
  return scatter.getCombiner() == Combiner::Add && literalValue(*scatter.getInitial()) == 0 &&
         target.getDefiningOp() && target.getParentBlock() == scatter->getBlock() &&
         llvm::none_of(target.getUsers(), [&](Operation *user) {
           return scatter->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(scatter);
         });
}

void Printer::printScatter(ScatterOp scatter) {
  auto scope = formulas.openScope();
  std::string target = formulas.use(scatter.getTarget());
  std::string ranges = rangesOf(scatter, scatter.getIndices());
  Combiner combiner = scatter.getCombiner();
  bool hasStart = scatter.getInitial() && !startsAsTemp(scatter);
  if (hasStart || ranges.empty() || combiner == Combiner::Min || combiner == Combiner::Max ||
      !layout.isOneLine(*scatter.getBody())) {
    startLine() << "scatter " << stringifyCombiner(combiner) << ' ' << target
                << (hasStart ? " from " + literalText(*scatter.getInitial()) : "") << " over ("
                << ranges << ')';
    return printBlock(*scatter.getBody());
  }
  auto put = cast<PutOp>(scatter.getBody()->back());
  startLine() << target << subscriptsOf(put)
              << (combiner == Combiner::Set   ? " = "
                  : combiner == Combiner::Add ? " += "
                                              : " *= ")
              << formulas.use(put.getValue()) << " for " << ranges << filterOf(put);
}

void Printer::printPut(PutOp put) {
  startLine() << "put " << formulas.use(put.getValue(), Level::Or) << " at " << subscriptsOf(put)
              << filterOf(put);
}

std::string Printer::filterOf(PutOp put) {
  return (put.getCondition() ? " if " + formulas.use(put.getCondition(), Level::Or) : "") +
         (put.getSkips() ? " else skip" : "");
}

/// One name stands for a carried value before the loop, in it, and after it.
void Printer::printLoop(IterateOp loop) {
  Texts carried = formulas.declare(loop.getCarried());
  for (auto [result, name] : llvm::zip(loop.getResults(), carried))
    formulas.alias(result, name);
  if (!carried.empty())
    startLine() << commas(carried) << " = " << formulas.typedList(loop.getInits());
  auto scope = formulas.openScope();
  startLine() << (loop.getReversed() ? "loop reversed (" : "loop (")
              << rangesOf(loop, loop.getIndices()) << ')';
  printBlock(*loop.getBody());
}

Texts Printer::nameAll(ValueRange values) {
  Texts names;
  for (Value value : values) {
    if (!layout.inlined.contains(value.getDefiningOp())) {
      names.push_back(formulas.use(value));
      continue;
    }
    names.push_back(formulas.freshName(value.getType().isInteger(1) ? "cond" : "t"));
    startLine() << names.back() << " = " << formulas.typed(value);
  }
  return names;
}

void Printer::printWhile(IterateOp loop) {
  Texts condition = nameAll(Value(loop.getCondition())), inits = nameAll(loop.getInits());
  Texts results = formulas.declare(loop.getResults());
  auto scope = formulas.openScope();
  Texts carried = formulas.declare(loop.getCarried());
  for (auto [name, init] : llvm::zip(carried, inits))
    name += " = " + init;
  startLine() << commas(results) << (results.empty() ? "" : " = ") << "iterate while "
              << condition[0];
  if (!results.empty())
    stream << " from (" << commas(carried) << ") : " << typesText(loop.getResultTypes());
  printBlock(*loop.getBody());
}

void Printer::printExplicitReduction(ReduceOp reduce) {
  Texts indices = nameAll(reduce.getIndices()), results = formulas.declare(reduce.getResults()),
        how;
  for (Combiner combiner : reduce.getCombiners().getAsValueRange<CombinerAttr>())
    how.push_back(stringifyCombiner(combiner).str());
  for (Attribute identity : reduce.getIdentities())
    how.push_back(literalText(identity));
  auto scope = formulas.openScope();
  Region &combine = reduce.getCombine();
  startLine() << commas(results) << (combine.empty() ? " = reduce " : " = reduce from ")
              << commas(how);
  if (reduce.isScan())
    stream << (reduce.getReversed() ? " along reversed (" : " along (")
           << formulas.typedList(reduce.getAlong());
  else
    stream << " over (" << commas(formulas.ranges(reduce, indices));
  stream << ") : " << typesText(reduce.getResultTypes());
  printBlock(*reduce.getBody());
  if (combine.empty())
    return;
  ValueRange arguments = combine.getArguments();
  stream << " combine (" << commas(formulas.declare(arguments.take_front(results.size()))) << "), ("
         << commas(formulas.declare(arguments.drop_front(results.size()))) << ')';
  printBlock(combine.front());
}

void Printer::printYield(YieldOp yield) {
  auto loop = dyn_cast<IterateOp>(yield->getParentOp());
  std::string values = formulas.typedList(yield.getValues());
  if (loop && !loop.getCondition())
    startLine() << formulas.typedList(loop.getCarried()) << " = " << values;
  else
    startLine() << "yield " << values;
}

void Printer::printCheck(CheckOp check) {
  startLine() << "check " << formulas.use(check.getCondition()) << ", "
              << stringifyFailure(check.getKind()) << ' ' << check.getMessageAttr();
  if (check.getInBatch())
    stream << " in batch (" << formulas.typedList(check.getBatch()) << ')';
}

/// Prints the def up to its body. A long line is broken before its results, or before a parameter.
static void printSignature(DefOp def, raw_ostream &stream) {
  constexpr size_t lineLength = 100;
  OwningOpRef<DefOp> signature = def.clone();
  signature->getBody()->clear();
  std::string text = explicitText(*signature), line;
  StringRef all = StringRef(text).rsplit(" {").first;
  StringRef left = all.take_until([](char c) { return c == '\n'; }),
            clauses = all.substr(left.size());
  while (!left.empty()) {
    // The next parameter starts at the space before the `%name:`, or before the `-> (%name:`.
    size_t colon = left.find(": ", left.find(": ", left.find('%')) + 1);
    StringRef piece = colon == StringRef::npos ? left : left.take_front(colon).rsplit(' ').first;
    piece.consume_back(" ->");
    size_t kept = piece.starts_with(" ->") ? left.size() : piece.size();
    if (!line.empty() && line.size() + kept > lineLength)
      stream << std::exchange(line, "   ") << '\n';
    line += piece;
    left = left.substr(piece.size());
  }
  stream << line << clauses;
}

} // namespace opsmith::printer

void opsmith::printAsFormulas(DefOp def, raw_ostream &stream) {
  printer::printSignature(def, stream);
  OwningOpRef<DefOp> copy = def.clone(); // The printer relabels its temps.
  printer::Printer(*copy, stream).printBlock(*copy->getBody());
  stream << '\n';
}
