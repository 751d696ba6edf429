set positional-arguments

# List the recipes
default:
    @just --list --unsorted

# Show a promotion, a refusal and a fix on the test cluster
demo:
    e2e/demo

# Run every stage of the tests, or the named ones: lint, offline, cluster
test *stages:
    e2e/test "$@"

# Run the cluster tests whose names hold the filter
e2e *filter:
    e2e/test cluster -- "$@"

# Edit 20 gates at random and kill the controller, while HAProxy checks every runtime Secret
soak seconds="600" seed="":
    SOAK_GATES=20 SOAK_SECONDS="$1" SOAK_SEED="${2:-$(date +%s)}" e2e/test cluster -- soak:: --nocapture

# Upgrade the test cluster from the released version, built from Git, to this checkout
upgrade:
    e2e/upgrade

# Format the code
fmt:
    cargo fmt --all

# Write manifests/crds.yaml and docs/reference.md from the Rust types
crds:
    cargo build --quiet
    cargo run --quiet -- crds >manifests/crds.yaml
    WRITE_REFERENCE=1 cargo test --quiet --test offline the_reference

# Measure the gate against bare check Jobs on the test cluster
bench *scenarios:
    e2e/bench "$@"

# Start the test cluster and install this checkout in it
up:
    e2e/up

# End the test cluster
down:
    e2e/down

# Build the Dockerfile with buildah, on base images made locally
image *archive:
    e2e/build-image "$@"

# Try cargo install from the checkout, from Git and from the package
installs *ways:
    e2e/installs "$@"

# Build and pack the static program for this machine's architecture
release-binary:
    release/binary

# Push the image for the packed programs to RELEASE_IMAGE
release-image:
    release/image

# Make install.yaml, the chart, the krew manifest, the SBOM and the checksums
release-package:
    release/package

# Push the packed chart beside the image
release-chart:
    release/chart

# Sign it all without a key, and publish the release. It needs a workflow's identity
release-publish:
    release/publish
