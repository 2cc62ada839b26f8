// The exception with which the C++ headers report every failure.
#ifndef OPSMITH_ERROR_HPP
#define OPSMITH_ERROR_HPP

#include "opsmith/abi.h"
#include <stdexcept>
#include <string>

namespace opsmith {
inline namespace v1 {

class Error : public std::runtime_error {
public:
  Error(OpsmithStatus status, const std::string &message) : runtime_error(message), code(status) {}
  OpsmithStatus status() const { return code; }

private:
  OpsmithStatus code;
};

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_ERROR_HPP
