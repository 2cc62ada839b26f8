// The standard ops and the tutorial's verify after every pass, for every target.
// RUN: opsmith-opt %project/ops/windows.mlir --opsmith-instantiate=dtypes=bf16,u8,c64 --opsmith-cpu-pipeline='from=entry cpu=x86-64-v2' | FileCheck %s
// RUN: opsmith-opt %project/ops/windows.mlir --opsmith-instantiate=dtypes=bf16,u8,c64 --opsmith-cpu-pipeline='from=entry cpu=x86-64-v4' | FileCheck %s
// RUN: opsmith-opt %project/ops/basic.mlir --opsmith-instantiate=dtypes=f16,bool,c128 --opsmith-cpu-pipeline='from=entry cpu=x86-64-v3' | FileCheck %s
// RUN: opsmith-opt %project/examples/tutorial.mlir --opsmith-cpu-pipeline | FileCheck %s
// CHECK-DAG: omp.parallel
// CHECK-DAG: llvm.store {{.*}} vector<

// Each stage's output can be read back.
// RUN: opsmith-opt %project/ops/windows.mlir --opsmith-instantiate=dtypes=f16 --opsmith-cpu-pipeline='from=entry stop-after=entry' \
// RUN:   | opsmith-opt --opsmith-cpu-pipeline='from=nests stop-after=nests' \
// RUN:   | opsmith-opt --opsmith-cpu-pipeline='from=schedule stop-after=schedule' \
// RUN:   | opsmith-opt --opsmith-cpu-pipeline='from=vectors stop-after=vectors' \
// RUN:   | opsmith-opt --opsmith-cpu-pipeline='from=loops' | FileCheck %s

// RUN: opsmith-opt %project/ops/windows.mlir --opsmith-cpu-pipeline=reference | FileCheck %s --check-prefix=PLAIN --implicit-check-not=omp. --implicit-check-not='vector<'
// PLAIN: escaped its range check

// RUN: not opsmith-opt %s --opsmith-cpu-pipeline='from=llvm stop-after=entry' 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: the first stage comes after the last

// So can each of the GPU's.
// RUN: opsmith-opt %project/ops/windows.mlir --opsmith-instantiate=dtypes=f16 --opsmith-cuda-pipeline='from=entry stop-after=schedule' \
// RUN:   | opsmith-opt --opsmith-cuda-pipeline='from=vectors stop-after=vectors' \
// RUN:   | opsmith-opt --opsmith-cuda-pipeline='from=loops stop-after=nvvm' \
// RUN:   | opsmith-opt --opsmith-cuda-pipeline='from=llvm cuda-arch=simulator' | FileCheck %s --check-prefix=CUDA
// CUDA: llvm.call @opsmith_rt_launch(
