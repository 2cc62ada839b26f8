// Loads dense records as one vector for each field, and stores them back.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_INTERLEAVING_H
#define OPSMITH_CODEGEN_CPU_VECTOR_INTERLEAVING_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// `type` is that of one field's vector. The records are at `address`, one after another.
Values loadRecords(IndexBuilder &builder, mlir::Value address, mlir::VectorType type,
                   int64_t fields);
void storeRecords(IndexBuilder &builder, mlir::ValueRange fields, mlir::Value address);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_INTERLEAVING_H
