# The CUDA toolkit, for a machine that has none. `./dev` creates it in .deps/cuda,
# and adds the cuda-version that suits the driver.
channels:
  - conda-forge
dependencies:
  - cuda-cudart-dev
  - cuda-crt-dev_linux-64
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - cudnn=9
  - nccl=2
