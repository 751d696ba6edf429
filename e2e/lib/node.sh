# shellcheck shell=bash
# The node: its cgroup, and what runs inside its network, mount and PID namespaces.

cgroup_mounts() { findmnt -rn -t cgroup,cgroup2 -o TARGET; }

make_cgroups() {
  local mount file
  for mount in $(cgroup_mounts); do
    mkdir -p "$mount/$CGROUP"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -f $mount/$file ]] || cat "$mount/$file" >"$mount/$CGROUP/$file"
    done
  done
}

remove_cgroups() {
  local mount
  for mount in $(cgroup_mounts); do
    [[ ! -d $mount/$CGROUP ]] || find "$mount/$CGROUP" -depth -type d -exec rmdir {} + || return
  done
}

isolate_mounts() {
  local folder setting
  for folder in /run /var/lib/cni /var/lib/kubelet /var/log; do
    mkdir -p $folder
    mount -t tmpfs tmpfs $folder
  done
  # The kubelet rewrites these machine-wide settings, so it gets copies.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
    cat "/proc/sys/$setting" >"/run/sysctl-${setting##*/}"
    mount --bind "/run/sysctl-${setting##*/}" "/proc/sys/$setting"
  done
  mount --make-rshared /
}

make_network() {
  ip link set lo up
  # Left to itself, a bridge takes the address of one of its Pods, and cuts off the rest when that one goes.
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip addr add "$NODE_IP/${POD_NETWORK#*/}" dev cni0
  ip link set cni0 up
  ip route add default dev cni0
}

# The tests are short of CPU and not of memory, so Go collects garbage less often.
# Without the soft limit, the API server takes all memory in the larger benchmarks.
start() {
  (cd "$STATE" && GOGC=400 GOMEMLIMIT=4GiB exec setsid "$@") >>"$STATE/log/$1.log" 2>&1 </dev/null &
  echo $! >"/run/$1.pid"
}

start_api_server() {
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$NODE_IP" \
    --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
    --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 --allow-privileged \
    --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key \
    --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=InternalIP \
    --enable-admission-plugins=OwnerReferencesPermissionEnforcement
  wait_for kubectl get --raw /readyz
}

api_server_runs() { [[ -e /run/kube-apiserver.pid ]]; }

stop() {
  local pid
  pid=$(<"/run/$1.pid")
  # The program may have ended by itself.
  kill -KILL "$pid" || true
  wait_for test ! -e "/proc/$pid"
  rm "/run/$1.pid"
}

start_api_clients() {
  # At the default of 20 requests a second, Jobs and the garbage collector wait for the rate limit.
  start kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false \
    --service-account-private-key-file=tls.key --root-ca-file=ca.crt --kube-api-qps=200 --kube-api-burst=400
  start kube-scheduler --kubeconfig=kubeconfig --leader-elect=false
  start kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --hostname-override=node --node-ip="$NODE_IP"
  # The zeros keep kube-proxy from changing the machine's connection tracking.
  start kube-proxy --kubeconfig=kubeconfig --hostname-override=node --cluster-cidr="$POD_NETWORK" \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
  start coredns -conf Corefile
}

# After an outage the API server's clients back off for up to a minute. New ones connect at once.
end_outage() {
  local client
  start_api_server
  for client in kube-controller-manager kube-scheduler kubelet kube-proxy coredns; do stop $client; done
  start_api_clients
}

boot() {
  cd "$STATE" || return
  isolate_mounts
  make_network
  start etcd --data-dir /run/etcd
  start containerd --config containerd.toml
  start_api_server
  start_api_clients
  wait
}
