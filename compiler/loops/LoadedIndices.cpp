// Checks, before the call writes anything, that loaded indices are in range and that loaded
// divisors are positive.
//
//   map %out[%i, %j] {                           nest [ordered %k] {
//     %id = load %ids[%i]                          %row = cast (read %ids[..]) to index
//     %row = cast %id to index           =>        refuse_if not within(%row, 0, %n - 1), index
//     ".." load %table[%row, %j]                      }
//
// A check runs only the ops that its index depends on, over only the axes that those use. It first
// only raises a flag, which threads and vectors can do. If it does, the CPU goes through the
// indices again in order, and so names the first bad entry.
#include "compiler/loops/LoadedIndices.h"
#include "compiler/entry/Entry.h"
#include "compiler/nests/BodyLowering.h"

using namespace mlir;

namespace opsmith {
namespace {

class IndexCheck : BodyLowering {
public:
  /// Checks a subscript of the access. Without an access, the subscript's index is a divisor.
  IndexCheck(const OpBuilder &at, const Statement &statement, const FrameLayout &layout, Mode mode,
             const Access *access, const Subscript &subscript)
      : BodyLowering(at, statement, layout, mode), access(access), subscript(subscript),
        sources(statement.getSources(subscript.index)) {}

  Index emitAnyIsOutside() {
    return holdsAnywhere(usedAxes(), [&] { return emitIsOutside(); });
  }
  void emitInOrder();
  void emitOnGpu();

private:
  SmallVector<unsigned> usedAxes() const;
  Index emitIsOutside();
  const Access *findSource() const;
  std::string describeIndex() const {
    return "the index into dimension " + statement.getDef().describe(subscript.extent) + " of '" +
           access->tensor.getName().str() + "'";
  }

  const Access *access;
  const Subscript &subscript;
  llvm::SetVector<Operation *> sources;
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
  return access ? !nests.isInside(subscript) : nests.evaluate(subscript.index) < 1;
}

/// The last load that the index comes from, if the runtime can name an element of its tensor.
const Access *IndexCheck::findSource() const {
  for (const Access &load : llvm::reverse(statement.getAccesses())) {
    ParameterAttr tensor = load.tensor;
    if (sources.contains(load.op))
      return tensor.getLength() || tensor.getNumberType() || load.guarded ||
                     tensor.getStretches() ||
                     statement.getDef().findAbout(ParameterKind::Subscript, tensor.getArgument())
                 ? nullptr
                 : &load;
  }
  return nullptr;
}

void IndexCheck::emitInOrder() {
  SmallVector<unsigned> axes = usedAxes();
  nests.nest(axes, axes, [&] {
    Value isOutside = emitIsOutside();
    std::string message = access ? describeIndex() + " is {}, but the size is {}"
                                 : "a divisor is {}, and must be positive";
    SmallVector<Value> shown{nests.evaluate(subscript.index)};
    if (access)
      shown.push_back(nests.size(subscript.extent));
    if (const Access *source = findSource()) {
      message += "; it comes from '{@}'";
      shown.push_back(b.index(statement.getDef().getParameterNumber(source->tensor)));
      shown.push_back(nests.locate(nests.viewOf(*source), *source).offset);
    }
    refuseIf(b, isOutside, access ? Refusal::Index : Refusal::Value, message, shown, 0);
  });
}

void IndexCheck::emitOnGpu() {
  Value isOutside = emitAnyIsOutside();
  std::string message =
      access ? describeIndex() + " is out of range for a size of {}" : "a divisor is not positive";
  SmallVector<Value> shown;
  if (access)
    shown.push_back(nests.size(subscript.extent));
  if (const Access *source = findSource())
    message += "; it comes from '" + source->tensor.getName().str() + "'";
  refuseIf(b, isOutside, access ? Refusal::Index : Refusal::Value, message, shown, 0);
}

/// Goes in the order of the ops, since a check runs the loads that its own index comes from. A
/// divisor has no access.
static void
forEachTrusted(const Statement &statement,
               function_ref<void(Operation *user, const Access *, const Subscript &)> visit) {
  auto divisors = statement.getLoadedDivisors();
  statement.getOp()->walk([&](Operation *op) {
    for (auto [user, divisor] : divisors)
      if (user == op)
        visit(op, nullptr, Subscript{divisor, {}, 0, {}});
    for (const Access &access : statement.getAccessesOf(op))
      for (const Subscript &subscript : access.subscripts)
        if (!access.guarded && statement.mentionsLoaded(subscript.index))
          visit(op, &access, subscript);
  });
}

bool trustsLoadedIndices(const Statement &statement) {
  bool any = false;
  forEachTrusted(statement, [&](Operation *, const Access *, const Subscript &) { any = true; });
  return any;
}

void checkLoadedIndices(const OpBuilder &at, const Statement &statement, const FrameLayout &layout,
                        Mode mode) {
  IndexBuilder b(statement.getOp()->getLoc(), at);
  b.when(mayCheckData(b, mode.isOnGpu), [&] {
    forEachTrusted(statement, [&](Operation *user, const Access *access, const Subscript &part) {
      b.when(iterates(b, statement, user->getParentOp()), [&] {
        auto check = [&] { return IndexCheck(b, statement, layout, mode, access, part); };
        if (mode.isOnGpu)
          return check().emitOnGpu();
        Value mayFail = mode.reference ? Value(b.boolean(true)) : check().emitAnyIsOutside();
        b.when(mayFail, [&] { check().emitInOrder(); });
      });
    });
  });
}

} // namespace opsmith
