// Loads, temps and constant tables.
#include "dialects/formulas/Reader.h"
#include "dialects/source/Limits.h"

using namespace mlir;

namespace opsmith::formulas {

Term Reader::lookUpTensor(const Node &element) {
  Term term = lookUp(element.text, element.where);
  if (term.kind != Term::Array) {
    emitError(element.where) << "'" << element.text << "' is not a tensor, and takes no subscripts";
    return {};
  }
  const Tensor &tensor = *term.tensor;
  if (element.hasItem != static_cast<bool>(tensor.length))
    emitError(element.where) << "'" << element.text << "' "
                             << (element.hasItem
                                     ? "is not a list; write %x[%i, %j]"
                                     : "is a list, and takes an item first, as in %xs[%i][%j]");
  else if (element.operands.size() != tensor.dims.size() + element.hasItem)
    emitError(element.where) << "'" << element.text << "' takes " << tensor.dims.size()
                             << " subscript(s), got " << element.operands.size() - element.hasItem;
  return isOk() ? term : Term();
}

/// Evaluates an element's subscripts. In a target such as `%s[%j <= %i]`, the range gives `%j`.
Exprs Reader::evaluateSubscripts(const Node &element, const Tensor &tensor) {
  auto evaluateOne = [&](const Node &node, bool isPack) {
    bool isRange = node.kind == Node::Comparison;
    return evaluateIndex(isRange ? node.operands[node.operands.size() - 2] : node, isPack);
  };
  ArrayRef<Node> nodes = element.operands;
  Exprs subscripts;
  if (element.hasItem)
    subscripts.push_back(Expr::node(ExprKind::Item, evaluateOne(nodes.consume_front(), false)));
  for (auto [node, dim] : llvm::zip(nodes, tensor.dims)) {
    if (node.kind != Node::Tuple || node.operands.empty()) {
      subscripts.push_back(evaluateOne(node, dim.isPack()));
      continue;
    }
    subscripts.push_back(
        Expr::node(ExprKind::Factors, llvm::map_to_vector(node.operands, [&](const Node &factor) {
                     return evaluateOne(factor, false);
                   })));
  }
  return subscripts;
}

Value Reader::emitLoad(Value tensor, Type type, const Exprs &subscripts, Value condition,
                       const Term *otherwise, SMLoc where) {
  Attribute literal = otherwise ? otherwise->literal : Attribute();
  Value fallback = otherwise && !literal ? terms.coerce(*otherwise, type, where) : Value();
  SmallVector<Value> indices;
  ArrayAttr stored = storeAll(getContext(), subscripts, indices);
  return LoadOp::create(b, locate(where), type, tensor, indices, stored, fallback, literal,
                        condition);
}

/// The entry of a table at constant subscripts, or null.
static Attribute findEntry(const Tensor &table, ArrayRef<Expr> subscripts) {
  int64_t position = 0;
  for (auto [index, dim] : llvm::zip(subscripts, table.dims)) {
    if (!index.is(ExprKind::Constant) || index.getNumber() < 0 ||
        index.getNumber() >= dim.getNumber())
      return {};
    position = position * dim.getNumber() + index.getNumber();
  }
  return table.entries[position];
}

Term Reader::evaluateElement(const Node &element, const Node *otherwise) {
  SMLoc where = element.where;
  Term array = lookUpTensor(element);
  if (!isOk())
    return {};
  const Tensor &tensor = *array.tensor;
  for (const Node &subscript : element.operands)
    if (subscript.kind == Node::Comparison)
      emitError(subscript.where, "a range belongs on the left of '=', or after 'for'");
  Exprs subscripts = evaluateSubscripts(element, tensor);
  std::optional<Term> fallback = otherwise ? std::optional(evaluate(*otherwise)) : std::nullopt;
  for (const Expr &subscript : subscripts)
    if (!otherwise && !mask && subscript.is(ExprKind::Constant) && subscript.getNumber() < 0)
      emitError(where, "an index cannot be negative; the last element of %n is at %n - 1");

  if (tensor.entries) {
    if (Attribute entry = findEntry(tensor, subscripts))
      return Term(entry);
    auto load = [=, this, condition = mask](Type type) {
      return emitLoad(tempFor(*array.tensor, type, where), type, subscripts, condition,
                      fallback ? &*fallback : nullptr, where);
    };
    if (fallback && fallback->getType())
      return Term(load(fallback->getType()));
    bool isWhole = llvm::all_of(tensor.entries, llvm::IsaPred<IntegerAttr>) &&
                   (!fallback || fallback->isWhole());
    return terms.defer(load, isWhole, fallback ? ArrayRef<Term>(*fallback) : ArrayRef<Term>(),
                       where);
  }
  if (!tensor.element) {
    emitError(where) << "'" << element.text << "' has no values yet";
    return {};
  }
  if (fallback)
    return Term(emitLoad(tensor.value, tensor.element, subscripts, mask, &*fallback, where));
  // An element that a formula names twice is loaded once.
  Exprs key{Expr(tensor.value), mask ? Expr(mask) : 0};
  key.append(subscripts);
  Value &known = scopes.back().loads[Expr::node(ExprKind::Factors, key)];
  if (!known)
    known = emitLoad(tensor.value, tensor.element, subscripts, mask, nullptr, where);
  return Term(known);
}

Term Reader::evaluateTable(const Node &list) {
  SmallVector<Attribute> entries;
  std::optional<Exprs> rowDims;
  for (const Node &node : list.operands) {
    Term item = evaluate(node);
    bool isRow = item.tensor && item.tensor->entries;
    Exprs dims = isRow ? item.tensor->dims : Exprs();
    if (!isRow && !item.literal)
      emitError(node.where, "a table holds only numbers; for other values, use a temp");
    else if (rowDims && dims != *rowDims)
      emitError(node.where, "the rows of a table must be equally long");
    else
      llvm::append_range(entries, isRow ? item.tensor->entries.getValue() : ArrayRef(item.literal));
    if (entries.size() > mostTableEntries)
      emitError(list.where) << "a table may have at most " << mostTableEntries
                            << " entries; pass a larger one as a tensor";
    rowDims = dims;
  }
  if (!rowDims)
    emitError(list.where, "a table needs an entry");
  if (!isOk())
    return {};
  rowDims->insert(rowDims->begin(), Expr(std::ssize(list.operands)));
  return Term(Tensor{{}, {}, *rowDims, {}, b.getArrayAttr(entries)});
}

/// Returns the temp that holds a constant table in that dtype. On first use, it adds a statement
/// that fills the temp to the start of the def.
Value Reader::tempFor(const Tensor &table, Type type, SMLoc where) {
  SmallVector<Value> none;
  ArrayAttr dims = storeAll(getContext(), table.dims, none);
  Value &temp = tables[{b.getArrayAttr({table.entries, dims}), type}];
  if (temp)
    return temp;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(def.getBody());
  Location location = locate(where);
  temp = TempOp::create(b, location, b.getType<opsmith::TensorType>(), "table", type, none, dims);
  enter(createFor(where), {});
  for (auto [position, entry] : llvm::enumerate(table.entries)) {
    Exprs subscripts;
    auto left = static_cast<int64_t>(position);
    for (const Expr &dim : llvm::reverse(table.dims)) {
      subscripts.insert(subscripts.begin(), left % dim.getNumber());
      left /= dim.getNumber();
    }
    StoreOp::create(b, location, ConstantOp::create(b, location, type, entry), temp, none,
                    storeAll(getContext(), subscripts, none), /*skips=*/false, Value());
  }
  return temp;
}

Term Reader::declareTemp(StringRef name, Type type, ArrayRef<Expr> dims, SMLoc where) {
  SmallVector<Value> sizes;
  ArrayAttr stored = storeAll(getContext(), dims, sizes);
  Value temp = TempOp::create(b, locate(where), b.getType<opsmith::TensorType>(), name.drop_front(),
                              type ? type : b.getF64Type(), sizes, stored);
  Term term(Tensor{temp, type, Exprs(dims)});
  declare(name, term, where);
  return term;
}

} // namespace opsmith::formulas
