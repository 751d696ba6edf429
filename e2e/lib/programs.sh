# shellcheck shell=bash
# Finds the programs that the tests need, and installs those that are not on PATH.
# A package that would bring a system service is unpacked into the cache instead of installed.

KUBERNETES_VERSION=1.34.1
COREDNS_VERSION=1.12.4
HELM_VERSION=3.19.0

cannot_install() {
  fail "missing: $1" "$2" "Put it on PATH and try again. 'cargo test' needs nothing but Rust."
}

refresh_apt() {
  have apt-get || cannot_install "$1" "Only Debian and Ubuntu packages are installed automatically."
  [[ -n ${apt_is_fresh:-} ]] || ((EUID != 0)) || quietly apt-get update
  apt_is_fresh=yes
}

install_packages() {
  ((EUID == 0)) || cannot_install "$*" "Installing needs root: sudo apt-get install $*"
  refresh_apt "$*"
  step "Installing with apt-get: $*"
  DEBIAN_FRONTEND=noninteractive quietly apt-get install -y --no-install-recommends "$@"
}

# need_packages PROGRAM[:PACKAGE]...
need_packages() {
  local entry missing=()
  for entry; do have "${entry%:*}" || missing+=("${entry#*:}"); done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# expose FOLDER PROGRAM...: puts the programs on PATH.
expose() {
  local program
  mkdir -p "$CACHE/bin"
  for program in "${@:2}"; do ln -sf "$1/$program" "$CACHE/bin/"; done
}

# need_unpacked PACKAGE PROGRAM...
need_unpacked() {
  ! have "${@:2}" || return 0
  local folder=$CACHE/packages/$1
  refresh_apt "${*:2}"
  step "Unpacking the package $1 into $folder"
  rm -rf "$folder" && mkdir -p "$folder"
  (cd "$folder" && quietly apt-get download "$1" && dpkg-deb -x ./*.deb . && rm ./*.deb) ||
    cannot_install "${*:2}" "The package $1 could not be unpacked."
  expose "$folder/usr/bin" "${@:2}"
}

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# Prints this machine's mirror on Debian, and nothing elsewhere.
debian_mirror() {
  grep -qx ID=debian /etc/os-release || return 0
  # shellcheck disable=SC2016 # The field is apt's to expand.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# debian_root SUITE FOLDER OPTION...: from this machine's mirror on Debian, else from mmdebstrap's default.
debian_root() {
  local mirror
  need_packages mmdebstrap
  [[ -e $DEBIAN_KEYRING ]] || install_packages debian-archive-keyring
  mirror=$(debian_mirror)
  quietly mmdebstrap "${@:3}" "$1" "$2" ${mirror:+"$mirror"}
}

# from_conda FOLDER PACKAGE...
from_conda() {
  local installer
  installer=$(type -P micromamba mamba conda | sed -n 1p) || true
  [[ -n $installer ]] || return 1
  step "Installing from conda-forge into $1: ${*:2}"
  rm -rf "$1"
  quietly "$installer" create -y -q -p "$1" --override-channels -c conda-forge "${@:2}"
}

# download URL CHECKSUM_SUFFIX FILE
download() {
  local sum
  have curl || return 1
  step "Downloading $1"
  sum=$(curl -fsSL --connect-timeout 10 "$1$2") &&
    curl -fsSL --connect-timeout 10 --create-dirs -o "$3" "$1" &&
    sha256sum --check --quiet <<<"${sum%% *}  $3"
}

download_kubernetes() {
  local program
  for program in "${@:2}"; do
    download "https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/linux/$(architecture)/$program" .sha256 "$1/$program" &&
      chmod +x "$1/$program" || return 1
  done
}

download_coredns() {
  local releases=https://github.com/coredns/coredns/releases/download
  download "$releases/v$COREDNS_VERSION/coredns_${COREDNS_VERSION}_linux_$(architecture).tgz" .sha256 "$1/archive" &&
    tar -C "$1" -xzf "$1/archive" coredns
}

download_helm() {
  download "https://get.helm.sh/helm-v$HELM_VERSION-linux-$(architecture).tar.gz" .sha256sum "$1/archive" &&
    tar -C "$1" -xzf "$1/archive" --strip-components=1 "linux-$(architecture)/helm"
}

# need_release NAME "CONDA_PACKAGE..." DOWNLOADER PROGRAM...: from conda-forge, else from its makers.
need_release() {
  local folder=$CACHE/releases/$1 programs=("${@:4}") packages
  ! have "${programs[@]}" || return 0
  read -ra packages <<<"$2"
  from_conda "$folder" "${packages[@]}" || "$3" "$folder/bin" "${programs[@]}" ||
    cannot_install "${programs[*]}" "It takes micromamba, mamba or conda, or else curl and a way to the official release."
  expose "$folder/bin" "${programs[@]}"
}

need_client_programs() {
  need_packages jq
  need_release kubectl "kubernetes-client=${KUBERNETES_VERSION%.*}" download_kubernetes kubectl
}

cni_folder() {
  local folder
  for folder in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    [[ ! -x $folder/bridge ]] || { echo "$folder" && return; }
  done
  return 1
}

# With an etcd before 3.5.13, such as Debian 12's, the API server reads a whole namespace from etcd
# for every list. Current clusters answer from the cache, and so should the test cluster.
need_etcd() {
  local root=$CACHE/packages/etcd version
  version=$(etcd --version 2>/dev/null | sed -n 's/^etcd Version: //p') || true
  ! printf '%s\n' 3.5.13 "$version" | sort --check=quiet --version-sort || return 0
  step "Unpacking etcd from Debian trixie into $root"
  rm -rf "$root" && mkdir -p "$root"
  debian_root trixie "$root" --variant=extract --include=etcd-server
  expose "$root/usr/bin" etcd
}

need_node_programs() {
  local minor=${KUBERNETES_VERSION%.*}
  need_packages runc catatonit ip:iproute2 iptables conntrack openssl jq pgrep:procps
  cni_folder >/dev/null || install_packages containernetworking-plugins
  need_unpacked containerd containerd containerd-shim-runc-v2 ctr
  need_etcd
  need_release kubernetes "kubernetes-server=$minor kubernetes-node=$minor kubernetes-client=$minor" download_kubernetes \
    kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl
  need_release coredns coredns download_coredns coredns
}

need_promtool() {
  ! have promtool || return 0
  refresh_apt promtool
  # Newer releases of Debian and Ubuntu have split it from the server's package.
  if [[ -n $(apt-cache search --names-only '^promtool$') ]]; then
    need_unpacked promtool promtool
  else
    need_unpacked prometheus promtool
  fi
}

need_helm() { need_release helm kubernetes-helm download_helm helm; }
