cmake_minimum_required(VERSION 3.25)
project(Smooth LANGUAGES CXX)

find_package(Opsmith 0.1 REQUIRED)
opsmith_add_library(filters SOURCES filters.py DTYPES f32 f64)

add_executable(smooth main.cpp)
target_compile_features(smooth PRIVATE cxx_std_17)
target_link_libraries(smooth PRIVATE filters)

# The installed program finds the library beside it, wherever the folder is moved.
set_target_properties(smooth PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS smooth DESTINATION bin)
install(FILES $<TARGET_PROPERTY:filters,OPSMITH_FILE> DESTINATION lib)
