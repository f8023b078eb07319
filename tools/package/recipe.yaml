# The conda package, for rattler-build. `./dev package` gives each variable that
# is named after a package the version that is in .deps/toolchain.
package:
  name: ftc
  version: ${{ env.get("FTC_VERSION") }}

build:
  script:
    file: stage.sh
    env:
      FTC_BUILD: ${{ env.get("FTC_BUILD") }}
      FTC_TOOLCHAIN: ${{ env.get("FTC_TOOLCHAIN") }}

requirements:
  run:
    # The compiler
    - __glibc >=2.28
    - mlir ==${{ mlir }}
    - libmlir21 ==${{ libmlir21 }}
    - libllvm21 ==${{ libllvm21 }}
    # Linking a trainer
    - lld ==${{ lld }}
    - sysroot_linux-64 ==${{ sysroot_linux_64 }}
    - libgcc-devel_linux-64 ==${{ libgcc_devel_linux_64 }}
    - libstdcxx-devel_linux-64 ==${{ libstdcxx_devel_linux_64 }}
    # Running one
    - libgcc >=${{ libgcc }}
    - libstdcxx >=${{ libstdcxx }}
    - libgomp >=${{ libgomp }}
    - _openmp_mutex * *_gnu
    - onednn >=${{ onednn }},<4 omp*
    - pcre2 ~=${{ pcre2 }}.0
    - libutf8proc ~=${{ libutf8proc }}
    - xxhash ~=${{ xxhash }}
    - zlib >=${{ zlib }},<2
    - fmt ~=${{ fmt }}
    - libcurl 8.*
    - openssl 3.*
    - libparquet ==${{ libparquet }}
    - openmpi 5.*
    - libpng 1.6.*
    - libjpeg-turbo 3.*
    - libtiff >=${{ libtiff }},<5

about:
  summary: Compiles a training recipe into a program that trains
