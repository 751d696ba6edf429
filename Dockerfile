# The runtime image must have a glibc at least as new as the build image's, and libgcc.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-slim-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked --bin haproxy-preflight

# A release puts its static program in place of this stage, and takes `scratch` as the runtime image.
FROM scratch AS binary
COPY --from=build /src/target/dist/haproxy-preflight /

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="haproxy-preflight" \
      org.opencontainers.image.description="Lets a runtime Secret take only configs that HAProxy has accepted" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary /haproxy-preflight /usr/local/bin/haproxy-preflight
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080 9443
ENTRYPOINT ["/usr/local/bin/haproxy-preflight"]
CMD ["run"]
