// MLIR's language server, with Opsmith's dialect.
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "opsmith/mlir.hpp"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  opsmith::registerDialects(registry);
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
