//! How the machines of an eksctl group start.

use crate::input::groups::aws::{self, Launch};
use crate::input::groups::user_data::{UserData, bottlerocket, kubelet};
use crate::input::groups::{document, object, tag_map, written};
use crate::model::group::{Bootstrap, Efa, Sourced, Tag, Unknown, kubelet_refuses};
use crate::model::resources::Resource;
use crate::model::taint::{Effect, Taint};
use crate::source::lenient::{Flag, List};
use crate::source::{Error, Fields, Notice, Origin, Result, Sym};

const DEFAULT_DISK_GIB: u32 = 80;

/// What eksctl's helper script sets for an override to use. The labels and taints in them are added apart, so
/// that each keeps its own line.
const HELPER_VARIABLES: &str = "CLUSTER_NAME=cluster\nNODE_LABELS=\nNODE_TAINTS=\nKUBELET_EXTRA_ARGS=\n";

pub struct Boot {
    pub labels: Vec<Tag>,
    pub taints: Vec<Sourced<Taint>>,
    /// Which of the two lists a variable leaves incomplete.
    pub hidden: Vec<Unknown>,
    pub has_image: bool,
    /// What the commands and the kubelet's settings add.
    pub data: UserData,
    /// Which of the two lists an overriding script fails to hand to the kubelet.
    unpassed: Vec<Unknown>,
    disk_gib: Sourced<u32>,
    efa: Option<Origin>,
    enclave: Option<Origin>,
}

impl Boot {
    pub fn read(item: &Fields<'_>, problems: &mut Vec<Notice>) -> Result<Self> {
        let family = item.text("amiFamily").unwrap_or_default().to_lowercase();
        let (mut data, unpassed) = read_override(item)?;
        let bootstrap = match family.as_str() {
            "" | "amazonlinux2023" => Bootstrap::Nodeadm,
            _ if family.starts_with("bottlerocket") => Bootstrap::Bottlerocket,
            _ if family.starts_with("windows") => Bootstrap::Windows,
            _ => Bootstrap::Script,
        };
        data.machine.bootstrap.get_or_insert(bootstrap);
        data.machine.windows_build = aws::windows_build(&family);
        match bootstrap {
            Bootstrap::Windows => data.machine.unclear.extend(kubelet::RESERVABLE),
            Bootstrap::Bottlerocket => read_bottlerocket(item, &mut data)?,
            _ => {}
        }
        let config = object(item, "kubeletExtraConfig")?;
        kubelet::apply_config(&config, &config.origin, &mut data)?;
        if let Some(limit) = item.text("maxPodsPerNode").filter(|limit| *limit != "0") {
            kubelet::set_max_pods(&limit, &item.origin.key("maxPodsPerNode"), &mut data);
        }
        for command in item.parse::<List<String>>("preBootstrapCommands")?.iter() {
            kubelet::doubt_mentioned(command, &mut data);
            kubelet::note_huge_pages(command, &item.origin.key("preBootstrapCommands"), &mut data);
        }

        let mut stated = UserData::default();
        let labels = written::labels(item, "labels", &mut stated)?;
        let (open, taints): (Vec<_>, _) = taints(item)?
            .into_iter()
            .partition(|taint| written::is_variable(&taint.value.key) || written::is_variable(&taint.value.value));
        if !open.is_empty() {
            stated.unknown.push(Unknown::Taints);
        }
        data.machine.computed_labels.extend(stated.machine.computed_labels);

        let disk_gib = match written::count(item, "volumeSize", DEFAULT_DISK_GIB, problems)? {
            Some(size) => Sourced::new(size, &item.origin.key("volumeSize")),
            None => Sourced::new(DEFAULT_DISK_GIB, &Origin::default_from("eksctl's default volume")),
        };
        let is_own_ami = item.text("ami").is_some_and(|ami| !ami.starts_with("auto"));
        let has_image = is_own_ami || family.starts_with("ubuntu");
        let switch = |key: &str| Ok::<_, Error>(item.parse::<Flag>(key)?.0.then(|| item.origin.key(key)));
        let (efa, enclave) = (switch("efaEnabled")?, switch("enclaveEnabled")?);
        Ok(Self { labels, taints, hidden: stated.unknown, has_image, data, unpassed, disk_gib, efa, enclave })
    }

