# terraform-aws-modules/eks v17.

variable "create_eks" { default = true }
variable "tags" { default = {} }
variable "node_groups" { default = {} }
variable "worker_groups" { default = [] }
variable "worker_groups_launch_template" { default = [] }

locals {
  defaults = merge({
    asg_min_size         = 1
    asg_max_size         = 3
    asg_desired_capacity = 1
    instance_type        = "m4.large"
    root_volume_size     = 100
    subnets              = var.subnets
    suspended_processes  = ["AZRebalance"]
    platform             = coalesce(var.default_platform, "linux")
    tags                 = []
    pre_userdata         = ""
    additional_userdata  = ""
    bootstrap_extra_args = ""
    kubelet_extra_args   = ""
  }, var.workers_group_defaults)

  written = { configured = var.create_eks ? var.worker_groups : [], templated = var.create_eks ? var.worker_groups_launch_template : [] }
  groups  = { for form, list in local.written : form => [for at, group in list : merge(local.defaults, { name = at }, group)] }

  tags = { for form, list in local.groups : form => [for group in list : concat(
    [
      { key = "Name", value = "${var.cluster_name}-${group.name}-eks_asg" },
      { key = "kubernetes.io/cluster/${var.cluster_name}", value = "owned" },
    ],
    form == "configured" ? [{ key = "k8s.io/cluster/${var.cluster_name}", value = "owned" }] : [],
    [for key, value in var.tags : { key = key, value = value } if key != "Name"],
    group.tags,
  )] }

  # Any other form of user data is left unread.
  scripts = { for form, list in local.groups : form => [
    for group in list : group.platform != "linux" || lookup(group, "userdata_template_file", "") != "" ? null :
    "#!/bin/bash\n${group.pre_userdata}\n/etc/eks/bootstrap.sh ${group.bootstrap_extra_args} --kubelet-extra-args \"${group.kubelet_extra_args}\" cluster\n${group.additional_userdata}"
  ] }

  is_mixed = [
    for at, group in local.written.templated :
    lookup(group, "override_instance_types", null) != null || lookup(local.groups.templated[at], "on_demand_allocation_strategy", null) != null
  ]
}

resource "aws_eks_cluster" "this" {
  count   = var.create_eks ? 1 : 0
  name    = var.cluster_name
  version = var.cluster_version
}

resource "aws_launch_configuration" "workers" {
  count             = length(local.groups.configured)
  instance_type     = local.groups.configured[count.index].instance_type
  user_data_base64  = local.scripts.configured[count.index]
  root_block_device = [{ volume_size = local.groups.configured[count.index].root_volume_size }]
}

resource "aws_autoscaling_group" "workers" {
  count                = length(local.groups.configured)
  name_prefix          = "${var.cluster_name}-${local.groups.configured[count.index].name}"
  min_size             = local.groups.configured[count.index].asg_min_size
  max_size             = local.groups.configured[count.index].asg_max_size
  desired_capacity     = local.groups.configured[count.index].asg_desired_capacity
  vpc_zone_identifier  = local.groups.configured[count.index].subnets
  suspended_processes  = local.groups.configured[count.index].suspended_processes
  launch_configuration = aws_launch_configuration.workers[count.index].id
  tag                  = local.tags.configured[count.index]
}

resource "aws_launch_template" "workers_launch_template" {
  count                 = length(local.groups.templated)
  instance_type         = local.groups.templated[count.index].instance_type
  user_data             = local.scripts.templated[count.index]
  block_device_mappings = [{ device_name = "/dev/xvda", ebs = [{ volume_size = local.groups.templated[count.index].root_volume_size }] }]
}

resource "aws_autoscaling_group" "workers_launch_template" {
  count               = length(local.groups.templated)
  name_prefix         = "${var.cluster_name}-${local.groups.templated[count.index].name}"
  min_size            = local.groups.templated[count.index].asg_min_size
  max_size            = local.groups.templated[count.index].asg_max_size
  desired_capacity    = local.groups.templated[count.index].asg_desired_capacity
  vpc_zone_identifier = local.groups.templated[count.index].subnets
  suspended_processes = local.groups.templated[count.index].suspended_processes
  tag                 = local.tags.templated[count.index]
  launch_template     = local.is_mixed[count.index] ? [] : [{ id = aws_launch_template.workers_launch_template[count.index].id }]

  mixed_instances_policy = !local.is_mixed[count.index] ? [] : [{
    launch_template = [{
      launch_template_specification = [{ launch_template_id = aws_launch_template.workers_launch_template[count.index].id }]
      override = [
        for type in lookup(local.groups.templated[count.index], "override_instance_types", ["m5.large", "m5a.large", "m5d.large", "m5ad.large"]) :
        { instance_type = type }
      ]
    }]
  }]
}

module "node_groups" {
  source       = "node_groups"
  cluster_name = var.cluster_name
  groups       = var.create_eks ? var.node_groups : {}
  defaults     = coalesce(var.node_groups_defaults, {})
  workers      = local.defaults
  tags         = var.tags
}

output "cluster_id" { value = var.create_eks ? var.cluster_name : "" }
output "cluster_version" { value = var.cluster_version }
output "node_groups" { value = module.node_groups.node_groups }
output "workers_asg_names" { value = concat(aws_autoscaling_group.workers[*].name, aws_autoscaling_group.workers_launch_template[*].name) }

resource "aws_eks_fargate_profile" "this" {
  for_each = { for key, profile in coalesce(var.fargate_profiles, {}) : key => profile if lookup(profile, "create", true) }
  selector = [for it in each.value.selectors : { namespace = it.namespace, labels = coalesce(lookup(it, "labels", null), {}) }]
}
