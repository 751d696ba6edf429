name: haproxy-preflight
description: Checks the HAProxy configs of a pull request, and shows which requests fare differently
inputs:
  path:
    description: The config, folder or manifests to check, from the root of the checkout
    default: .
  args:
    description: More flags for both `check` and `compare`
    default: --stub-secrets --stub-names
  check-args:
    description: More flags for `check` alone, such as `--strict` or `--requests`
    default: ""
  base:
    description: The commit to compare with. If it is empty, nothing is compared
    default: ${{ github.event.pull_request.base.sha }}
  fail-on-difference:
    description: Whether a request that fares differently fails the step
    default: "false"
outputs:
  differs:
    description: Whether a request fares differently, as `true` or `false`. Empty if nothing was compared
    value: ${{ steps.run.outputs.differs }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install"'
      env:
        ACTION_URL: ${{ github.server_url }}/${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run"'
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_CHECK_ARGS: ${{ inputs.check-args }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON_DIFFERENCE: ${{ inputs.fail-on-difference }}
