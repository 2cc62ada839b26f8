// Lets the objects of a library share the functions that they have in common.
#ifndef OPSMITH_COMPILER_DRIVER_SHAREDCODE_H
#define OPSMITH_COMPILER_DRIVER_SHAREDCODE_H

#include "codegen/common/Fingerprint.h"
#include "mlir/IR/BuiltinOps.h"
#include <condition_variable>
#include <map>

namespace opsmith {

class SharedCode {
public:
  /// Makes each internal function external, or a declaration if an earlier module of that level had
  /// its like. Turns count from 0, and each waits for the one before, so that the library is the
  /// same for any number of threads. A null module just passes its turn on.
  void share(size_t turn, mlir::ModuleOp module, int level);

private:
  void shareFunctions(mlir::ModuleOp module, int level);

  std::mutex mutex;
  std::condition_variable turnEnded;
  size_t nextTurn = 0;
  std::map<std::pair<int, Fingerprint>, mlir::StringAttr> names;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_SHAREDCODE_H
