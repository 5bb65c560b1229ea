//! Autoscaler versions, and the one table of what differs between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::settings::changes::changes;
use crate::source::{lenient, schema_as};

/// A release of the autoscaler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    minor: u8,
    /// None stands for the latest.
    patch: Option<u8>,
}

changes! {
    24 DescribeNodegroup "Templates of managed groups take labels and taints from DescribeNodegroup.",
    24 StableTemplates "A node must have been Ready for a minute to become the template.",
    24 DaemonSetsByController "A template's DaemonSets are chosen by selector and taints, with no resource check.",
    24 UntoleratedWording "The taint reason reads `had untolerated taint {K: V}`.",
    24 [1] InstanceRequirements "Groups may give instance requirements instead of types.",
    24 [1] EstimateLimit "One estimate adds at most `--max-nodes-per-scaleup` nodes.",
    24 [2, 2, 3] SafeLocalVolumes "The `safe-to-evict-local-volumes` annotation is honoured.",
    24 [2, 2, 3] CopiesGainResources "On AWS, a copy of a node gains the resources that only its tags give it, unless `--balancing-label` is set.",
    24 RefusalsNoticed "A launch that the cloud reports as failed ends the scale-up, with no wait for the timeout.",
    25 ClusterApiFromZero "Cluster API groups scale from zero.",
    25 StableBudgetApi "PodDisruptionBudgets are listed through `policy/v1`; before, through `policy/v1beta1`.",
    26 NoBetaArchLabels "Templates lose `beta.kubernetes.io/arch` and `beta.kubernetes.io/os`.",
    26 NodegroupLabel "Templates of managed groups gain `eks.amazonaws.com/nodegroup`.",
    26 [5, 4] ManagedResourceTags "`resources/` tags on a managed group count.",
    26 [5, 4, 1] EbsZoneLabel "Templates gain `topology.ebs.csi.aws.com/zone`.",
    26 AzureTagEscapes "`~2` in the key of an Azure tag stands for `_`.",
    26 PodScaleUpDelay "The `pod-scale-up-delay` annotation is honoured.",
    27 ClusterApiPlainBalancing "Balancing of Cluster API groups no longer ignores the zone labels of CSI drivers.",
    27 ClusterApiAnnotations "Cluster API templates take labels, taints and disk size from annotations.",
    27 MemoryEmptyDirMoves "An `emptyDir` in memory no longer blocks scale-down.",
    27 ClaimsCheckedEarly "VolumeRestrictions, not VolumeBinding, reports a missing claim.",
    27 CustomControllerFlag "`--skip-nodes-with-custom-controller-pods` can be turned off.",
    27 BalancingRatioFlags "Flags set how far the resources of similar groups may differ.",
    28 ParallelPlanner "Scale-down simulates removals cumulatively.",
    28 HeadroomLimit "An estimate stops at the room left in the group and the cluster.",
    28 [7, 5, 3] AzureOneZone "The template of a scale set in several zones has one of them; before, all joined by `__`.",
    28 [7, 5, 3, 1] AzurePredictions "Azure templates gain a disk, and the pool, storage and accelerator labels.",
    28 IgnoreDaemonSetsTag "The `ignoredaemonsetsutilization` option tag is honoured.",
    28 CriticalAddonsKept "Templates keep the taint `CriticalAddonsOnly`; before, it is left off them.",
    29 DrainRuleOrder "`safe-to-evict: \"false\"` is checked before local storage, and `\"true\"` skips PDBs.",
    29 EffectiveUtilization "Utilisation includes init containers and overhead.",
    29 CapacityTypeLabel "The template label `capacityType` becomes `eks.amazonaws.com/capacityType`.",
    29 StartupTaints "Taints under the `startup-taint` and `status-taint` prefixes are left off templates.",
    30 PackByEquivalence "Bin-packing takes identical pods together.",
    30 OwnerApiGroup "The owner check heeds the API group of a StatefulSet or DaemonSet.",
    30 BackoffOutlivesSuccess "A scale-up that succeeds no longer resets the length of the group's backoff.",
    31 ClusterApiOptions "Cluster API groups take `autoscaling-options-` annotations.",
    31 ManagedTaintEffects "Managed-group taint effects are translated; before, `NO_SCHEDULE` blocks nothing.",
    31 [4, 3, 1] BadTemplateScalesDown "A group without a template no longer stops scale-down.",
    32 NodeNamePreFilter "A pod that selects nodes by name is ruled out before any filter runs.",
    32 WatchesAttachments "VolumeAttachments are watched.",
    32 [3] RemovedNodesLeave "A node that is simulated away stops counting for spread and affinity.",
    32 [6, 4, 3] ThresholdInclusive "A node exactly at the utilisation threshold can be removed.",
    32 [6, 4, 3] BalanceIgnoresZoneId "Balancing ignores `topology.k8s.aws/zone-id`.",
    33 LeastWasteDefault "The default expander is `least-waste` instead of `random`.",
    33 SystemPodsAge "A kube-system pod without a PDB stops blocking scale-down an hour after its creation.",
    33 EffectiveWaste "Waste and packing order include init containers and overhead.",
    33 CriticalDaemonsForced "A live template gains the `system-node-critical` DaemonSets that its node lacks.",
    33 DoomedNodesNotTemplates "A node that is being deleted is not preferred as the template.",
    33 DrainPriorities "`--drain-priority-config` works; from 1.29 it is accepted and ignored.",
    33 WaitsForWatches "The first loop waits for every watch to fill, so one list that fails stops all scaling.",
    33 [1] SpreadTriesOtherNodes "After a hostname-spread failure, packing tries other nodes before adding one.",
    33 [5, 4, 1] DrainedNodeStaysDomain "A node being simulated away stays, tainted, as a topology domain.",
    33 [5, 4, 1] TemplateNodeLabel "Templates gain `cluster-autoscaler.kubernetes.io/template-node=true`.",
    33 [5, 4, 2] AzureArchitecture "Azure templates take their architecture from the VM size; before, it is always amd64.",
    33 VolumeAffinityWording "The volume reason reads `didn't match PersistentVolume's node affinity`.",
    34 CordonByDefault "Nodes are cordoned before they are removed.",
    34 [2] TaintsUnnamed "The taint reason reads `had untolerated taint(s)`.",
    34 ClaimInUseWording "The ReadWriteOncePod reason starts `node(s) unavailable due to`.",
    34 [3] AmdGpus "AMD GPUs make a node a GPU node.",
    34 LoopGoesOn "A loop that has scaled up goes on to scale-down and to `--enforce-node-group-min-size`.",
    35 BadTemplateSkipped "A group without a template is skipped; before, it stops the scale-up of every group.",
    35 ClusterApiNodeInfo "Cluster API templates take their architecture and system from `status.nodeInfo`.",
    35 DynamicResources "Resource claims are allocated from the nodes' ResourceSlices, which also decide utilisation.",
    35 IntelGpus "Intel and Gaudi accelerators make a node a GPU node.",
    35 QuotaWording "The cluster-limit reason reads `exceeded quota: \"cluster-wide\"`.",
    35 AllNodesCount "Limits and fallback templates draw on all nodes. Before, limits go by Ready nodes and desired sizes.",
    35 ZeroUnneededTime "An unneeded time of zero acts in the same loop.",
    35 FrequentLoops "`--frequent-loops-enabled` is on by default.",
    36 ClusterApiPaused "A paused Cluster API resource is not a node group.",
    36 ClusterApiSpecTaints "Cluster API templates take the taints in `spec.template.spec`.",
    36 DevicesAsExtendedResources "A DeviceClass's devices serve its `extendedResourceName` on a node that does not advertise it.",
    36 OnCompletion "`safe-to-evict: on-completion` holds a node until the pod finishes.",
    36 UpcomingNeedsRequest "Missing nodes count as upcoming only while the autoscaler's own request is open.",
    36 GainedResourcesUnseen "The filters no longer see the resources that a copy of a node gains from its tags.",
    36 TimeoutReverts "A scale-up that times out with no machine launched is taken back at once.",
}

