# Installs a finished build into the package, with the environment that will hold
# the package in place of the toolchain. rattler-build then mends the run paths.
set -euo pipefail

"$FTC_TOOLCHAIN/bin/cmake" --install "$FTC_BUILD" --prefix "$PREFIX"
cd "$PREFIX"
for file in share/ftc/*.rsp share/ftc/library-path lib/cmake/ftc/*; do
  text=$(<"$file")
  printf '%s\n' "${text//"$FTC_TOOLCHAIN"/"$PREFIX"}" >"$file"
done
for program in ld.lld mlir-pdll; do
  ln -sf "../../bin/$program" "share/ftc/$program"
done
