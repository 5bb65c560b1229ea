- id: fromzero-check
  name: fromzero check
  description: Check that every workload gets a node from a cold start. It reads the whole repository, unless args or fromzero.toml name paths.
  entry: fromzero check
  language: rust
  files: \.(json|ya?ml|toml|tf|tofu|tfvars|tfstate|hcl|tftpl|tpl|sh)$
  # A verdict needs the groups and the workloads together, not only the files that changed.
  pass_filenames: false
