ftc_library(ftc_cpu
  SOURCES CpuDevice.cpp Panels.cpp Product.cpp Threads.cpp
          convolution/Convolver.cpp convolution/OneDnn.cpp convolution/Winograd.cpp
  LINK ftc_runtime ${FTC_DNNL} ${FTC_GOMP})

# Apart, so that tests can link the device without a compiled recipe.
ftc_library(ftc_cpu_main SOURCES Main.cpp LINK ftc_cpu)

# The only hot loops that are neither generated nor in oneDNN.
foreach(isa avx2 avx512f)
  add_library(ftc_winograd_${isa} OBJECT convolution/WinogradKernels.cpp)
  target_compile_options(ftc_winograd_${isa} PRIVATE -O3 -m${isa} -mfma)
  target_sources(ftc_cpu PRIVATE $<TARGET_OBJECTS:ftc_winograd_${isa}>)
endforeach()
