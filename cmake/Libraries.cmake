# How the project's libraries are built.

# The hot loops are generated or in oneDNN, so -O1 costs a run little and
# halves the build.
add_compile_options(-O1 -Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers -Werror
                    -fpch-instantiate-templates)
add_link_options(-fuse-ld=lld)
add_compile_definitions(FTC_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR} ${FTC_DEPENDENCY_HEADERS}
                    ${FTC_MPI_HEADERS} ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
set(CMAKE_BUILD_RPATH ${FTC_DEPENDENCY_LIBRARIES})

option(FTC_SANITIZE "Build everything with ASan and UBSan" OFF)
if(FTC_SANITIZE)
  # Instrumented code takes several times as long to optimize.
  add_compile_options(-O0 -gline-tables-only -fsanitize=address,undefined
                      -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Defines a target that only holds a precompiled header for others to reuse.
function(ftc_precompiled_header name header)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${header})
endfunction()

ftc_precompiled_header(ftc_standard_headers cmake/StandardHeaders.h)
ftc_precompiled_header(ftc_mlir_headers cmake/MlirHeaders.h)

# ftc_library(NAME [MLIR] [FOLDERS ... [EXCEPT REGEX]] [SOURCES ...] [LINK ...])
#
# A static library of every .cpp file under FOLDERS, so that adding one needs no
# edit here. Only libraries marked MLIR may use LLVM or MLIR.
function(ftc_library name)
  cmake_parse_arguments(ARG "MLIR" "EXCEPT" "FOLDERS;SOURCES;LINK" ${ARGN})
  foreach(folder IN LISTS ARG_FOLDERS)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    if(ARG_EXCEPT)
      list(FILTER found EXCLUDE REGEX ${ARG_EXCEPT})
    endif()
    list(APPEND ARG_SOURCES ${found})
  endforeach()
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(ARG_MLIR)
    target_link_libraries(${name} PUBLIC MLIR LLVM)
    target_precompile_headers(${name} REUSE_FROM ftc_mlir_headers)
    add_dependencies(${name} ftc_tablegen)
  else()
    target_precompile_headers(${name} REUSE_FROM ftc_standard_headers)
  endif()
endfunction()

add_custom_target(ftc_tablegen)

# ftc_tablegen(SOURCE OUTPUT FLAGS...)
function(ftc_tablegen source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} -I${PROJECT_SOURCE_DIR} ${includes}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed
            -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d)
  file(RELATIVE_PATH target ${PROJECT_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER ${target} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(ftc_tablegen ${target})
endfunction()
