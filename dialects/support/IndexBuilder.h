// Emits index arithmetic that reads like arithmetic.
#ifndef OPSMITH_DIALECTS_SUPPORT_INDEXBUILDER_H
#define OPSMITH_DIALECTS_SUPPORT_INDEXBUILDER_H

#include "dialects/support/Ops.h"

namespace opsmith {

class IndexBuilder;
using Values = llvm::SmallVector<mlir::Value>;

/// An integer, an index or a condition, with the builder that emits operations on it. Arithmetic
/// wraps and is folded. Comparisons are signed.
class Index {
public:
  Index(IndexBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}
  operator mlir::Value() const { return value; }

  /// The other operand: a value, or a number of the same type.
  class Other {
  public:
    Other(Index index) : value(index) {}
    Other(mlir::Value value) : value(value) {}
    template <typename Number>
      requires std::is_integral_v<Number> || std::is_enum_v<Number>
    Other(Number number) : number(static_cast<int64_t>(number)) {}

  private:
    friend class Index;
    mlir::Value value;
    int64_t number = 0;
  };

  Index operator+(Other rhs) const { return apply<mlir::arith::AddIOp>(rhs); }
  Index operator-(Other rhs) const { return apply<mlir::arith::SubIOp>(rhs); }
  Index operator*(Other rhs) const { return apply<mlir::arith::MulIOp>(rhs); }
  Index operator&(Other rhs) const { return apply<mlir::arith::AndIOp>(rhs); }
  Index operator|(Other rhs) const { return apply<mlir::arith::OrIOp>(rhs); }
  Index operator^(Other rhs) const { return apply<mlir::arith::XOrIOp>(rhs); }
  Index operator<<(Other rhs) const { return apply<mlir::arith::ShLIOp>(rhs); }
  Index operator>>(Other rhs) const { return apply<mlir::arith::ShRUIOp>(rhs); }
  Index operator!() const { return *this ^ -1; }
  Index min(Other rhs) const { return apply<mlir::arith::MinSIOp>(rhs); }
  Index max(Other rhs) const { return apply<mlir::arith::MaxSIOp>(rhs); }
  Index abs() const { return max(*this * -1); }
  Index unsignedMin(Other rhs) const { return apply<mlir::arith::MinUIOp>(rhs); }
  Index unsignedDiv(Other rhs) const { return apply<mlir::arith::DivUIOp>(rhs); }
  Index unsignedRem(Other rhs) const { return apply<mlir::arith::RemUIOp>(rhs); }
  /// The divisor must be positive.
  Index floorDiv(Other divisor) const;
  Index ceilDiv(Other divisor) const;
  Index mod(Other divisor) const { return *this - floorDiv(divisor) * divisor; }

  // Templates, so that they match better than the comparisons of a `Value` do.
  Index operator==(const auto &rhs) const { return compare(mlir::arith::CmpIPredicate::eq, rhs); }
  Index operator!=(const auto &rhs) const { return compare(mlir::arith::CmpIPredicate::ne, rhs); }
  Index operator<(Other rhs) const { return compare(mlir::arith::CmpIPredicate::slt, rhs); }
  Index operator<=(Other rhs) const { return compare(mlir::arith::CmpIPredicate::sle, rhs); }
  Index operator>(Other rhs) const { return compare(mlir::arith::CmpIPredicate::sgt, rhs); }
  Index operator>=(Other rhs) const { return compare(mlir::arith::CmpIPredicate::sge, rhs); }
  Index unsignedLess(Other rhs) const { return compare(mlir::arith::CmpIPredicate::ult, rhs); }

  /// On a condition. `ifFalse` may be a number, of the type of `ifTrue`.
  Index select(mlir::Value ifTrue, Other ifFalse) const;
  /// Converts between indices and integers, extending the sign.
  Index to(mlir::Type type) const;

private:
  template <typename Op>
  Index apply(Other rhs) const;
  Index compare(mlir::arith::CmpIPredicate predicate, Other rhs) const;
  mlir::Value valueOf(Other other) const;

  IndexBuilder *builder;
  mlir::Value value;
};

class IndexBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts before the op, at its location.
  explicit IndexBuilder(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}
  IndexBuilder(mlir::Location location, const OpBuilder &builder)
      : ImplicitLocOpBuilder(location, builder) {}

  Index operator()(mlir::Value value) { return {*this, value}; }
  Index index(int64_t number) { return integer(getIndexType(), number); }
  Index boolean(bool truth) { return integer(getI1Type(), truth); }
  /// A constant of an integer type, or a vector that is full of it.
  Index integer(mlir::Type type, int64_t number);
  mlir::Value zero(mlir::Type type);
  mlir::Type pointerType() { return getType<mlir::LLVM::LLVMPointerType>(); }
  mlir::Value frame() { return SlotAddressOp::create(*this, pointerType(), 0); }
  /// Calls a function of the runtime. `result` is null if it returns nothing.
  mlir::Value runtime(llvm::StringRef callee, llvm::ArrayRef<mlir::Value> arguments,
                      mlir::Type result = {});
  /// Calls a function of the runtime that returns a status. A status other than 0 ends the op's
  /// call.
  void runtimeOrReturn(llvm::StringRef callee, llvm::ArrayRef<mlir::Value> arguments) {
    runtime(callee, arguments, getI32Type()).getDefiningOp<RuntimeOp>().setFallible(true);
  }

  /// Emits `scf.if`. `otherwise` may be null.
  void when(mlir::Value condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = nullptr);
  /// Emits `scf.if` with a result, for a value that must be computed only if the condition holds.
  Index choose(mlir::Value condition, llvm::function_ref<Index()> then, mlir::Value otherwise);
  Values chooseAll(mlir::Value condition, llvm::function_ref<Values()> then,
                   mlir::ValueRange otherwise);
  /// Emits `scf.for`.
  void loop(mlir::Value begin, mlir::Value end, mlir::Value step,
            llvm::function_ref<void(Index)> body);
  /// Emits an `scf.for` that carries values. `body` gets those of this iteration, and returns those
  /// of the next.
  Values accumulate(mlir::Value begin, mlir::Value end, int64_t step, mlir::ValueRange initial,
                    llvm::function_ref<Values(Index, Values)> body);
};

/// Gives the ops that a builder creates another location, for as long as this lives. Source lines
/// reach `explain` and `-g` in that way.
class AtLocation {
public:
  AtLocation(IndexBuilder &builder, mlir::Location location)
      : builder(builder), before(builder.getLoc()) {
    builder.setLoc(location);
  }
  AtLocation(const AtLocation &) = delete;
  AtLocation &operator=(const AtLocation &) = delete;
  ~AtLocation() { builder.setLoc(before); }

private:
  IndexBuilder &builder;
  mlir::Location before;
};

template <typename Op>
Index Index::apply(Other rhs) const {
  return {*builder, builder->createOrFold<Op>(value, valueOf(rhs))};
}

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_INDEXBUILDER_H
