// MLIR's language server, with Opsmith's dialect.
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "opsmith/mlir.hpp"
#include "tools/common/Entries.h"

int opsmith_private_lsp_main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  opsmith::registerDialects(registry);
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
