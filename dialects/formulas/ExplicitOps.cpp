// Explicit ops, such as `%v = add %a, %b : T`, among formulas. Each is read by its own parser,
// which takes its names from the reader.
#include "dialects/formulas/Reader.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opsmith::formulas {

bool Reader::atExplicitOp() const {
  StringRef after = rest(), word = takeToken(after);
  word.consume_front("opsmith.");
  if (peekWord().empty() ||
      !RegisteredOperationName::lookup(("opsmith." + word).str(), getContext()))
    return false;
  if (word == "not")
    return !nameAt(takeToken(after)).empty() && after.starts_with(":");
  return !(after.starts_with("(") || after.starts_with("<")) ||
         llvm::is_contained({"eval", "test", "iterate", "contract"}, word);
}

ParseResult Reader::resolveOperand(const Name &name, Type type, SmallVectorImpl<Value> &values) {
  Term term = lookUp(name.name, name.location);
  StringRef word(nameLocation.getPointer(), 4);
  bool takesTensor = isa<opsmith::TensorType>(type);
  if (takesTensor && term.kind == Term::Array && term.tensor->value) {
    values.push_back(term.tensor->value);
  } else if (type.isIndex()) {
    bool keepsPacks = word != "cast" || (term.expr && term.expr.getValue());
    values.push_back(terms.valueOf(terms.asIndex(term, name.location, keepsPacks), name.location));
  } else if (!takesTensor) {
    values.push_back(terms.coerce(term, type, name.location));
  } else if (word != "call") {
    emitError(name.location) << "'" << name.name << "' is not a tensor";
  } else {
    // A call takes a scalar or an index by its name alone.
    claim();
    values.push_back(isIndexLike(term) ? terms.coerce(term, b.getIndexType(), name.location)
                                       : terms.settle(term, name.location));
  }
  return success(isOk());
}

ParseResult Reader::parseRegion(Region &region, ArrayRef<Argument> arguments, bool) {
  if (!def)
    return readBody(region, arguments);
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&region);
  forgetLoads();
  within(Scope::Independent, [&] {
    for (const Argument &argument : arguments) {
      Value value = block->addArgument(argument.type, *argument.sourceLoc);
      axes[value] = {};
      terms.packAxes.erase(value);
      declare(argument.ssaName.name, Term(value), argument.ssaName.location);
    }
    readBlock();
  });
  return success(isOk());
}

/// Moves a call's indices and constants from its operands into its attributes, where `call` keeps
/// them as expressions of sizes and as literals.
void Reader::inlineArguments(CallOp call) {
  SmallVector<Value> values, indices;
  auto rewrite = [&](ArrayAttr arguments) {
    return b.getArrayAttr(llvm::map_to_vector(
        arguments.getAsRange<ArgumentAttr>(), [&](ArgumentAttr argument) -> Attribute {
          Value value = argument.getValue() < 0 ? Value() : call.getValues()[argument.getValue()];
          Exprs exprs = exprsOf(arrayOf(getContext(), argument.getExprs()), call.getIndices());
          Attribute literal = argument.getLiteral();
          if (value && value.getType().isIndex())
            exprs = {Expr(std::exchange(value, {}))};
          if (auto constant = value ? value.getDefiningOp<ConstantOp>() : ConstantOp()) {
            literal = constant.getValue();
            value = {};
          }
          if (value)
            values.push_back(value);
          return b.getAttr<ArgumentAttr>(argument.getName(),
                                         value ? static_cast<int>(values.size()) - 1 : -1, literal,
                                         exprsOf(storeAll(getContext(), exprs, indices)));
        }));
  };
  call.setInputsAttr(rewrite(call.getInputs()));
  call.setOutputsAttr(rewrite(call.getOutputs()));
  call.getValuesMutable().assign(values);
  call.getIndicesMutable().assign(indices);
}

/// `%t = temp T[*%batch, %n]`
void Reader::readTemp(const Node &name) {
  Type type;
  ArrayAttr stored;
  SmallVector<Name> names;
  SmallVector<Value> sizes;
  if (parseElementType(*this, type) || parseSubscripts(*this, names, stored) ||
      resolveOperands(names, b.getIndexType(), sizes))
    return;
  Exprs dims = exprsOf(stored, sizes);
  for (Expr &dim : dims) {
    if (dim.isPack() && !dim[0].is(ExprKind::Operand))
      emitError(name.where, "a pack must be a name from the signature");
    if (Expr bound = dim.isIndex() ? boundBySizes(dim) : dim; bound && bound != dim)
      dim = bound.max(0);
  }
  if (isOk())
    declareTemp(name.text, resolveType(type, name.where), dims, name.where);
}

static unsigned countNodes(const Expr &expr) {
  unsigned count = 1;
  for (const Expr &operand : expr.getOperands())
    count += countNodes(operand);
  return count;
}

void Reader::readExplicitOp(ArrayRef<Node> results) {
  accept("opsmith.");
  llvm::SaveAndRestore own(nameLocation, getCurrentLocation());
  StringRef word = peekWord();
  OperationState state(locate(nameLocation), ("opsmith." + word).str());
  if (!state.name.hasTrait<SourceOp>() || llvm::is_contained({"def", "func"}, word) ||
      (!results.empty() &&
       llvm::is_contained({"map", "for", "scatter", "yield", "put", "check", "print"}, word))) {
    emitError(nameLocation) << "'" << word << "' cannot be used here";
    return;
  }
  accept(word);
  if (word == "temp" && results.size() == 1)
    return readTemp(results[0]);
  if (state.name.getRegisteredInfo()->getParseAssemblyFn()(*this, state) || !isOk()) {
    (void)giveUp();
    return;
  }
  Operation *op = b.create(state);
  if (op->getNumResults() != results.size())
    emitError(nameLocation) << "'" << word << "' gives " << op->getNumResults() << " value(s)"
                            << (isa<CallOp>(op)
                                    ? "; it writes to tensors, as in call @op(%x) -> (%y)"
                                    : "");
  else if (mask && isa<CallOp, ExternOp, IterateOp, StoreOp>(op))
    emitError(nameLocation) << "'" << word << "' cannot be under an 'if'";
  if (auto load = dyn_cast<LoadOp>(op); load && mask) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(load);
    Value both =
        load.getCondition() ? AndOp::create(b, op->getLoc(), mask, load.getCondition()) : mask;
    load.getConditionMutable().assign(both);
  }
  if (auto call = dyn_cast<CallOp>(op))
    inlineArguments(call);
  if (!op->getNumResults() || isa<IterateOp>(op))
    forgetLoads();
  for (auto [name, result] : llvm::zip(results, op->getResults())) {
    Term term = isa<TestOp>(op) ? Term(Expr(Value(result))) : Term(Value(result));
    if (term.expr)
      term.size = countNodes(term.expr);
    if (term.size > maxExprNodes)
      emitError(name.where, "the expression is too long, once each 'eval' is written out");
    assign(name.text, term, name.where);
  }
}

} // namespace opsmith::formulas
