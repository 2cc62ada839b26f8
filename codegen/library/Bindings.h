// Tells the runtime how each parameter enters the frame.
#ifndef OPSMITH_CODEGEN_LIBRARY_BINDINGS_H
#define OPSMITH_CODEGEN_LIBRARY_BINDINGS_H

#include "dialects/analysis/FrameLayout.h"

namespace opsmith {

/// Whether the parameter follows the `*` of its signature, and so is passed by name alone.
bool isKeywordOnly(DefOp def, ParameterAttr parameter);

/// Fills in a binding that is all zeros, except for its pointers.
void describeBinding(Binding &binding, DefOp def, const FrameLayout &layout,
                     ParameterAttr parameter);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_BINDINGS_H
