# The example is built here too, for the linters and for tests with no install.
foreach(source TestPlugin.cpp ${PROJECT_SOURCE_DIR}/examples/fuse_swiglu/FuseSwiGlu.cpp)
  cmake_path(GET source STEM name)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_precompile_headers(${name} REUSE_FROM ftc_mlir_headers)
  set_target_properties(${name} PROPERTIES DEFINE_SYMBOL ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/plugins)
  add_dependencies(${name} ftc_tablegen)
endforeach()
