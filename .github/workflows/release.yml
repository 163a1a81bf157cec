# Builds and tries each platform's wheel and archive. A tag also puts them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built against glibc 2.28 also runs on the older systems of many clusters.
          - { runner: ubuntu-24.04, container: "almalinux:8" }
          - { runner: ubuntu-24.04-arm, container: "almalinux:8" }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
          - { runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - name: Install a compiler and Python
        if: matrix.container
        run: |
          dnf install --assumeyes gcc git python3.12
          python3.12 -m venv /opt/python
          echo /opt/python/bin >> "$GITHUB_PATH"
      - uses: actions/setup-python@v6
        if: ${{ !matrix.container }}
        with:
          python-version: "3.12"
      # The licences beside each crate are links, which git on Windows would write as text.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: python -m pip install --constraint .ci/requirements.txt maturin
      - run: python .ci/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  book:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked mdbook --version 0.5.2
      - run: mdbook build docs
      - run: tar --create --gzip --file levelset-manual.tar.gz --directory target book
      - uses: actions/upload-artifact@v4
        with:
          name: book
          path: levelset-manual.tar.gz

  draft:
    if: github.ref_type == 'tag'
    needs: [package, book]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "CHANGELOG.md has the changes." dist/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