    pub fn has_variables(&self) -> bool {
        !self.hidden.is_empty() || self.data.machine.computed_labels.iter().any(|key| *key != super::CLUSTER_NAME)
    }

    /// The launch template that eksctl makes. A managed group's labels and taints are not in it.
    pub fn launch(self, is_managed: bool) -> Launch {
        let mut data = self.data;
        self.hidden.into_iter().for_each(|fact| data.doubt(fact));
        if !is_managed && !self.unpassed.contains(&Unknown::Labels) {
            data.machine.refused_labels.extend(self.labels.iter().filter(|label| kubelet_refuses(&label.key)).cloned());
            data.machine.labels.splice(0..0, self.labels);
            data.machine.computed_labels.extend(["node-lifecycle", "alpha.eksctl.io/instance-id"].map(Sym::new));
        }
        if !is_managed && !self.unpassed.contains(&Unknown::Taints) {
            data.machine.taints.extend(self.taints);
        }
        if data.machine.bootstrap == Some(Bootstrap::Windows) {
            data.machine.unclear.push(Resource::Pods);
        }
        let device = if data.machine.bootstrap == Some(Bootstrap::Bottlerocket) { "/dev/xvdb" } else { "/dev/xvda" };
        let volumes = vec![(device.into(), self.disk_gib)];
        let efa = self.efa.map(|origin| Sourced::new(Efa::Most, &origin));
        Launch { user_data: data, volumes, has_image: self.has_image, efa, enclave: self.enclave, ..Launch::default() }
    }
}

fn read_bottlerocket(item: &Fields<'_>, data: &mut UserData) -> Result<()> {
    let Some(written) = object(item, "bottlerocket")?.get("settings") else { return Ok(()) };
    let Some(mut settings) = written.try_parse::<toml::Value>() else {
        let error = Error::at(&written.origin, "these settings cannot be written as TOML");
        return Err(error.help("give every key a value"));
    };
    if let Some(kubernetes) = settings.get_mut("kubernetes").and_then(toml::Value::as_table_mut) {
        // eksctl writes the group's labels and taints over these, and every group has labels.
        kubernetes.remove("node-labels");
        if !taints(item)?.is_empty() {
            kubernetes.remove("node-taints");
        }
    }
    bottlerocket::apply(&settings, &written.origin, data);
    Ok(())
}

/// A NodeConfig is merged with eksctl's own, but a script takes the place of eksctl's.
fn read_override(item: &Fields<'_>) -> Result<(UserData, Vec<Unknown>)> {
    let Some(command) = item.get("overrideBootstrapCommand") else { return Ok(Default::default()) };
    let text: String = command.parse()?;
    let data = UserData::read(&text, &command.origin);
    if data.machine.bootstrap == Some(Bootstrap::Nodeadm) {
        return Ok((data, Vec::new()));
    }
    let uses_helper = text.contains("bootstrap.helper.sh");
    let mut data =
        if uses_helper { UserData::read(&format!("{HELPER_VARIABLES}{text}"), &command.origin) } else { data };
    if data.machine.bootstrap != Some(Bootstrap::Script) {
        data.doubt(Unknown::Labels);
        data.doubt(Unknown::Taints);
    }
    let passes = |variable| uses_helper && (text.contains(variable) || text.contains("KUBELET_EXTRA_ARGS"));
    let lists = [(Unknown::Labels, "NODE_LABELS"), (Unknown::Taints, "NODE_TAINTS")];
    let unpassed = lists.iter().filter(|(fact, variable)| !passes(variable) && !data.unknown.contains(fact));
    let unpassed = unpassed.map(|(fact, _)| *fact).collect();
    Ok((data, unpassed))
}

/// A list, or a map from each key to `value:Effect`, `:Effect` or `Effect`.
fn taints(item: &Fields<'_>) -> Result<Vec<Sourced<Taint>>> {
    if let Some(list) = item.get("taints").filter(|taints| taints.is_list()) {
        return list.items()?.iter().map(document::taint).collect();
    }
    let read = |entry: Tag| {
        let (value, effect) = entry.value.as_str().split_once(':').unwrap_or(("", entry.value.as_str()));
        let effect =
            Effect::parse(effect).map_err(|cause| Error::at(&entry.origin, cause).help("write value:Effect"))?;
        Ok(Sourced::new(Taint::new(entry.key, value, effect), &entry.origin))
    };
    tag_map(item, "taints")?.into_iter().map(read).collect()
}
