# opsmith_add_library(<name> [STATIC | SHARED] SOURCES <file>...
#                     [TARGETS cpu cuda] [CPUS <cpu>...] [DTYPES <dtype>...] [OPTIONS <flag>...])
#
# Compiles the sources to lib<name>.so or lib<name>.a, and <name>.h. Linking the target <name> gives
# both. Its property OPSMITH_FILE is the library's path, and OPSMITH_HEADER the header's.
function(opsmith_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "STATIC;SHARED" "" "SOURCES;TARGETS;CPUS;DTYPES;OPTIONS")
  if(NOT ARG_SOURCES OR ARG_UNPARSED_ARGUMENTS OR (ARG_STATIC AND ARG_SHARED))
    message(FATAL_ERROR "usage: opsmith_add_library(${name} [STATIC | SHARED] SOURCES <file>... "
                        "[TARGETS ...] [CPUS ...] [DTYPES ...] [OPTIONS ...])")
  endif()
  set(sources "")
  foreach(source IN LISTS ARG_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources "${source}")
  endforeach()
  list(TRANSFORM ARG_TARGETS PREPEND --target=)
  list(TRANSFORM ARG_CPUS PREPEND --cpu=)
  list(TRANSFORM ARG_DTYPES PREPEND --dtypes=)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.opsmith")
  set(header "${folder}/${name}.h")
  if(ARG_STATIC)
    set(file "${folder}/lib${name}.a")
    set(needs -l:libgomp.so.1 m)
  else()
    set(file "${folder}/lib${name}.so")
    set(needs "")
  endif()
  add_custom_command(OUTPUT "${file}" "${header}"
    COMMAND Opsmith::opsmith compile ${sources} ${ARG_TARGETS} ${ARG_CPUS} ${ARG_DTYPES}
            ${ARG_OPTIONS} -o "${file}"
    DEPENDS Opsmith::opsmith $<TARGET_FILE:Opsmith::Jit> ${sources}
    COMMENT "Compiling the ops of ${name}" VERBATIM)

  # With sources, an interface library is built before what links it.
  add_library(${name} INTERFACE "${file}" "${header}")
  target_include_directories(${name} SYSTEM INTERFACE "${folder}")
  target_link_libraries(${name} INTERFACE "${file}" Opsmith::Runtime ${needs})
  set_target_properties(${name} PROPERTIES OPSMITH_FILE "${file}" OPSMITH_HEADER "${header}")
endfunction()
