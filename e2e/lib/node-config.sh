# shellcheck shell=bash
# Writes the credentials and configuration files of the node's programs into the current folder.

NODE_IP=10.88.0.1
POD_NETWORK=10.88.0.0/16
CGROUP=$(basename "$STATE")

# rustls refuses a server whose certificate is its own authority, so there are two.
write_credentials() {
  local token request=(openssl req -x509 -newkey rsa:2048 -nodes -days 365)
  quietly "${request[@]}" -subj /CN=authority -keyout ca.key -out ca.crt
  quietly "${request[@]}" -subj /CN=cluster -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth \
    -addext "subjectAltName=IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: e2e
clusters: [{name: e2e, cluster: {server: "https://$NODE_IP:6443", certificate-authority: $STATE/ca.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: e2e, context: {cluster: e2e, user: admin}}]
END
  chmod 600 ca.key tls.key tokens.csv kubeconfig
}

# Without CAP_SYS_RESOURCE, runc fails on a negative OOM score unless containerd restricts it.
write_runtime_config() {
  mkdir -p cni
  cat >containerd.toml <<END
version = 2
root = "$STATE/containerd"
state = "/run/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "docker.io/library/pause:local"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  disable_apparmor = true
  cni = { bin_dir = "$(cni_folder)", conf_dir = "$STATE/cni" }
[plugins."io.containerd.internal.v1.opt"]
  path = "$STATE/opt"
END
  cat >cni/10-pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$POD_NETWORK", "dataDir": "$STATE/ipam", "routes": [{"dst": "0.0.0.0/0"}]}
}]}
END
}

# Under the default cgroup root, this kubelet would kill the pods of any other on the machine.
write_kubelet_config() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true}
cgroupDriver: cgroupfs
cgroupRoot: /$CGROUP
failSwapOn: false
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
maxPods: 250
kubeAPIQPS: 200
kubeAPIBurst: 400
podLogsDir: $STATE/pods
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 0%, nodefs.available: 0%, imagefs.available: 0%}
END
}

# There is no upstream server, so a name outside the cluster fails at once.
write_dns_config() {
  cat >Corefile <<END
cluster.local {
  bind $NODE_IP
  kubernetes {
    kubeconfig $STATE/kubeconfig
  }
}
. {
  bind $NODE_IP
  template ANY ANY {
    rcode NXDOMAIN
  }
}
END
}

write_node_config() {
  write_credentials
  write_runtime_config
  write_kubelet_config
  write_dns_config
}
