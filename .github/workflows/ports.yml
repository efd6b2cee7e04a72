# Native builds on the systems that scripts/port-check can only emulate or compile for.
name: Ports

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  OPTIONS: -DCMAKE_BUILD_TYPE=Release -DCATENA_BUILD_TESTS=ON -DCATENA_BUILD_BENCHMARKS=OFF -DCATENA_MPI=OFF

jobs:
  arm:
    runs-on: ubuntu-24.04-arm
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - name: Install the libraries
        run: >
          brew install ninja highway fmt libzip utf8proc nlohmann-json boost protozero dlpack fast_float jpeg-turbo libpng
          pcre2 cli11 googletest simde
      - name: Build and test
        run: |
          cmake -B build -G Ninja ${{ env.OPTIONS }} -DCMAKE_PREFIX_PATH="$(brew --prefix)" -DCMAKE_FIND_FRAMEWORK=LAST
          cmake --build build
          ctest --test-dir build --parallel 3 --label-exclude devices --output-on-failure

  windows:
    runs-on: windows-2022
    strategy:
      fail-fast: false
      matrix:
        include:
          - triplet: x64-windows-static-md
            generator: Visual Studio 17 2022
            tests: "OFF" # they use GCC's vector types
          - triplet: x64-mingw-static
            generator: Ninja
            tests: "ON"
    env:
      VCPKG_DEFAULT_TRIPLET: ${{ matrix.triplet }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the libraries
        run: >
          vcpkg install boost-math dlpack fmt 'highway[contrib]' libiconv 'libzip[core]' nlohmann-json protozero utf8proc zlib
          libjpeg-turbo libpng pcre2 cli11 gtest simde
      - name: Build and test
        run: |
          cmake -B build -G '${{ matrix.generator }}' ${{ env.OPTIONS }} -DVCPKG_TARGET_TRIPLET=${{ matrix.triplet }} \
            -DCATENA_BUILD_TESTS=${{ matrix.tests }} --toolchain "$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"
          cmake --build build --config Release --parallel
          "$(find build/bin -name custom_activation.exe)"
          ctest --test-dir build --no-tests=ignore --build-config Release --parallel 4 --label-exclude devices --output-on-failure
