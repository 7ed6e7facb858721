name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Allow user namespaces, so that both sandboxes are tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          DEPUTE_INSTALL_PACKAGES: "1"
          # The providers' recordings and the sample agent files are not in the repository.
          DEPUTE_CI_LACKS: ../shared/

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: brew install nats-server openssl@3
      - name: Provide the programs that the tests look for in /usr/local/bin
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install pytest
          printf '#!/bin/sh\nexec "%s" "$@"\n' "$RUNNER_TEMP/python/bin/python3" >"$RUNNER_TEMP/python3"
          sudo install -m 755 "$RUNNER_TEMP/python3" "$RUNNER_TEMP/python/bin/pytest" /usr/local/bin
          sudo ln -sf "$(command -v git-lfs)" /usr/local/bin/git-lfs
      - run: ./test --no-fail-fast
        env:
          DEPUTE_CI_LACKS: ../shared/,chromium

  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/release
      - name: The binary needs no newer glibc than 2.17
        if: runner.os == 'Linux'
        run: ls target/dist/*manylinux_2_17_*.whl
      # Ubuntu's restriction stays in force here, so the packages meet the system as a user has it.
      - run: scripts/check-release target/dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: depute-${{ runner.os }}-${{ runner.arch }}
          path: target/dist/*
          if-no-files-found: error
