// Runs Opsmith's passes on MLIR, as mlir-opt does.
#include "compiler/driver/Pipeline.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tools/common/Entries.h"
#include "tools/common/Signals.h"

int opsmith_private_opt_main(int argc, char **argv) {
  opsmith::blockFileSizeSignal();
  opsmith::registerToolPasses();
  mlir::DialectRegistry registry = opsmith::makeRegistry();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Opsmith's pass driver\n", registry));
}
