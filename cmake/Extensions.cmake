# What `--patterns` and `--load-pass-plugin` need of the build.

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
find_program(FTC_PDLL mlir-pdll HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
file(CREATE_LINK ${FTC_PDLL} ${PROJECT_BINARY_DIR}/share/ftc/mlir-pdll SYMBOLIC)

# A plugin sees these two namespaces, and nothing else of the compiler.
foreach(program ftc ftc-opt)
  target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=*3ftc5model*"
                      "LINKER:--export-dynamic-symbol=*3ftc4loss*")
endforeach()
