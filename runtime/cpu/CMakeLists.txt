ftc_library(ftc_cpu
  SOURCES CpuDevice.cpp Panels.cpp Product.cpp Threads.cpp
  LINK ftc_runtime DNNL::dnnl ${FTC_GOMP})

# Apart, so that tests can link the device without a compiled recipe.
ftc_library(ftc_cpu_main SOURCES Main.cpp LINK ftc_cpu)
