name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  binary:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes just
      - run: rustup default 1.95
      - run: just release-binary
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/artifacts

  publish:
    needs: [test, binary]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      id-token: write
    env:
      RELEASE_IMAGE: ${{ vars.REGISTRY }}/${{ github.repository }}
      REGISTRY: ${{ vars.REGISTRY }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}
      RELEASE_TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: target/artifacts
          merge-multiple: true
      - uses: sigstore/cosign-installer@v3
      - id: syft
        uses: anchore/sbom-action/download-syft@v0
      - run: sudo apt-get update && sudo apt-get install --yes just buildah
      # buildah, helm and cosign all read this login.
      - run: docker login "${REGISTRY:?give the repository the variable REGISTRY}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - run: PATH="$(dirname "$SYFT"):$PATH" just release-image release-package release-chart release-publish
        env:
          SYFT: ${{ steps.syft.outputs.cmd }}
          GH_TOKEN: ${{ github.token }}
