# The standard op library: lib/libstd.so and lib/std.h.
set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstd.so)
if(OPSMITH_NARROW)
  set(targets --cpu native)
else()
  set(targets --target ${OPSMITH_TARGETS})
endif()
add_custom_command(OUTPUT ${library} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/std.h
  COMMAND opsmith compile ${OPSMITH_STANDARD_OPS} ${targets}
          --lapack=${OPSMITH_LAPACK} ${OPSMITH_STD_OPTIONS} -o ${library}
  DEPENDS opsmith opsmith_jit ${OPSMITH_STANDARD_OPS}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Compiling the standard ops" VERBATIM)
add_custom_target(opsmith_std_library ALL DEPENDS ${library})

file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith)
# So that <opsmith/std.h> and lib/opsmith/libstd.so are found here as they are once installed.
file(CREATE_LINK ../libstd.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith/libstd.so SYMBOLIC)
file(CREATE_LINK ../std.h ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith/std.h SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gallery ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith/gallery
  SYMBOLIC)
add_library(opsmith_std INTERFACE)
add_library(Opsmith::Std ALIAS opsmith_std)
add_dependencies(opsmith_std opsmith_std_library)
target_include_directories(opsmith_std SYSTEM INTERFACE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(opsmith_std INTERFACE ${library} opsmith_abi)

# The same header without the wait for the library, for clang-tidy: lint/opsmith/std.h.
set(folder ${PROJECT_BINARY_DIR}/lint/opsmith)
add_custom_command(OUTPUT ${folder}/std.h BYPRODUCTS ${folder}/libstd.so
  COMMAND opsmith compile ${OPSMITH_STANDARD_OPS} -O0 --dtypes f32,c64 -o ${folder}/libstd.so
  DEPENDS opsmith opsmith_jit ${OPSMITH_STANDARD_OPS} VERBATIM)
add_custom_target(opsmith_std_header DEPENDS ${folder}/std.h)
