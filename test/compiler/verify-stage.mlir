// A pipeline refuses an input that has skipped a stage, has had one twice, or is another target's.
// DEFINE: %{cpu} = opsmith-opt %s --opsmith-cpu-pipeline=stop-after
// DEFINE: %{cuda} = opsmith-opt %s --opsmith-cuda-pipeline=stop-after
// DEFINE: %{cpu-from} = not opsmith-opt --opsmith-cpu-pipeline=from
// DEFINE: %{cuda-from} = not opsmith-opt --opsmith-cuda-pipeline=from

// RUN: %{cpu-from}=entry %s 2>&1 | FileCheck %s --check-prefix=INSTANCES
// INSTANCES: error: a def with type variables is not legal after the stage 'instances'

// RUN: %{cpu}=entry | %{cpu-from}=entry 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: 'opsmith.prepare' is not legal after the stage 'instances' for a CPU: it first appears in the stage 'entry'

// RUN: %{cpu}=entry | %{cpu-from}=schedule 2>&1 | FileCheck %s --check-prefix=NESTS
// NESTS: error: 'opsmith.def' is not legal after the stage 'nests'

// RUN: %{cpu}=nests | %{cpu-from}=vectors 2>&1 | FileCheck %s --check-prefix=SCHEDULE
// SCHEDULE: error: a nest with a pack is not legal after the stage 'schedule'

// RUN: %{cpu}=schedule | %{cpu-from}=loops 2>&1 | FileCheck %s --check-prefix=VECTORS
// VECTORS: error: a nest with lanes is not legal after the stage 'vectors' for a CPU: the stage 'vectors' removes it

// RUN: %{cpu}=vectors | %{cpu-from}=llvm 2>&1 | FileCheck %s --check-prefix=LOOPS
// LOOPS: error: {{.*}} after the stage 'nvvm' for a CPU: the stage 'loops' removes it

// RUN: %{cuda}=loops | %{cuda-from}=llvm 2>&1 | FileCheck %s --check-prefix=NVVM
// NVVM: error: 'gpu.func' is not legal after the stage 'nvvm' for a GPU: the stage 'nvvm' removes it

// RUN: %{cuda}=nests | %{cuda-from}=vectors 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: error: a nest outside a GPU kernel is not legal after the stage 'schedule' for a GPU

// RUN: %{cuda}=schedule | %{cpu-from}=vectors 2>&1 | FileCheck %s --check-prefix=TARGET
// TARGET: error: {{.*}} is not legal after the stage 'schedule' for a CPU: no stage may leave one

// -O0 has no schedule, so its packs remain.
// RUN: %{cpu}=nests | opsmith-opt --opsmith-cpu-pipeline='from=vectors reference' | FileCheck %s
// CHECK: llvm.func @fill

// RUN: not opsmith-opt %s --opsmith-verify-stage=stage=end 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: unknown stage 'end'; choose from instances,

opsmith.def @fill<T: [f32, f64]>(%x: inout T[*%shape], %value: T) {
  map %x[%i] { yield %value : T }
}
