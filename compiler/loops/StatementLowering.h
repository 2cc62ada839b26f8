// Turns the ops in a statement into those of the loop level.
#ifndef OPSMITH_COMPILER_LOOPS_STATEMENTLOWERING_H
#define OPSMITH_COMPILER_LOOPS_STATEMENTLOWERING_H

#include "dialects/analysis/Statement.h"
#include "dialects/loop/Loops.h"

namespace opsmith {

/// What a statement's ops are lowered for.
enum class LoweringFor : uint8_t {
  /// The statement itself, after the loops that check its indices have run.
  Cpu,
  /// The statement itself. A call may skip the checks, so each access that relies on one gets a
  /// mask. Each term of a scan is marked by a `scan_term`.
  Gpu,
  /// One of the loops that check its indices. Its accesses get the same masks as on a GPU.
  IndexCheck,
};

class StatementLowering {
public:
  /// `views` has the view of each of the def's tensors. `runs` is the one that the builder inserts
  /// into, if the statement has lists.
  StatementLowering(IndexBuilder &builder, const Statement &statement, const mlir::IRMapping &views,
                    RunsOp runs, LoweringFor purpose)
      : b(builder), statement(statement), runs(runs), purpose(purpose), values(views) {}

  /// Emits the statement as one loop.
  void lowerStatement() { lower(*statement.getOp()); }

  /// Emits a loop over some of the statement's axes, and calls `fill` in its body.
  LoopOp loopOver(mlir::ValueRange axes, AxisKind kind, llvm::function_ref<void()> fill);
  /// Lowers the ops that compute the expression's leaves, unless that has been done.
  void lowerSources(const Expr &expr);
  /// An expression of the statement, in terms of the loops that have been emitted.
  Expr translate(const Expr &expr) const;
  /// Emits the byte offset of the element that a load reads.
  mlir::Value locate(const Access &load);

private:
  Axes describeAxes(mlir::ValueRange axes, AxisKind kind) const;
  void mapAxes(mlir::ValueRange axes, mlir::ValueRange own, bool isReversed);
  /// Lowers one op of the statement, after the ops that it uses.
  void lower(mlir::Operation &op);
  Values lowerBody(mlir::Operation *scope);
  void lowerFor(ForOp scope);
  void lowerMap(MapOp map);
  void lowerMapBody(MapOp map);
  void lowerScanningMap(MapOp map, llvm::ArrayRef<ReduceOp> scans);
  void lowerIterate(IterateOp iterate);
  void lowerStore(StoreOp store);
  void startSlice(ScatterOp scatter, const Access &put);
  void lowerScatter(ScatterOp scatter);
  void lowerReduce(ReduceOp reduce);
  void lowerCheck(CheckOp check);
  void lowerSelect(SelectOp select);
  mlir::Value lowerTest(const Expr &condition);
  mlir::Value lowerLoad(LoadOp load);
  Exprs indicesFor(const Access &access) const;
  mlir::Value maskFor(const Access &access);

  IndexBuilder &b;
  const Statement &statement;
  RunsOp runs;
  LoweringFor purpose;
  mlir::IRMapping values;
  /// For each scan of the map at hand, what its loop carries.
  llvm::DenseMap<mlir::Operation *, Values> scanStates;
};

/// Emits the scratch that stands for a temp.
mlir::Value lowerTemp(IndexBuilder &builder, TempOp temp);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_STATEMENTLOWERING_H
