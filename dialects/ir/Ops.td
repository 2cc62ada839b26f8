// Every op of the dialect.
include "dialects/ir/SourceOps.td"
include "dialects/ir/ScalarOps.td"
include "dialects/ir/EntryOps.td"
include "dialects/ir/NestOps.td"
include "dialects/ir/KernelOps.td"
include "dialects/ir/ExternOp.td"
