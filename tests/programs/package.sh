#!/usr/bin/env bash
# Projects outside the checkout build and run the README's program: by CMake and pkg-config from an install that was
# moved, and from the contents of the Debian package.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"
# shellcheck source=tests/programs/user.sh
source "$here/user.sh"
# shellcheck source=tests/programs/mpi.sh
source "$here/mpi.sh"

cmake --install "$build" --prefix "$work/elsewhere" >/dev/null
mv elsewhere prefix
prefix/bin/catena devices | grep -q cpu || fail "the installed command does not run"
code_block cmake README.md 1 | make_project found
build_and_train found -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror'
# shellcheck disable=SC2046
"${CXX:-c++}" found/main.cpp $(flags_of prefix catena) -o app
expect_training ./app
! ldd app | grep mpi || fail "the core library links MPI"

# A project in plain C finds the C interface in both ways.
mkdir plain
cp "$tests/c_api/main.c" plain
{ printf 'cmake_minimum_required(VERSION 3.25)\nproject(user C)\n' && code_block cmake docs/c-interface.md 1; } >plain/CMakeLists.txt
cmake -S plain -B plain/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build plain/build >log || fail "$(cat log)"
plain/build/app "$tests/pretrained/fixtures/gpt2"
code_block c docs/c-interface.md 1 >manual.c
# shellcheck disable=SC2046
cc -std=c99 -Wall -Wextra -Wpedantic -Werror manual.c $(flags_of prefix catena-c) -o app
./app "$tests/pretrained/fixtures/llama" | grep -q '^logits has 3 axes' || fail "the manual's C program does not work"

if command -v dpkg-deb >/dev/null; then
  cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
  dpkg-deb -x deb/libcatena-dev_*.deb root
  code_block cmake docs/installing.md 1 | make_project from_deb
  build_and_train from_deb -DCMAKE_PREFIX_PATH="$work/root/usr"
fi

[[ -e $build/bin/catena-distributed-faults ]] || exit 0
code_block cmake README.md 1 | sed 's/REQUIRED/& COMPONENTS distributed/; s/::catena/::distributed/' | make_project ranks
cp "$tests/distributed/faults/main.cpp" ranks
cmake -S ranks -B ranks/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build ranks/build
mpirun -n 2 ranks/build/app
# shellcheck disable=SC2046
"${CXX:-c++}" ranks/build/CMakeFiles/app.dir/main.cpp.o $(flags_of prefix catena-distributed) -o app
mpirun -n 2 ./app
