#include "compiler/explain/Explain.h"
#include "compiler/explain/Report.h"
#include "compiler/explain/Tracer.h"

namespace opsmith::explaining {

llvm::Expected<std::string> explain(const CallSite &call) {
  llvm::Expected<Engine &> engine = Engine::ofOp(call.op);
  if (!engine)
    return engine.takeError();
  Tracer tracer(*engine, call);
  if (llvm::Error error = tracer.tracePaths())
    return error;
  if (llvm::Error error = tracer.timeRoots())
    return error;
  return report(tracer.getTrace());
}

} // namespace opsmith::explaining
