# shellcheck shell=bash
# Debian's builds of HAProxy, as root file systems for images and as local programs.

HAPROXY_VERSIONS=(2.6 3.0 3.2 3.4)
declare -A HAPROXY_SUITE=([2.6]=bookworm [3.0]=trixie [3.2]=forky [3.4]=experimental)

haproxy_root() { echo "$CACHE/haproxy/$1/root"; }
haproxy_program() { echo "$CACHE/haproxy/$1/haproxy"; }

# unreleased_root SUITE FOLDER: HAProxy from a suite that mmdebstrap refuses, on forky's libraries.
# apt gets folders of its own, so that the machine's package lists stay as they are.
unreleased_root() {
  local work mirror package
  work=$(mktemp -d) mirror=$(debian_mirror)
  [[ -n $mirror ]] || fail "HAProxy from Debian $1 needs a Debian machine" "Set HAPROXY_BINARIES"
  mkdir -p "$work"/{lists,archives}/partial "$work/none"
  touch "$work/status"
  printf "deb [signed-by=$DEBIAN_KEYRING] $mirror %s main\n" forky experimental >"$work/sources.list"
  local apt=(apt-get -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
    -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work"
    -o "Dir::Cache::archives=$work/archives")
  quietly "${apt[@]}" update
  quietly "${apt[@]}" install --yes --download-only --no-install-recommends haproxy busybox base-files
  (cd "$work/archives" && rm haproxy_*.deb && quietly "${apt[@]}" download "haproxy/$1")
  for package in "$work"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$2"
  done
  rm -rf "$work"
}

# As in the official image, the user has a name and the uid 99.
make_haproxy_root() {
  local root=$2 busybox=/usr/bin/busybox
  case $1 in
    forky | experimental) unreleased_root "$1" "$root" ;;
    *) debian_root "$1" "$root" --variant=extract --include=haproxy,busybox,base-files ;;
  esac
  [[ -x $root$busybox ]] || busybox=/bin/busybox
  chroot "$root" $busybox --install -s /usr/bin
  [[ -L $root/bin/sh ]] || ln -s $busybox "$root/bin/sh"
  printf '%s\n' root:x:0:0::/:/bin/sh haproxy:x:99:99::/var/lib/haproxy:/bin/sh >"$root/etc/passwd"
  printf '%s\n' root:x:0: haproxy:x:99: >"$root/etc/group"
  rm -rf "$root"/usr/share/{doc,man,locale} "$root"/var/{cache,lib}/apt
}

# Each build runs on its own libraries. A master process restarts itself through argv[0].
write_launcher() {
  local root=$1 launcher=$2 libraries
  libraries=$(uname -m)-linux-gnu
  local loaders=("$root/lib/$libraries"/ld-linux*)
  printf '#!/bin/sh\nexec "%s" --argv0 "%s" --library-path "%s" "%s" "$@"\n' \
    "${loaders[0]}" "$launcher" "$root/lib/$libraries:$root/usr/lib/$libraries" "$root/usr/sbin/haproxy" >"$launcher"
  chmod +x "$launcher"
}

need_haproxy_builds() {
  local version root
  for version in "${HAPROXY_VERSIONS[@]}"; do
    [[ ! -x $(haproxy_program "$version") ]] || continue
    root=$(haproxy_root "$version")
    step "Unpacking HAProxy $version from Debian ${HAPROXY_SUITE[$version]} into $root"
    rm -rf "$root" && mkdir -p "$root"
    make_haproxy_root "${HAPROXY_SUITE[$version]}" "$root"
    write_launcher "$root" "$(haproxy_program "$version")"
    # Debian's unreleased suites move on.
    if [[ $("$(haproxy_program "$version")" -v) != *"version $version."* ]]; then
      rm "$(haproxy_program "$version")"
      fail "Debian ${HAPROXY_SUITE[$version]} no longer has HAProxy $version" "Update HAPROXY_SUITE in e2e/lib/haproxy.sh"
    fi
  done
  have haproxy || expose "$CACHE/haproxy/3.0" haproxy
}

# Prints the value of HAPROXY_BINARIES.
haproxy_binaries() {
  local version programs=() IFS=:
  for version in "${HAPROXY_VERSIONS[@]}"; do programs+=("$(haproxy_program "$version")"); done
  echo "${programs[*]}"
}
