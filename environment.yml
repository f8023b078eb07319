# Everything that builds ftc. `./dev` creates it in .deps/toolchain.
channels:
  - conda-forge
dependencies:
  # Compiler
  - mlir=21
  - llvmdev=21
  - llvm-tools=21
  - clangxx=21
  - clang-tools=21
  - lld=21
  - sysroot_linux-64=2.28
  # Build and test
  - cmake>=3.25
  - ninja
  - lit
  - gtest
  # Runtime
  - onednn=3.*=omp*
  - nlohmann_json=3
  - cli11=2
  - pcre2=10
  - libutf8proc=2
  - xxhash=0.8
  - fmt=12
  - libcurl=8
  - openssl=3
  - zlib=1
  - libparquet
  - openmpi=5
  - libpng=1.6
  - libjpeg-turbo=3
  - libtiff=4
