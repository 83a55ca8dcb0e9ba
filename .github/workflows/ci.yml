name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  everything:
    name: Lint and all tests, on Debian
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      # Some tests make namespaces, and some attach a debugger.
      options: --init --privileged
    steps:
      - run: apt-get update -qq && apt-get install -qqy --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  native:
    name: Tests and package, on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    env:
      WISP_YES: 1
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        name: Put llvm-symbolizer on the path, but keep Apple's compiler
        run: |
          brew install llvm
          ln -sf "$(brew --prefix llvm)/bin/llvm-symbolizer" "$(brew --prefix)/bin/"
      - run: make
      - name: Trace a program with the installed files
        run: |
          cmake --install build --prefix "$RUNNER_TEMP/wisp"
          tests/try-installed "$RUNNER_TEMP/wisp" "$RUNNER_TEMP/wisp/bin/wisp"
      - run: cpack --config build/CPackConfig.cmake -B packages
      - uses: actions/upload-artifact@v4
        with:
          name: wisp-${{ matrix.runner }}
          path: packages/wisp*
      - run: make test

  windows:
    name: MSVC records, and the tool from ${{ matrix.system }} reads
    runs-on: windows-2022
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # MinGW with each of Microsoft's C libraries.
        system: [MINGW64, UCRT64]
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: ${{ matrix.system }}
          pacboy: gcc:p cmake:p ninja:p
      - name: Build and install everything with MinGW
        shell: msys2 {0}
        run: |
          cmake -B build/mingw -G Ninja -DWISP_BUILD_TESTS=OFF
          cmake --build build/mingw
          cmake --install build/mingw --prefix build/by-mingw
          tests/try-installed build/by-mingw build/by-mingw/bin/wisp.exe -G Ninja
          cpack --config build/mingw/CPackConfig.cmake -B packages
      - uses: actions/upload-artifact@v4
        with:
          name: wisp-windows-${{ matrix.system }}
          path: packages/wisp*
      - name: Build and install the header and the libraries with MSVC
        run: |
          cmake -B build/msvc -A x64
          cmake --build build/msvc --config Release
          cmake --install build/msvc --config Release --prefix build/by-msvc
      - name: Trace a program in C and in C++
        run: tests/try-installed build/by-msvc build/by-mingw/bin/wisp.exe -A x64
