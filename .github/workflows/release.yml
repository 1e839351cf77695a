# On a tag such as v0.3.0, builds wheels and binaries, and attaches them to a draft release.
# Only the wheel for Linux on x86-64 has been built and tried, by .ci/run. This workflow has not been run.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: auto
          args: --release --out wheels
      - name: Install the wheel, and run it
        run: |
          pip install --no-index wheels/*.whl
          test "$(stampede --version)" = "stampede ${GITHUB_REF_NAME#v}"
          python -c "import stampede_sim as s; s.run(s.flash_sale())"
      - name: Pack the binary
        run: |
          mkdir dist
          cp wheels/*.whl dist
          tar -czf "dist/stampede-$GITHUB_REF_NAME-${{ matrix.target }}.tar.gz" README.md LICENSE-* \
            -C "target/${{ matrix.target }}/release" "stampede${{ matrix.suffix }}"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
