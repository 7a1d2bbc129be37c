name: paylab
description: Break the network around your payment integration, and judge it by the provider's ledger.

inputs:
  config:
    description: Your paylab.yaml, from the root of the repository. If empty, the reference targets are tested.
    default: paylab.yaml
  command:
    description: run or explore.
    default: run
  runtime:
    description: process or compose.
    default: process
  shard:
    description: I/N, to run the Ith of N equal parts.
    default: ""
  arguments:
    description: More arguments, one on each line, such as --suite=core.
    default: ""
  merge:
    description: A folder that holds one folder for each shard. If given, they are merged, and nothing is run.
    default: ""
  out:
    description: Where the evidence goes.
    default: evidence
  artifact:
    description: The name under which the evidence is uploaded, even on failure. If empty, it is not uploaded.
    default: evidence
  download-toxiproxy:
    description: Whether to download Toxiproxy's release and check its checksum, if the runner has no Toxiproxy.
    default: "true"

outputs:
  exit-code:
    description: 0 all as expected, 1 a violation, 2 bad input or a broken lab, 3 something inconclusive.
    value: ${{ steps.paylab.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.11"
        # `python` on PATH stays the one that your target runs on.
        update-environment: false

    - id: install
      name: Install paylab
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/paylab"
        "$RUNNER_TEMP/paylab/bin/pip" install -q -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    # Ubuntu forbids the user namespaces that cut a target off. Only a throwaway runner's setting is changed.
    # Where that cannot be done the job goes on, and paylab warns before it starts the target.
    - id: namespaces
      name: Allow user namespaces where sudo is at hand
      if: inputs.runtime == 'process' && inputs.merge == '' && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: sudo -n sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0 2>/dev/null || true

    - id: paylab
      name: Run paylab
      shell: bash
      # Through the environment, so that no input is ever read as shell code.
      env:
        COMMAND: ${{ inputs.command }}
        CONFIG: ${{ inputs.config }}
        RUNTIME: ${{ inputs.runtime }}
        SHARD: ${{ inputs.shard }}
        ARGUMENTS: ${{ inputs.arguments }}
        MERGE: ${{ inputs.merge }}
        OUT: ${{ inputs.out }}
        PAYLAB_DOWNLOAD_TOXIPROXY: ${{ inputs.download-toxiproxy }}
      run: |
        if [ -n "$MERGE" ]; then
          words=(merge "$MERGE"/*/)
        else
          words=("$COMMAND" --runtime "$RUNTIME" ${CONFIG:+--config "$CONFIG"} ${SHARD:+--shard "$SHARD"})
        fi
        while read -r word; do
          [ -z "$word" ] || words+=("$word")
        done <<<"$ARGUMENTS"
        code=0
        "$RUNNER_TEMP/paylab/bin/paylab" "${words[@]}" --out "$OUT" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"

    - if: always() && inputs.artifact != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
