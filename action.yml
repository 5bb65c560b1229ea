name: fromzero check
description: Check that every workload gets a node from a cold start, and annotate the lines that prevent it
inputs:
  paths:
    description: Node groups and manifests, as files or folders, one on each line. Leave it out to use fromzero.toml.
    default: ""
  fail-on:
    description: The least severity that fails the step (error, warning or note)
    default: error
runs:
  using: composite
  steps:
    - name: Build fromzero
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fromzero"
    - name: Check
      shell: bash
      # Inputs arrive as variables, so that none of their text is run as shell.
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        mapfile -t paths < <(grep . <<< "$PATHS")
        "$RUNNER_TEMP/fromzero/bin/fromzero" check --format github --fail-on "$FAIL_ON" "${paths[@]}"
