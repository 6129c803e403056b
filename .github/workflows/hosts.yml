# Builds the compiler on each kind of machine that it targets, and runs the test programs there with no emulator.
name: hosts

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  programs:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-linux, runner: ubuntu-24.04 }
          - { target: aarch64-linux, runner: ubuntu-24.04-arm }
          - { target: arm64-darwin, runner: macos-latest }
          - { target: x86_64-darwin, runner: macos-15-intel }
          - { target: x86_64-windows, runner: windows-latest }
    defaults:
      run:
        shell: bash
    steps:
      # Tests compare bytes, so line endings must stay as they are.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: scripts/test --host
      - name: The default target is this machine
        run: cargo run --locked -p tenon-lang -- abi --json --c 'void f(void)' | grep '"${{ matrix.target }}"'
      - name: Apple's own tool accepts the signature
        if: runner.os == 'macOS'
        run: |
          cargo run --locked -p tenon-lang -- build tests/run/hello.tn -o hello
          codesign --verify --strict --verbose hello
