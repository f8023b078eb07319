# The shim, which runs CUDA text on the host. test/harness/simt.py builds each
# text with the arguments in plain.rsp or sanitized.rsp.

add_library(ftc-simt SHARED Launch.cpp Scheduler.cpp)
target_compile_options(ftc-simt PRIVATE -O2 -fno-semantic-interposition)
target_link_libraries(ftc-simt PRIVATE ${CMAKE_DL_LIBS})

add_executable(ftc-simt-launch LaunchMain.cpp)
target_link_libraries(ftc-simt-launch PRIVATE ftc-simt)

add_custom_target(ftc_simt DEPENDS ftc-simt-launch)

function(ftc_simt_flavour name)
  set(flags -std=c++20 -fPIC -mfma -ffp-contract=off -fno-math-errno
            -fno-strict-aliasing -fno-exceptions -fvisibility-inlines-hidden
            -I${PROJECT_SOURCE_DIR} -isystem${FTC_CUDA_INCLUDE} ${ARGN})
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}.pch)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${CMAKE_CXX_COMPILER} ${flags} -fpch-instantiate-templates
            -x c++-header -c ${CMAKE_CURRENT_SOURCE_DIR}/Simt.h -o ${header}
            -MD -MF ${header}.d
    DEPFILE ${header}.d)
  add_custom_target(ftc_simt_${name} ALL DEPENDS ${header})
  add_dependencies(ftc_simt ftc_simt_${name})

  list(APPEND flags -include-pch ${header} -shared -fuse-ld=lld -Wl,-Bsymbolic
       -T${CMAKE_CURRENT_SOURCE_DIR}/Shared.ld $<TARGET_FILE:ftc-simt>)
  list(JOIN flags "\"\n\"" lines)
  file(GENERATE OUTPUT ${name}.rsp CONTENT "\"${lines}\"\n")
endfunction()

# -O1 takes a second longer than -O0 to build a trainer, and runs it five times
# as fast. Sanitized kernels run too briefly to repay it.
ftc_simt_flavour(plain -O1)
ftc_simt_flavour(
  sanitized -O0 -gline-tables-only -fsanitize=address,undefined
  -fno-sanitize=vptr,function -fno-sanitize-recover=all
  -fsanitize-address-use-after-return=never -shared-libsan)

set(tools ${CMAKE_CURRENT_BINARY_DIR}/tools.json)
execute_process(
  COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
file(CONFIGURE OUTPUT ${tools} CONTENT
     [[{"compiler": "@CMAKE_CXX_COMPILER@", "asan": "@asan@"}]])
