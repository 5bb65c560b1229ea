//! Scripts that call `bootstrap.sh`, or its Windows twin.

use super::shell::{self, Command, UNKNOWN};
use super::{Flags, UserData, kubelet};
use crate::model::group::{Bootstrap, Unknown};
use crate::model::resources::Resource;
use crate::source::Origin;

/// `bootstrap.sh` takes its defaults from these.
const EXTRA_ARGS: &str = "KUBELET_EXTRA_ARGS";
const USE_MAX_PODS: &str = "USE_MAX_PODS";

/// Words that show a script joins a cluster in some other way.
const KUBERNETES_WORDS: &[&str] = &["kubelet", "kubeadm", "nodeadm", "nodeup", "/etc/eks", "k3s", "rke2"];

pub fn read(text: &str, origin: &Origin, data: &mut UserData, flags: &mut Flags) {
    if text.contains("Start-EKSBootstrap") {
        return read_windows(text, origin, data, flags);
    }
    // In cloud-config, each command is an item of a YAML list.
    let text = if text.starts_with("#cloud-config") { &cloud_commands(text) } else { text };
    let script = shell::parse(text, &[EXTRA_ARGS, USE_MAX_PODS]);
    let mut calls: Vec<Call<'_>> = Vec::new();
    for command in &script.commands {
        match Call::of(command) {
            Some(call) => calls.push(call),
            None if only_prints(command) => {}
            None => kubelet::doubt_mentioned(&command.words.join(" "), data),
        }
    }
    script.documents.iter().for_each(|document| kubelet::doubt_mentioned(document, data));

    let Some(call) = calls.first() else {
        if KUBERNETES_WORDS.iter().any(|word| text.contains(word)) {
            data.machine.bootstrap.get_or_insert(Bootstrap::Other);
        }
        return;
    };
    data.machine.bootstrap = Some(Bootstrap::Script);
    if call.has_unknown_flags || calls.iter().any(|other| other.kubelet_args != call.kubelet_args) {
        data.doubt(Unknown::Labels);
        data.doubt(Unknown::Taints);
    }
    if calls.iter().all(|other| other.kubelet_args == call.kubelet_args) {
        flags.push((call.kubelet_args.split_whitespace().map(str::to_owned).collect(), origin.clone()));
    }
    if call.use_max_pods == "false" {
        // The kubelet is then left with its own default, unless a flag sets another.
        kubelet::set_max_pods("110", &origin.within("--use-max-pods"), data);
    }
    if call.uses_local_disks {
        data.machine.unclear.push(Resource::EphemeralStorage);
    }
}

/// One call of `bootstrap.sh`. Of a repeated flag, it keeps the last.
struct Call<'a> {
    kubelet_args: &'a str,
    use_max_pods: &'a str,
    uses_local_disks: bool,
    has_unknown_flags: bool,
}

impl<'a> Call<'a> {
    fn of(command: &'a Command) -> Option<Self> {
        let is_launcher = |word: &&String| {
            word.starts_with('-')
                || ["bash", "sh", "exec", "time"].contains(&word.rsplit('/').next().unwrap_or_default())
        };
        let mut words = command.words.iter().skip_while(is_launcher);
        words.next().filter(|program| program.ends_with("/eks/bootstrap.sh"))?;
        let inherited = |name| command.environment.get(name).map_or("", String::as_str);
        let mut call = Self {
            kubelet_args: inherited(EXTRA_ARGS),
            use_max_pods: inherited(USE_MAX_PODS),
            uses_local_disks: false,
            has_unknown_flags: false,
        };
        let mut has_cluster_name = false;
        while let Some(word) = words.next().filter(|word| !word.contains('>')) {
            if !word.starts_with("--") {
                // The first such word is the cluster's name. Another may expand to any flag.
                call.has_unknown_flags |= has_cluster_name && word.contains(UNKNOWN);
                has_cluster_name = true;
                continue;
            }
            let value = if word.contains('=') { "" } else { words.next().map_or("", String::as_str) };
            match word.as_str() {
                "--kubelet-extra-args" => call.kubelet_args = value,
                "--use-max-pods" => call.use_max_pods = value,
                "--local-disks" => call.uses_local_disks = value.starts_with("raid"),
                // The script does not take `--flag=value`, but an image of the user's own may.
                _ => call.has_unknown_flags |= word.starts_with("--kubelet-extra-args="),
            }
        }
        Some(call)
    }
}

fn only_prints(command: &Command) -> bool {
    command.words.first().is_some_and(|program| program == "echo")
        && !command.words.iter().any(|word| word.contains('>'))
}

fn cloud_commands(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim_start().strip_prefix("- ").unwrap_or(line), "\n"]).collect()
}

fn read_windows(text: &str, origin: &Origin, data: &mut UserData, flags: &mut Flags) {
    data.machine.bootstrap = Some(Bootstrap::Windows);
    // Windows reserves amounts that we do not model.
    data.machine.unclear.extend([Resource::Cpu, Resource::Memory, Resource::EphemeralStorage]);
    let Some((_, rest)) = text.rsplit_once("-KubeletExtraArgs") else { return };
    let args = shlex::Shlex::new(rest).next().unwrap_or_else(|| UNKNOWN.to_string());
    flags.push((args.split_whitespace().map(str::to_owned).collect(), origin.clone()));
}
