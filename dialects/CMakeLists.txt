opsmith_component(opsmith_dialects SOURCES
  analysis/Axes.cpp
  analysis/Bounds.cpp
  analysis/CombinerLaws.cpp
  analysis/Exclusions.cpp
  analysis/FrameLayout.cpp
  analysis/Inequalities.cpp
  analysis/Instances.cpp
  analysis/LateValues.cpp
  analysis/Overloads.cpp
  analysis/PerDimension.cpp
  analysis/Polynomial.cpp
  analysis/ScalarEvaluator.cpp
  analysis/Products.cpp
  analysis/SizeSolver.cpp
  analysis/Specialization.cpp
  analysis/Statement.cpp
  analysis/Subscripts.cpp
  formulas/Assignments.cpp
  formulas/Blocks.cpp
  formulas/Elements.cpp
  formulas/ExplicitOps.cpp
  formulas/Expressions.cpp
  formulas/Functions.cpp
  formulas/Library.cpp
  formulas/Literals.cpp
  formulas/Loops.cpp
  formulas/MlirLexer.cpp
  formulas/Ranges.cpp
  formulas/Reader.cpp
  formulas/Reductions.cpp
  formulas/Scanner.cpp
  formulas/Scatters.cpp
  formulas/Sinking.cpp
  formulas/Spelling.cpp
  formulas/Terms.cpp
  formulas/Tree.cpp
  formulas/UnusedValues.cpp
  loop/LoopOps.cpp
  loop/Loops.cpp
  loop/LoopSyntax.cpp
  loop/Views.cpp
  nest/EntryOps.cpp
  nest/KernelOps.cpp
  nest/NestOps.cpp
  nest/NestSyntax.cpp
  nest/PlannerAttributes.cpp
  nest/RuntimeFunctions.cpp
  nest/Variants.cpp
  printer/Formulas.cpp
  printer/Layout.cpp
  printer/Printer.cpp
  source/CallOp.cpp
  source/Comments.cpp
  source/DefOp.cpp
  source/DefParser.cpp
  source/DefPrinter.cpp
  source/DefVerifier.cpp
  source/ExternOp.cpp
  source/ExternSyntax.cpp
  source/GradientOp.cpp
  source/Numbers.cpp
  source/PackRules.cpp
  source/Races.cpp
  source/Results.cpp
  source/ScalarFunctions.cpp
  source/ScalarOps.cpp
  source/StatementOps.cpp
  source/StatementRules.cpp
  source/StatementSyntax.cpp
  source/Syntax.cpp
  source/TypeSyntax.cpp
  support/Attributes.cpp
  support/Constants.cpp
  support/DTypes.cpp
  support/Dialect.cpp
  support/Expr.cpp
  support/IndexBuilder.cpp)

add_custom_target(opsmith_dialect_tables)
add_dependencies(opsmith_precompiled opsmith_dialect_tables)

function(generate name generator)
  opsmith_tablegen(opsmith_dialect_tables support/Ops.td support/${name}.h.inc -gen-${generator}-decls ${ARGN})
  opsmith_tablegen(opsmith_dialect_tables support/Ops.td support/${name}.cpp.inc -gen-${generator}-defs ${ARGN})
endfunction()

generate(Dialect dialect -dialect=opsmith)
generate(Enums enum)
generate(Types typedef -typedefs-dialect=opsmith)
generate(Attributes attrdef -attrdefs-dialect=opsmith)
generate(Ops op)
