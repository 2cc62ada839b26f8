#include "dialects/loop/Views.h"
#include "dialects/analysis/Specialization.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {

ParameterAttr View::getParameter() const {
  auto view = dyn_cast<ViewOp>(op);
  return view ? getDef().getTensor(view.getTensor()) : ParameterAttr();
}

StringRef View::getName() const {
  return getScratch() ? getScratch().getLabel() : getParameter().getName().getValue();
}

Type View::getElementType() const {
  return cast<ViewType>(op->getResult(0).getType()).getElementType();
}

Type View::getStoredType() const {
  Type type = getElementType();
  return getScratch() && isHalf(type) ? Float32Type::get(type.getContext()) : type;
}

Exprs View::getDims() const {
  if (ScratchOp scratch = getScratch())
    return exprsOf(scratch.getDims(), scratch.getIndices());
  DefOp def = getDef();
  return llvm::map_to_vector<4>(exprsOf(getParameter().getDimList(), def.getBody()->getArguments()),
                                [&](const Expr &dim) { return withFixedSizes(def, dim); });
}

Expr View::getLength() const {
  ParameterAttr tensor = getParameter();
  return tensor && tensor.getLength() ? fromSignature(getDef(), tensor.getLength()) : Expr();
}

bool View::isTabled() const { return !getScratch() && cast<ViewOp>(op).getTabled(); }

bool View::mayAlias(View other) const {
  if (getScratch() || other.getScratch())
    return op == other.op;
  auto lists = [](View input, View output) {
    return cast<ViewOp>(input.op).getAliases() >>
               input.getDef().getParameterNumber(output.getParameter()) &
           1;
  };
  return getParameter() == other.getParameter() || lists(*this, other) || lists(other, *this);
}

Exprs ViewAccess::getIndices() const {
  return TypeSwitch<Operation *, Exprs>(op).Case<GetOp, SetOp, UpdateOp, LocateOp>(
      [](auto access) { return exprsOf(access.getSubscripts(), access.getIndices()); });
}

void ViewAccess::setIndices(ArrayRef<Expr> indices) const {
  SmallVector<Value> operands;
  ArrayAttr stored = storeAll(op->getContext(), indices, operands);
  TypeSwitch<Operation *>(op).Case<GetOp, SetOp, UpdateOp, LocateOp>([&](auto access) {
    access.setSubscriptsAttr(stored);
    access.getIndicesMutable().assign(operands);
  });
}

Subscripts ViewAccess::getSubscripts() const {
  View view = getView();
  return subscriptsOf(view.getDef(), view.getLength(), view.getDims(), getIndices());
}

Value ViewAccess::getMask() const {
  return TypeSwitch<Operation *, Value>(op)
      .Case<GetOp, SetOp, UpdateOp>([](auto access) { return access.getMask(); })
      .Default(Value());
}

SmallVector<ViewAccess> accessesIn(Operation *root) {
  SmallVector<ViewAccess> accesses;
  root->walk([&](Operation *op) {
    if (ViewAccess::isOne(op))
      accesses.emplace_back(op);
  });
  return accesses;
}

bool mayWrite(Operation *root, View view) {
  return anyOp(root, [&](Operation *op) {
    if (auto routine = dyn_cast<ExternOp>(op))
      return llvm::any_of(routine.getPassed(), [&](PassedAttr passed) {
        return routine.getTarget(passed) && view.mayAlias(View(routine.getTarget(passed)));
      });
    return isa<SetOp, UpdateOp>(op) && view.mayAlias(ViewAccess(op).getView());
  });
}

ScratchOp createScratch(IndexBuilder &b, StringRef label, Type element, ArrayRef<Expr> dims) {
  Values operands;
  ArrayAttr stored = storeAll(b.getContext(), dims, operands);
  return ScratchOp::create(b, b.getType<ViewType>(element), label, operands, stored, ExprAttr(),
                           IntegerAttr());
}

Expr bytesOf(ScratchOp scratch) {
  Expr bytes = byteWidth(View(scratch).getStoredType());
  for (const Expr &dim : View(scratch).getDims())
    bytes = bytes * extentOf(dim);
  return bytes;
}

Value createGet(IndexBuilder &b, Value view, ArrayRef<Expr> indices, Value mask) {
  Values operands;
  ArrayAttr stored = storeAll(b.getContext(), indices, operands);
  return GetOp::create(b, View(view).getElementType(), view, operands, stored, mask);
}

void createSet(IndexBuilder &b, Value view, ArrayRef<Expr> indices, Value value, Value mask) {
  Values operands;
  ArrayAttr stored = storeAll(b.getContext(), indices, operands);
  SetOp::create(b, view, operands, stored, mask, value);
}

} // namespace opsmith
