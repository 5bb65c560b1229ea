use std::io::Write;

use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::*;
use crate::model::group::{Bootstrap, Threshold};
use crate::model::resources::{MIB, Resource};

fn read(text: &str) -> UserData {
    UserData::read(&STANDARD.encode(text), &Origin::default())
}

/// Labels, taints, the pod limit and what is unknown, on one line.
fn summary(data: &UserData) -> String {
    let machine = &data.machine;
    let mut words: Vec<String> = machine.labels.iter().map(|label| format!("{}={}", label.key, label.value)).collect();
    words.extend(machine.computed_labels.iter().map(|key| format!("{key}=?")));
    words.extend(machine.taints.iter().map(|taint| taint.value.to_string()));
    words.extend(machine.max_pods.iter().map(|limit| limit.value.to_string()));
    words.extend(data.unknown.iter().map(|fact| format!("{fact:?}?")));
    words.extend(machine.unclear.iter().map(|resource| format!("{resource}?")));
    words.join(" ")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_script_is_followed_as_far_as_it_can_be_known() {
    for (script, want) in [
        ("BOOT c --kubelet-extra-args '--node-labels=a=1,b= --node-labels c=3 --max-pods=20'", "a=1 b= c=3 20"),
        ("BOOT c --kubelet-extra-args --node-labels=a=1 \\\n --kubelet-extra-args --node-labels=b=2", "b=2"),
        (
            "BOOT c --kubelet-extra-args '--register-with-taints=a:NoExecute --register-with-taints=b=1:NoSchedule'",
            "b=1:NoSchedule",
        ),
        (
            "L=a=1\nL+=,b=2\nX=\"--node-labels=${L}\" # it's set\nBOOT $C --kubelet-extra-args \"$X\" >log 2>&1",
            "a=1 b=2",
        ),
        ("export KUBELET_EXTRA_ARGS=--node-labels=a=1\nBOOT c --use-max-pods false", "a=1 110"),
        ("# BOOT c --kubelet-extra-args --node-labels=a=1\ncat <<EOF >f\nit's\nEOF\nBOOT c", ""),
        ("BOOT c --kubelet-extra-args \"--node-labels=id=$(curl -s \"$U\"),a=1 --max-pods=`calc`\"", "a=1 id=? pods?"),
        ("L=a=1\nif spot; then L=a=2; fi\nBOOT c --kubelet-extra-args --node-labels=$L", "Labels?"),
        ("BOOT c --kubelet-extra-args \"$FROM_ELSEWHERE\"", "Labels? Taints?"),
        ("BOOT c $MORE", "Labels? Taints?"),
        ("if x; then BOOT c --kubelet-extra-args --node-labels=a=1; else BOOT c; fi", "Labels? Taints?"),
        ("sed -i 's/x/--register-with-taints=a:NoSchedule/' /etc/kubelet\nBOOT c", "Taints?"),
    ] {
        let data = read(&format!("#!/bin/bash\n{}", script.replace("BOOT", "/etc/eks/bootstrap.sh")));
        assert_eq!((summary(&data).as_str(), data.machine.bootstrap), (want, Some(Bootstrap::Script)), "{script}");
    }
}

#[test]
fn node_configs_add_up_inside_gzipped_mime() {
    let part = |kubelet: &str| {
        format!(
            "--B\r\nContent-Type: application/node.eks.aws\r\n\r\n---\napiVersion: node.eks.aws/v1alpha1\n\
             kind: NodeConfig\nspec:\n  kubelet: {kubelet}\n\r\n"
        )
    };
    let text = format!(
        "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=\"B\"\r\n\r\n{}{}--B--\r\n",
        part("{flags: ['--node-labels=a=1', '--max-pods=30']}"),
        part(
            "{flags: ['--node-labels=b=2'], config: {maxPods: 40, registerWithTaints: [{key: t, effect: NoSchedule}]}}"
        ),
    );
    let data = UserData::read(&STANDARD.encode(gzip(text.as_bytes())), &Origin::default());
    assert_eq!(summary(&data), "a=1 b=2 t:NoSchedule 30");
}

#[test]
fn bottlerocket_taints_are_a_string_or_a_list() {
    let data = read(
        "[settings.kubernetes]\nmax-pods = 9\nnode-labels = {\"x.io/a\" = \"1\"}\n\
         [settings.kubernetes.node-taints]\nb = \"1:NoSchedule\"\nc = [\":NoSchedule\", \":NoExecute\"]",
    );
    assert_eq!(summary(&data), "x.io/a=1 b=1:NoSchedule c:NoSchedule c:NoExecute 9");
}

#[test]
fn reservation_flags_replace_the_defaults_whole() {
    let flags = "--kube-reserved memory=300Mi --system-reserved=cpu=1 --eviction-hard=memory.available<5%";
    let machine = read(&format!("/etc/eks/bootstrap.sh c --kubelet-extra-args '{flags}'")).machine;
    assert_eq!([Resource::Cpu, Resource::Memory].map(|it| machine.kube_reserved.find(it)), [Some(0), Some(300 * MIB)]);
    assert_eq!(machine.system_reserved.get(Resource::Cpu), 1000);
    assert_eq!(machine.memory_threshold, Some(Threshold::Percent(5.0)));
}

#[test]
fn what_cannot_be_read_is_reported_without_being_quoted() {
    let bomb = STANDARD.encode(gzip(&vec![b' '; 2 << 20]));
    for (text, cause) in [
        (bomb.as_str(), "unpacks to more than 1 MiB"),
        ("[settings.kubernetes]\nhunter2 hunter2", "is not valid TOML"),
        ("apiVersion: node.eks.aws/v1alpha1\nspec: {kubelet: hunter2}", "holds a NodeConfig that is not valid"),
    ] {
        let data = UserData::read(text, &Origin::default());
        assert_eq!(data.problems[0].message, format!("the user data {cause}, so its labels and taints are unknown"));
        assert_eq!(summary(&data), "Labels? Taints?");
    }
}

#[test]
fn a_variable_that_keeps_doubling_becomes_unknown() {
    let script =
        format!("A=x\n{}/etc/eks/bootstrap.sh c --kubelet-extra-args --node-labels=a=$A", "A=$A$A\n".repeat(99));
    assert_eq!(summary(&read(&script)), "a=?");
}

proptest! {
    #[test]
    fn a_call_is_found_after_any_comment_or_here_document(noise in "[ -~é]{0,40}") {
        let call = "/etc/eks/bootstrap.sh c --kubelet-extra-args --node-labels=a=1";
        let data = read(&format!("#!/bin/sh\n#{noise}\ncat <<'END'\n.{noise}\nEND\n{call}\n{noise}"));
        prop_assert!(summary(&data).starts_with("a=1"));
    }
}
