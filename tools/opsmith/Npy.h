// NumPy's .npy files, in versions 1 to 3 of the format.
#ifndef OPSMITH_TOOLS_OPSMITH_NPY_H
#define OPSMITH_TOOLS_OPSMITH_NPY_H

#include "compiler/jit/Array.h"

namespace opsmith {

/// A file in Fortran order gives an array with those strides.
llvm::Expected<Array> readNpy(llvm::StringRef path);
/// Replaces the file whole, or leaves it as it was.
llvm::Error writeNpy(llvm::StringRef path, const Array &array);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_NPY_H
