# shellcheck shell=bash
# What the steps of a release share. Each leaves its results in $DIST.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib/common.sh"

DIST=${DIST:-$ROOT/target/artifacts}
VERSION=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml")
mkdir -p "$DIST"

archive_of() { echo "haproxy-preflight-linux-$1.tar.gz"; }

# The architectures whose archives are in $DIST.
architectures() {
  local name
  for name in amd64 arm64; do
    [[ ! -f $DIST/$(archive_of "$name") ]] || echo "$name"
  done | grep . || fail "$DIST has no binary" "Run: just release-binary"
}

need() {
  local program
  for program; do have "$program" || fail "$program is not on PATH"; done
}

# A release has no address of its own: whoever runs it says where it goes.
need_addresses() {
  [[ -n ${RELEASE_IMAGE:-} && -n ${RELEASE_URL:-} ]] ||
    fail "set RELEASE_IMAGE to the image's repository, and RELEASE_URL to the project's page"
  # shellcheck disable=SC2034 # For the scripts that source this file.
  IMAGE=${RELEASE_IMAGE,,}
  [[ ${RELEASE_TAG:=v$VERSION} == "v$VERSION" ]] || fail "the tag is $RELEASE_TAG, but Cargo.toml has the version $VERSION"
}
