#include "codegen/gpu/Toolkit.h"
#include "codegen/common/Programs.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace opsmith {

std::optional<Toolkit> Toolkit::find() {
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    if (ErrorOr<std::string> ptxas = sys::findProgramByName("ptxas", {*home + "/bin"}))
      return Toolkit{*ptxas};
  ErrorOr<std::string> ptxas = sys::findProgramByName("ptxas");
  return ptxas ? std::optional(Toolkit{*ptxas}) : std::nullopt;
}

Expected<std::string> Toolkit::assemble(StringRef ptx, StringRef arch) const {
  return runProgram(ptxas, {{"kernels.ptx", ptx}}, {"--gpu-name", arch},
                    "assemble the kernels for " + arch);
}

std::string Toolkit::libdevice() const {
  SmallString<128> real;
  StringRef program = sys::fs::real_path(ptxas, real) ? StringRef(ptxas) : real.str();
  return (sys::path::parent_path(sys::path::parent_path(program)) +
          "/nvvm/libdevice/libdevice.10.bc")
      .str();
}

} // namespace opsmith
