- id: fromzero-check
  name: fromzero check
  description: Check that every workload gets a node from a cold start. Give the paths in args, or in fromzero.toml.
  entry: fromzero check
  language: rust
  files: \.(json|ya?ml|toml|tf)$
  # A verdict needs the groups and the workloads together, not only the files that changed.
  pass_filenames: false
