# What `./dev package` needs. It creates this in .deps/packaging.
channels:
  - conda-forge
dependencies:
  - rattler-build
  - patchelf
