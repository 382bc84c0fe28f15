# A tag such as v0.2.0 runs the tests, builds and tries the packages, and attaches them to its release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The tests trace processes and make namespaces.
      options: --privileged --init
    steps:
      - name: Install what the checkout and micromamba need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Test
        run: |
          git config --global --add safe.directory '*'
          echo core >/proc/sys/kernel/core_pattern
          scripts/test
      - name: Build the packages
        run: scripts/package --sources
      - name: Try the packages
        env:
          UNKNOT_SOAK: "1"
          UNKNOT_REQUIRE_ALL: "1"
        run: |
          scripts/matrix python-3.8 python-3.15 gdb arm64 arm64-debuggers glibc-2.17 glibc-2.28 glibc-2.34
          ctest --test-dir build --output-on-failure -R 'install/test_(wheels|old_glibc|live_aarch64|release)'
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: packages
      - name: Check that the tag is the packages' version
        run: test -f "packages/unknot-${GITHUB_REF_NAME#v}-source.tar.gz"
      - name: Attach them, with the sources that the LGPL asks for
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber packages/unknot* packages/library-sources/*
