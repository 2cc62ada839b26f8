// An MLIR tool of one's own, with Opsmith's dialect and passes in it.
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "opsmith/mlir.hpp"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  opsmith::registerDialects(registry);
  opsmith::registerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "My tool\n", registry));
}
