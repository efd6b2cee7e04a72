#!/usr/bin/env bash
# A project fetches the last commit, and builds it shared and without the optional parts. Then its install is used.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"
# shellcheck source=tests/programs/user.sh
source "$here/user.sh"

code_block cmake docs/installing.md 2 |
  sed "s|/path/to/catena|$(dirname "$tests")|; s|GIT_TAG main|GIT_TAG $(git -C "$tests" rev-parse HEAD)|" | make_project parent
# A build type without flags compiles quickly.
build_and_train parent -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCATENA_INSTALL=ON \
  -DCATENA_WERROR=ON -DCATENA_{CUDA,OPENCL,ONEDNN,HDF5,MPI,IMAGES,TOKENIZERS,LINALG}=OFF

! grep -E '"file": .*/(tests|examples|benchmarks|tools)/' parent/build/compile_commands.json || fail "it builds more than the library"
flags=$(grep '"command": .*app.dir' parent/build/compile_commands.json | tr ' ' '\n' | grep '^-' | grep -vE '^-(I.*/include|std=.*20|o|c)$' || true)
[[ -z $flags ]] || fail "the parent project got these flags: $flags"

cmake --install parent/build --prefix "$work/prefix" >/dev/null
rm -rf parent/build
code_block cmake README.md 1 | make_project found
build_and_train found -DCMAKE_PREFIX_PATH="$work/prefix"
ldd found/build/app | grep -q "prefix/.*libcatena.so" || fail "the program does not use the shared library"
read -ra flags < <(flags_of prefix catena)
"$CXX" found/main.cpp "${flags[@]}" -o app
expect_training ./app

"$CXX" "$tests/programs/smallest/main.cpp" "${flags[@]}" -o ask
./ask "$tests" >answers
for part in 'image codecs' 'the headers of HDF5' tokenizers 'linear algebra' 'the headers of .*CUDA' 'the headers of OpenCL'; do
  grep -q "built without $part" answers || fail "it does not say that it lacks $part: $(cat answers)"
done

"$CXX" -shared -fPIC "$tests/interop/dlpack/bridge.cpp" "${flags[@]}" -o bridge.so
/usr/bin/python3 "$tests/interop/dlpack/check_numpy.py" "$PWD/bridge.so"