impl Version {
    pub const OLDEST: Self = Self::of_minor(23);
    /// The newest whose source was read. A newer one is taken to behave as this one does.
    pub const NEWEST: Self = Self::of_minor(36);

    const fn of_minor(minor: u8) -> Self {
        Self { minor, patch: None }
    }

    /// The release that an image tag or a log names, such as `v1.30.7`. It may be older than `OLDEST`.
    pub fn of_tag(text: &str) -> Option<Self> {
        let patch = text.split(['-', '+']).next()?.split('.').nth(2).and_then(|patch| patch.parse().ok());
        Some(Self { minor: minor_of(text)?, patch })
    }

    #[inline]
    pub fn has(self, change: Change) -> bool {
        let Some(branch) = self.minor.checked_sub(change.since().minor) else { return false };
        let first = change.first_patches().get(usize::from(branch));
        self.patch.zip(first).is_none_or(|(patch, first)| patch >= *first)
    }

    pub fn minor(self) -> u8 {
        self.minor
    }

    pub fn is_too_old(self) -> bool {
        self.minor < Self::OLDEST.minor
    }

    pub fn is_newer_than_known(self) -> bool {
        self.minor > Self::NEWEST.minor
    }

    pub fn at_least_oldest(self) -> Self {
        if self.is_too_old() { Self::OLDEST } else { self }
    }

    pub fn patch(self) -> Option<u8> {
        self.patch
    }

    /// The accepted version that is nearest to `minor`. One that is newer than we know is accepted, with a gap.
    pub fn nearest(minor: u8) -> Self {
        Self::of_minor(minor).at_least_oldest()
    }
}

/// The minor of `1.30`, `v1.30.7` or `v1.30.2-eks-1552ad0`.
pub fn minor_of(text: &str) -> Option<u8> {
    let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}

impl Default for Version {
    fn default() -> Self {
        Self::NEWEST
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Self::of_tag(text) {
            Some(version) if !version.is_too_old() => Ok(version),
            _ => Err(format!("\"{text}\" is not an autoscaler version from {} on", Self::OLDEST)),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            Some(patch) => write!(f, "1.{}.{patch}", self.minor),
            None => write!(f, "1.{}", self.minor),
        }
    }
}

schema_as!(for Version: crate::source::Sym);

/// Reports give the minor alone here, and the patch in a field of its own.
impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Self::of_minor(self.minor))
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, str::parse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_tag_names_its_release() {
        let read = |text: &str| text.parse::<Version>().unwrap().to_string();
        assert_eq!(["1.30", "v1.30.7", "1.30-eks.2", "v1.37.0-rc.1"].map(read), ["1.30", "1.30.7", "1.30", "1.37.0"]);
        assert!(["1.3", "1.22.3", "30", "latest"].iter().all(|text| text.parse::<Version>().is_err()));
    }

    #[test]
    fn the_manual_holds_this_table() {
        let from = |change: Change| {
            let branches = change.first_patches().iter().zip(change.since().minor..);
            let releases: Vec<String> = branches.map(|(patch, minor)| format!("1.{minor}.{patch}")).collect();
            if releases.is_empty() { change.since().to_string() } else { releases.join(", ") }
        };
        let rows: String = TABLE.iter().map(|(change, what)| format!("| {} | {what} |\n", from(*change))).collect();
        assert!(include_str!("../../docs/fidelity.md").contains(&rows), "docs/fidelity.md should hold:\n{rows}");
    }
}
