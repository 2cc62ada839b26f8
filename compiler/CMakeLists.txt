opsmith_component(opsmith_transforms LINK opsmith_common opsmith_embedded SOURCES
  transforms/BodyLowering.cpp
  transforms/CallMatch.cpp
  transforms/CheckAccesses.cpp
  transforms/Checks.cpp
  transforms/Complex.cpp
  transforms/Conversions.cpp
  transforms/DeriveSolver.cpp
  transforms/Elementary.cpp
  transforms/Entry.cpp
  transforms/ExprEmitter.cpp
  transforms/FormNests.cpp
  transforms/Functions.cpp
  transforms/Fuse.cpp
  transforms/Gather.cpp
  transforms/Inline.cpp
  transforms/Instantiate.cpp
  transforms/LinearEquation.cpp
  transforms/LoadedIndices.cpp
  transforms/LowerScalars.cpp
  transforms/MainPiece.cpp
  transforms/NestBuilder.cpp
  transforms/RoutineFunctions.cpp
  transforms/Routines.cpp
  transforms/SourceCopier.cpp
  transforms/Specialize.cpp
  transforms/Temps.cpp
  transforms/Unrounded.cpp
  transforms/ZeroSizePaths.cpp)
opsmith_tablegen(opsmith_transforms transforms/Passes.td transforms/Passes.h.inc
  -gen-pass-decls -name Shared)

opsmith_component(opsmith_compiler LINK opsmith_transforms opsmith_cpu opsmith_gpu opsmith_library
  SOURCES Diagnostics.cpp Explain.cpp Library.cpp Pipeline.cpp Program.cpp SharedCode.cpp
          Source.cpp jit/Cache.cpp jit/Engine.cpp jit/ForkGate.cpp jit/Parts.cpp)
target_include_directories(opsmith_compiler PUBLIC include)
