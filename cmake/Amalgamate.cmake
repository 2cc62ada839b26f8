# Joins the runtime's SOURCES, which are relative to ROOT, into the one C file OUTPUT. The compiler
# embeds that file, and builds it for a target other than its own.

# Appends a file, after those of the project's headers that it includes and that are not there yet.
function(append_file path)
  get_property(is_appended GLOBAL PROPERTY "appended ${path}")
  if(is_appended)
    return()
  endif()
  set_property(GLOBAL PROPERTY "appended ${path}" TRUE)
  file(READ ${ROOT}/${path} text)
  set(include "#include \"([^\"]+)\"")
  string(REGEX MATCHALL "${include}" headers "${text}")
  list(TRANSFORM headers REPLACE "${include}" "\\1")
  list(TRANSFORM headers REPLACE "^opsmith/" "runtime/include/opsmith/")
  foreach(header IN LISTS headers)
    append_file(${header})
  endforeach()
  string(REGEX REPLACE "${include}\n" "" text "${text}")
  file(APPEND ${OUTPUT} "${text}")
endfunction()

file(WRITE ${OUTPUT} "")
foreach(source IN LISTS SOURCES)
  append_file(${source})
endforeach()
