// Runs Opsmith's passes on MLIR, as mlir-opt does.
#include "compiler/driver/Pipeline.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "tools/common/Entries.h"
#include "tools/common/Signals.h"

int opsmith_private_opt_main(int argc, char **argv) {
  opsmith::blockFileSizeSignal();
  opsmith::registerPasses();
  mlir::registerTransformsPasses();
  mlir::registerSCFToControlFlowPass();
  mlir::registerConvertGpuOpsToNVVMOps();
  mlir::registerConvertToLLVMPass();
  mlir::registerReconcileUnrealizedCastsPass();
  mlir::DialectRegistry registry = opsmith::makeRegistry();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Opsmith's pass driver\n", registry));
}
