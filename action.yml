name: fromzero check
description: Check that every workload gets a node from a cold start, and annotate the lines that prevent it
inputs:
  paths:
    description: Node groups and manifests, as files or folders, one on each line. Leave it out to use fromzero.toml, or else the whole repository.
    default: ""
  fail-on:
    description: The least severity that fails the step (error, warning, note or never). Leave it out to use fromzero.toml, or else error.
    default: ""
  render:
    description: Set it to true to run the runner's helm and kustomize on local charts and overlays
    default: "false"
runs:
  using: composite
  # The scripts keep to bash 3.2, which macOS has. They hash with openssl, which every hosted runner has, and give tar no
  # absolute path, since on Windows it takes the drive for a host.
  steps:
    - name: Download the release
      id: release
      shell: bash
      # In a composite action, the github.action_* values are right only in env.
      env:
        REF: ${{ github.action_ref }}
        REPOSITORY: ${{ github.action_repository }}
        GH_TOKEN: ${{ github.token }}
      run: |
        mkdir -p "$RUNNER_TEMP/fromzero/bin"
        cd "$RUNNER_TEMP/fromzero"
        archive="fromzero-$RUNNER_OS-$RUNNER_ARCH.tar.gz"
        rm -f "$archive" SHA256SUMS
        if [[ $REF == v* ]] &&
          gh release download "$REF" --repo "$REPOSITORY" --pattern "$archive" --pattern SHA256SUMS &&
          [[ -f $archive ]]; then
          sum=$(openssl dgst -sha256 -r "$archive")
          if ! grep -qxF "${sum%% *}  $archive" SHA256SUMS; then
            echo "::error::$archive does not match the release's SHA256SUMS"
            exit 1
          fi
          tar -xzf "$archive" -C bin
          # It does not start where the C library is older than the one that it was built with.
          if bin/fromzero --version; then
            echo "found=true" >> "$GITHUB_OUTPUT"
          fi
        fi
    - name: Hash the source
      id: source
      if: steps.release.outputs.found != 'true'
      shell: bash
      # hashFiles() sees only the workspace, which does not hold the Action.
      run: |
        cd "$GITHUB_ACTION_PATH"
        sum=$(find Cargo.toml Cargo.lock src scenarios -type f -exec openssl dgst -sha256 -r {} + |
          LC_ALL=C sort | openssl dgst -sha256 -r)
        echo "key=fromzero-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${sum%% *}" >> "$GITHUB_OUTPUT"
    - name: Restore an earlier build
      id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/fromzero/bin
        key: ${{ steps.source.outputs.key }}
    - name: Build
      id: build
      if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --force --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fromzero"
    # Saved now, because actions/cache saves only after a job that passes, and a finding fails the job.
    - name: Save the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/fromzero/bin
        key: ${{ steps.source.outputs.key }}
    - name: Check
      shell: bash
      # Inputs arrive as variables, so that none of their text is run as shell.
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        RENDER: ${{ inputs.render }}
      run: |
        arguments=(--format github)
        if [[ -n $FAIL_ON ]]; then arguments+=(--fail-on "$FAIL_ON"); fi
        if [[ $RENDER == true ]]; then arguments+=(--render); fi
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<< "$PATHS"
        "$RUNNER_TEMP/fromzero/bin/fromzero" check "${arguments[@]}"
