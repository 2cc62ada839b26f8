configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)
add_executable(opsmith-unit-tests
  unit/CallTest.cpp unit/GridTest.cpp unit/JitTest.cpp unit/ListTest.cpp unit/PlanTest.cpp unit/StreamTest.cpp)
target_link_libraries(opsmith-unit-tests PRIVATE
  opsmith_std opsmith_jit opsmith_runtime opsmith_simulator GTest::gmock GTest::gtest_main)
target_compile_options(opsmith-unit-tests PRIVATE -O0)
