# Both take the flags of `check` as `args`. Each run checks the whole config, since one file may break another.
- id: haproxy-preflight
  name: haproxy-preflight
  description: Checks HAProxy configs and manifests. It builds the program once, with Rust.
  language: rust
  entry: haproxy-preflight check
  args: [-f, ., --stub-secrets, --stub-names]
  pass_filenames: false

- id: haproxy-preflight-system
  name: haproxy-preflight
  description: The same, with the haproxy-preflight on PATH.
  language: system
  entry: haproxy-preflight check
  args: [-f, ., --stub-secrets, --stub-names]
  pass_filenames: false
