// Checks loaded indices before the call writes anything.
//
//   map %out[%i, %j] {                           nest [ordered %k] {
//     %id = load %ids[%i]                          %row = cast (read %ids[..]) to index
//     %row = cast %id to index           =>        refuse_if not within(%row, 0, %n - 1), index
//     ".." load %table[%row, %j]                      }
//
// A check runs only the ops that its index depends on, over only the axes that those use. It first
// only raises a flag, which threads and vectors can do. If it does, the CPU goes through the
// indices again in order, and so names the first bad entry.
#include "compiler/transforms/LoadedIndices.h"
#include "compiler/transforms/BodyLowering.h"
#include "compiler/transforms/Entry.h"

using namespace mlir;

namespace opsmith {
namespace {

class IndexCheck : BodyLowering {
public:
  IndexCheck(const OpBuilder &at, const Statement &statement, const FrameLayout &layout, Mode mode,
             const Access &access, const Subscript &subscript)
      : BodyLowering(at, statement, layout, mode), subscript(subscript),
        sources(statement.getSources(subscript.index)),
        subject("the index into dimension " + statement.getDef().describe(subscript.extent) +
                " of '" + access.tensor.getName().str() + "'") {}

  Index emitAnyIsOutside() {
    return holdsAnywhere(usedAxes(), [&] { return emitIsOutside(); });
  }
  void emitInOrder();
  void emitOnGpu();

private:
  SmallVector<unsigned> usedAxes() const;
  Index emitIsOutside();
  const Access *findSource() const;

  const Subscript &subscript;
  llvm::SetVector<Operation *> sources;
  std::string subject;
};

} // namespace

SmallVector<unsigned> IndexCheck::usedAxes() const {
  llvm::SmallDenseSet<unsigned> used(llvm::from_range, subscript.index.getPositions());
  for (Operation *source : sources)
    for (Value operand : source->getOperands())
      if (operand.getType().isIndex())
        used.insert_range(statement.resolve(operand).getPositions());
  return llvm::filter_to_vector(statement.getAllAxes(),
                                [&](unsigned axis) { return used.contains(axis); });
}

Index IndexCheck::emitIsOutside() {
  statement.getBody()->walk([&](Operation *op) {
    if (sources.contains(op))
      lower(*op);
  });
  return !nests.isInside(subscript);
}

/// The last load that the index comes from, if the runtime can name an element of its tensor.
const Access *IndexCheck::findSource() const {
  for (const Access &access : llvm::reverse(statement.getAccesses())) {
    ParameterAttr tensor = access.tensor;
    if (sources.contains(access.op))
      return tensor.getLength() || tensor.getNumberType() || access.guarded ||
                     tensor.getStretches() ||
                     statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument())
                 ? nullptr
                 : &access;
  }
  return nullptr;
}

void IndexCheck::emitInOrder() {
  SmallVector<unsigned> axes = usedAxes();
  nests.nest(axes, axes, [&] {
    Value isOutside = emitIsOutside();
    std::string message = subject + " is {}, but the size is {}";
    SmallVector<Value> shown{nests.evaluate(subscript.index), nests.size(subscript.extent)};
    if (const Access *source = findSource()) {
      message += "; it comes from '{@}'";
      shown.push_back(b.index(statement.getDef().getParameterNumber(source->tensor)));
      shown.push_back(nests.locate(nests.viewOf(*source), *source).offset);
    }
    refuseIf(b, isOutside, Refusal::Index, message, shown, 0);
  });
}

void IndexCheck::emitOnGpu() {
  Value isOutside = emitAnyIsOutside();
  std::string message = subject + " is out of range for a size of {}";
  if (const Access *source = findSource())
    message += "; it comes from '" + source->tensor.getName().str() + "'";
  refuseIf(b, isOutside, Refusal::Index, message, Value(nests.size(subscript.extent)), 0);
}

static void forEachTrusted(const Statement &statement,
                           function_ref<void(const Access &, const Subscript &)> visit) {
  for (const Access &access : statement.getAccesses())
    for (const Subscript &subscript : access.subscripts)
      if (!access.guarded && statement.mentionsLoaded(subscript.index))
        visit(access, subscript);
}

bool trustsLoadedIndices(const Statement &statement) {
  bool any = false;
  forEachTrusted(statement, [&](const Access &, const Subscript &) { any = true; });
  return any;
}

void checkLoadedIndices(const OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                        Mode mode) {
  IndexBuilder b(statement.getOp()->getLoc(), at);
  b.when(mayCheckData(b, mode.isOnGpu), [&] {
    forEachTrusted(statement, [&](const Access &access, const Subscript &subscript) {
      b.when(iterates(b, statement, access.op->getParentOp()), [&] {
        auto check = [&] { return IndexCheck(b, statement, layout, mode, access, subscript); };
        if (mode.isOnGpu)
          return check().emitOnGpu();
        Value mayFail = mode.reference ? Value(b.boolean(true)) : check().emitAnyIsOutside();
        b.when(mayFail, [&] { check().emitInOrder(); });
      });
    });
  });
}

} // namespace opsmith
