// The two kernels that multiply tiles. Each is emitted where the space's builder stands.
#ifndef OPSMITH_CODEGEN_GPU_TILES_PRODUCTS_H
#define OPSMITH_CODEGEN_GPU_TILES_PRODUCTS_H

#include "codegen/gpu/tiles/TensorCores.h"
#include "codegen/gpu/tiles/TileSpace.h"

namespace opsmith {

/// With ordinary multiply-adds, for any dtype.
void emitMultiplyAdds(TileSpace &space);

void emitTensorProducts(TileSpace &space, const TileFormat &format);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_GPU_TILES_PRODUCTS_H
