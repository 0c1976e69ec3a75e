name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  RUSTUP_TOOLCHAIN: "1.95"
jobs:
  binary:
    strategy:
      matrix:
        include:
          # A binary needs the glibc that it was built with, so Linux builds on an old system.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          # With the C runtime inside, it needs no Visual C++ Redistributable.
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - run: cargo build --locked --release --target "$TARGET" --config profile.release.strip=true
      - name: The binary has the tag's version, and tells the flawed example from the mended one
        run: |
          bauml="target/$TARGET/release/bauml"
          test "$("$bauml" --version)" = "bauml ${GITHUB_REF_NAME#v}"
          "$bauml" check examples/bicing-constraint.bauml
          code=0
          "$bauml" check examples/bicing.bauml >report.txt || code=$?
          test "$code" = 1
          grep '^FAIL query:blacklistedUserRents' report.txt
      - name: Pack it with the docs and the examples
        run: |
          name="bauml-$GITHUB_REF_NAME-$TARGET"
          mkdir -p "$name/docs" archives
          cp -R README.md CHANGELOG.md LICENSE examples "$name"
          cp docs/*.md docs/*.png "$name/docs"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/bauml.exe" "$name"
            7z a "archives/$name.zip" "$name"
          else
            cp "target/$TARGET/release/bauml" "$name"
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: archives
          if-no-files-found: error

  playground:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-unknown-unknown --no-self-update
      - run: cargo build --locked
      - name: Build the playground, and compare it with the command
        env:
          CARGO_PROFILE_RELEASE_OPT_LEVEL: 3
        run: CHROMIUM=$(command -v google-chrome) sh .ci/checks/playground.sh
      - uses: actions/upload-pages-artifact@v3
        with:
          path: target/playground

  pages:
    needs: [binary, playground]
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  release:
    needs: [binary, playground]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum bauml-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" bauml-* SHA256SUMS --verify-tag --title "bauml ${GITHUB_REF_NAME#v}" \
            --notes "See the [changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
