# The last NVRTC that knows sm_70. `./dev test --long` creates it in .deps/nvrtc-12.
channels:
  - conda-forge
dependencies:
  - cuda-version=12.9
  - cuda-nvrtc
  - cuda-cudart-dev
