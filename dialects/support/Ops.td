// Every op of the dialect.
include "dialects/source/SourceOps.td"
include "dialects/source/ScalarOps.td"
include "dialects/loop/LoopOps.td"
include "dialects/nest/EntryOps.td"
include "dialects/nest/NestOps.td"
include "dialects/nest/KernelOps.td"
include "dialects/source/ExternOp.td"
