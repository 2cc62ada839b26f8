// A C++17 wrapper of the JIT's C API. It reports failures as `opsmith::Error`.
#ifndef OPSMITH_JIT_HPP
#define OPSMITH_JIT_HPP

#include "opsmith/jit.h"
#include "opsmith/op.hpp"
#include <memory>
#include <string>
#include <string_view>

namespace opsmith {
inline namespace v1 {

struct JitOptions {
  bool reference = false;
  std::string cpu = "native";
};

class Jit {
public:
  static Jit fromSource(std::string_view source, const JitOptions &options = {}) {
    OpsmithJitOptions lowered = lower(options);
    OpsmithJit *jit = nullptr;
    OpsmithStatus status =
        opsmith_jit_from_source(source.data(), source.size(), nullptr, &lowered, &jit);
    return {status, jit};
  }

  static Jit fromFile(const std::string &path, const JitOptions &options = {}) {
    OpsmithJitOptions lowered = lower(options);
    OpsmithJit *jit = nullptr;
    OpsmithStatus status = opsmith_jit_from_file(path.c_str(), &lowered, &jit);
    return {status, jit};
  }

  Op operator[](const std::string &name) const {
    const OpsmithOp *op = opsmith_find(opsmith_jit_library(jit.get()), name.c_str());
    if (!op)
      throw Error(OPSMITH_ERROR_VALUE, "there is no op named '" + name + "'");
    return Op(op, jit);
  }

  std::string warning() const { return opsmith_jit_warning(jit.get()); }
  int64_t kernelCount() const { return opsmith_jit_kernel_count(jit.get()); }

private:
  Jit(OpsmithStatus status, OpsmithJit *created) : jit(created, opsmith_jit_destroy) {
    if (status != OPSMITH_OK)
      throw Error(status, opsmith_jit_error(created));
  }

  static OpsmithJitOptions lower(const JitOptions &options) {
    return {sizeof(OpsmithJitOptions), options.reference, options.cpu.c_str()};
  }

  std::shared_ptr<OpsmithJit> jit;
};

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_JIT_HPP
