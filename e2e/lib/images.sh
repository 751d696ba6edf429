# shellcheck shell=bash
# Makes images from folders, with no registry and no container engine.

# image_archive ARCHIVE NAME CONFIG_JSON FOLDER...: each folder is one layer.
image_archive() {
  local archive=$1 name=$2 config=$3 work folder digests=() layers=()
  work=$(mktemp -d)
  for folder in "${@:4}"; do
    layers+=("${#layers[@]}.tar")
    tar -C "$folder" --owner=0 --group=0 --mode=a+rX -cf "$work/${layers[-1]}" .
    digests+=("sha256:$(sha256sum <"$work/${layers[-1]}" | cut -c1-64)")
  done
  jq -n --arg architecture "$(architecture)" --argjson config "$config" \
    '{$architecture, os: "linux", $config, rootfs: {type: "layers", diff_ids: $ARGS.positional}}' \
    --args "${digests[@]}" >"$work/config.json"
  jq -n --arg name "$name" '[{Config: "config.json", RepoTags: [$name], Layers: $ARGS.positional}]' \
    --args "${layers[@]}" >"$work/manifest.json"
  tar -C "$work" -cf "$archive" config.json manifest.json "${layers[@]}"
  rm -rf "$work"
}

# load_image NAME CONFIG_JSON FOLDER...: puts the image on the node, or hands it to E2E_LOAD_IMAGE.
load_image() {
  local archive loader=("$E2E/cluster" inside ctr -n k8s.io images import)
  own_cluster || read -ra loader <<<"${E2E_LOAD_IMAGE:-kind load image-archive}"
  archive=$(mktemp)
  image_archive "$archive" "$@"
  quietly "${loader[@]}" "$archive"
  rm "$archive"
}

# copy_libraries PROGRAM FOLDER: the shared libraries that the program needs, at their own paths.
copy_libraries() {
  { ldd "$1" 2>/dev/null || true; } | awk '{ for (i = 1; i <= NF; i++) if ($i ~ "^/") print $i }' |
    xargs -r cp --parents --dereference -t "$2"
}

# load_program_image NAME PROGRAM PATH_IN_IMAGE ARGUMENT...: an image that holds one program.
load_program_image() {
  local root
  root=$(mktemp -d)
  install -D "$2" "$root$3"
  copy_libraries "$2" "$root"
  load_image "$1" "$(printf '%s\n' "${@:3}" | jq -Rn '{User: "65532:65532", Entrypoint: [inputs]}')" "$root"
  rm -rf "$root"
}

load_haproxy_images() {
  local version overlay
  local common='"User": "haproxy", "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"], "StopSignal": "SIGUSR1"'
  local config=/usr/local/etc/haproxy/haproxy.cfg
  for version in 2.6 3.0 3.4; do
    load_image "haproxy:$version" "{$common, \"Cmd\": [\"haproxy\", \"-W\", \"-db\", \"-f\", \"$config\"]}" \
      "$(haproxy_root "$version")"
  done
  quietly "$E2E/cluster" inside ctr -n k8s.io images tag docker.io/library/haproxy:{3.4,latest}

  overlay=$(mktemp -d)
  chroot "$(haproxy_root 3.0)" /usr/bin/env LD_TRACE_LOADED_OBJECTS=1 /usr/sbin/haproxy |
    grep -o '/[^ ]*' | sed 's|^/||' | (cd "$(haproxy_root 3.0)" && xargs cp --parents --dereference -t "$overlay" usr/sbin/haproxy)
  load_image "haproxy-bare:3.0" '{"Env": ["PATH=/usr/sbin"]}' "$overlay"
  rm -rf "$overlay"

  overlay=$(mktemp -d)
  install -D "$E2E/fixtures/reload-wrapper" "$overlay/usr/local/bin/haproxy-reload-wrapper"
  load_image "haproxy-wrapper:3.0" "{$common, \"Entrypoint\": [\"haproxy-reload-wrapper\", \"-f\", \"$config\"]}" \
    "$(haproxy_root 3.0)" "$overlay"
  rm -rf "$overlay"
}
