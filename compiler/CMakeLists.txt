opsmith_component(opsmith_transforms LINK opsmith_common opsmith_embedded SOURCES
  entry/CheckAccesses.cpp
  entry/DeriveSolver.cpp
  entry/Dimensions.cpp
  entry/Entry.cpp
  entry/ZeroSizePaths.cpp
  frontend/CallMatch.cpp
  frontend/Inline.cpp
  frontend/Instantiate.cpp
  frontend/SourceCopier.cpp
  frontend/ZeroFill.cpp
  loops/AssertAccesses.cpp
  loops/AwaitChecks.cpp
  loops/BindViews.cpp
  loops/BlockLoops.cpp
  loops/Blocks.cpp
  loops/Contractions.cpp
  loops/CutBoxes.cpp
  loops/Dependence.cpp
  loops/DistributeLoops.cpp
  loops/Distribution.cpp
  loops/DropRoutines.cpp
  loops/ExpandScratch.cpp
  loops/FindAliases.cpp
  loops/FindContractions.cpp
  loops/FindRecords.cpp
  loops/FixSizes.cpp
  loops/Flags.cpp
  loops/FormLoops.cpp
  loops/Fuse.cpp
  loops/FuseTiles.cpp
  loops/Hoisting.cpp
  loops/Hulls.cpp
  loops/IndexChecks.cpp
  loops/InvertScatters.cpp
  loops/Jamming.cpp
  loops/KernelLimits.cpp
  loops/LinearEquation.cpp
  loops/Pipelines.cpp
  loops/PlaceScratch.cpp
  loops/PrivatizeScatters.cpp
  loops/RaggedRanges.cpp
  loops/Records.cpp
  loops/ReserveTiles.cpp
  loops/Scans.cpp
  loops/Scatters.cpp
  loops/ScreenChecks.cpp
  loops/SliceScatters.cpp
  loops/SmallScratch.cpp
  loops/SolveScatters.cpp
  loops/StatementLowering.cpp
  loops/StraightenIndices.cpp
  loops/TabulateValues.cpp
  loops/UnrollLoops.cpp
  nests/Addresses.cpp
  nests/Cursors.cpp
  nests/FormNests.cpp
  nests/Functions.cpp
  nests/LoopLowering.cpp
  nests/RoutineFunctions.cpp
  nests/Routines.cpp
  scalars/Complex.cpp
  scalars/Conversions.cpp
  scalars/ErrorFunctions.cpp
  scalars/ExpandFunctions.cpp
  scalars/Exponentials.cpp
  scalars/Float.cpp
  scalars/HugeAngles.cpp
  scalars/Integers.cpp
  scalars/InverseTrigonometry.cpp
  scalars/Logarithms.cpp
  scalars/LowerScalars.cpp
  scalars/Powers.cpp
  scalars/PowersOfTwo.cpp
  scalars/RarePaths.cpp
  scalars/RealFunctions.cpp
  scalars/Remainders.cpp
  scalars/Rounding.cpp
  scalars/Trigonometry.cpp
  scalars/Unrounded.cpp)
opsmith_tablegen(opsmith_transforms Passes.td Passes.h.inc
  -gen-pass-decls -name Shared)

opsmith_component(opsmith_compiler LINK opsmith_transforms opsmith_cpu opsmith_gpu opsmith_library
  SOURCES driver/Diagnostics.cpp driver/Explain.cpp driver/Library.cpp driver/Pipeline.cpp
          driver/Program.cpp driver/SharedCode.cpp driver/VerifyStage.cpp
          frontend/Source.cpp jit/Cache.cpp jit/Engine.cpp jit/ForkGate.cpp jit/Shards.cpp)
target_include_directories(opsmith_compiler PUBLIC include)
