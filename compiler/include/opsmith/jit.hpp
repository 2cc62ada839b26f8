// A C++17 wrapper of the JIT's C API. It reports failures as `opsmith::Error`.
#ifndef OPSMITH_JIT_HPP
#define OPSMITH_JIT_HPP

#include "opsmith/jit.h"
#include "opsmith/op.hpp"
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

namespace opsmith {
inline namespace v1 {

struct JitOptions {
  bool reference = false;
  std::string cpu = "native";
  bool debug = false;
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
    return {sizeof(OpsmithJitOptions), options.reference, options.cpu.c_str(), options.debug};
  }

  std::shared_ptr<OpsmithJit> jit;
};

inline std::string Op::explain(const std::vector<Value> &arguments,
                               const std::vector<Value> &results, OpsmithContext *context) const {
  checkNotNull(context);
  std::vector<Value> written =
      results.empty() ? allocateResults(arguments, std::nullopt, context).values : results;
  checkWritable(arguments, written, context);
  OpsmithContext own = opsmith_context();
  OpsmithContext &used = context ? *context : own;
  char *text = nullptr;
  check(opsmith_jit_explain(op, lower(arguments).data(), static_cast<int32_t>(arguments.size()),
                            lower(written).data(), static_cast<int32_t>(written.size()), &used,
                            &text),
        used);
  return std::unique_ptr<char, void (*)(void *)>(text, std::free).get();
}

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_JIT_HPP
