opsmith_component(opsmith_dialects SOURCES
  analysis/CombinerLaws.cpp
  analysis/Exclusions.cpp
  analysis/FrameLayout.cpp
  analysis/Instances.cpp
  analysis/Overloads.cpp
  analysis/ScalarEvaluator.cpp
  analysis/SizeSolver.cpp
  analysis/Statement.cpp
  ir/Attributes.cpp
  ir/CallOp.cpp
  ir/Comments.cpp
  ir/DTypes.cpp
  ir/DefOp.cpp
  ir/DefSyntax.cpp
  ir/DefVerifier.cpp
  ir/Dialect.cpp
  ir/EntryOps.cpp
  ir/ExternOp.cpp
  ir/ExternSyntax.cpp
  ir/IndexBuilder.cpp
  ir/KernelOps.cpp
  ir/NestOps.cpp
  ir/ScalarOps.cpp
  ir/StatementOps.cpp
  ir/StatementRules.cpp
  ir/StatementSyntax.cpp
  ir/Syntax.cpp)

add_custom_target(opsmith_dialect_tables)
add_dependencies(opsmith_precompiled opsmith_dialect_tables)

function(generate name generator)
  opsmith_tablegen(opsmith_dialect_tables ir/Ops.td ir/${name}.h.inc -gen-${generator}-decls ${ARGN})
  opsmith_tablegen(opsmith_dialect_tables ir/Ops.td ir/${name}.cpp.inc -gen-${generator}-defs ${ARGN})
endfunction()

generate(Dialect dialect -dialect=opsmith)
generate(Enums enum)
generate(Types typedef -typedefs-dialect=opsmith)
generate(Attributes attrdef -attrdefs-dialect=opsmith)
generate(Ops op)
