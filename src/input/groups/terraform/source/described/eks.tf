# terraform-aws-modules/eks, v18 to v21.

variable "create" { default = true }
variable "tags" { default = {} }
variable "eks_managed_node_groups" { default = {} }
variable "self_managed_node_groups" { default = {} }

locals {
  is_v21  = var.major >= 21
  addons  = coalesce(local.is_v21 ? var.addons : var.cluster_addons, {})
  cluster = aws_eks_cluster.this[0]
}

resource "aws_eks_cluster" "this" {
  count   = var.create ? 1 : 0
  name    = local.is_v21 ? var.name : var.cluster_name
  version = local.is_v21 ? var.kubernetes_version : var.cluster_version

  compute_config = [
    for it in [local.is_v21 ? var.compute_config : var.cluster_compute_config] :
    { enabled = lookup(it, "enabled", false), node_pools = coalesce(lookup(it, "node_pools", null), []) } if it != null
  ]

  kubernetes_network_config {
    ip_family = local.is_v21 ? var.ip_family : var.cluster_ip_family
  }
}

resource "aws_eks_addon" "this" {
  for_each             = { for key, addon in local.addons : key => addon if var.create && lookup(addon, "before_compute", null) != true }
  cluster_name         = local.cluster.name
  addon_name           = coalesce(lookup(each.value, "name", null), each.key)
  configuration_values = lookup(each.value, "configuration_values", null)
}

resource "aws_eks_addon" "before_compute" {
  for_each             = { for key, addon in local.addons : key => addon if var.create && lookup(addon, "before_compute", null) == true }
  cluster_name         = local.cluster.name
  addon_name           = coalesce(lookup(each.value, "name", null), each.key)
  configuration_values = lookup(each.value, "configuration_values", null)
}

resource "aws_eks_fargate_profile" "this" {
  for_each = { for key, profile in coalesce(var.fargate_profiles, {}) : key => profile if lookup(profile, "create", true) }
  selector = [for it in each.value.selectors : { namespace = it.namespace, labels = coalesce(lookup(it, "labels", null), {}) }]
}

# A group's argument replaces the one in the defaults; maps are not merged.
module "eks_managed_node_group" {
  source    = "eks-managed-node-group"
  for_each  = var.create ? var.eks_managed_node_groups : {}
  arguments = merge(var.eks_managed_node_group_defaults, each.value)

  major        = var.major
  create       = lookup(each.value, "create", true)
  name         = coalesce(lookup(each.value, "name", null), each.key)
  cluster_name = local.cluster.name
  inherited    = { key = each.key, min_size = 1, subnet_ids = var.subnet_ids, tags = var.tags, version = local.cluster.version }
}

module "self_managed_node_group" {
  source    = "self-managed-node-group"
  for_each  = var.create ? var.self_managed_node_groups : {}
  arguments = merge(var.self_managed_node_group_defaults, each.value)

  major        = var.major
  minor        = var.minor
  create       = lookup(each.value, "create", true)
  name         = coalesce(lookup(each.value, "name", null), each.key)
  cluster_name = local.cluster.name
  inherited    = { key = each.key, instance_type = "m6i.large", subnet_ids = var.subnet_ids, tags = var.tags }
}

output "cluster_name" { value = var.create ? local.cluster.name : "" }
output "cluster_id" { value = var.create && var.major == 18 ? local.cluster.name : "" }
output "cluster_version" { value = var.create ? local.cluster.version : null }
output "eks_managed_node_groups" { value = module.eks_managed_node_group }
output "self_managed_node_groups" { value = module.self_managed_node_group }

output "eks_managed_node_groups_autoscaling_group_names" {
  value = flatten(values(module.eks_managed_node_group)[*].node_group_autoscaling_group_names)
}

output "self_managed_node_groups_autoscaling_group_names" {
  value = compact(values(module.self_managed_node_group)[*].autoscaling_group_name)
}
