//! Relates objects to one another once all have been read.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::admission::Admission;
use super::autoscaler::Found;
use super::kueue::QUEUE_LABEL;
use super::meta::Meta;
use super::template::Template;
use super::{Body, Object, quoting, roles, workload};
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::group::{NodeGroup, Sourced};
use crate::model::objects::{Objects, Referent};
use crate::model::pod::{Owner, Pod, PodClass};
use crate::model::role::Certainty;
use crate::model::workload::{Id, Kind, MAX_PODS, Workload};
use crate::provider;
use crate::settings::layer::Layer;
use crate::settings::priorities::Priorities;
use crate::source::{Error, Notice, Origin, Result, Sym};

/// What the Kubernetes objects in the input amount to.
#[derive(Clone, Default)]
pub struct Kubernetes {
    pub objects: Objects,
    /// From the autoscaler's own Deployment or pod.
    pub autoscaler: Option<Layer>,
    pub priorities: Option<Priorities>,
    /// The workloads that a file in another folder defines differently, each with that file's name.
    pub redefined: Vec<(Gap, Sym)>,
    namespace: Sym,
    admission: Admission,
    /// By node, from CSINodes. Each of a replay's many collectors shares them.
    volume_limits: Arc<FxHashMap<Sym, Vec<(Sym, u32)>>>,
}

#[derive(Clone, Default)]
pub struct Collector {
    found: Kubernetes,
    /// Each distinct pod, with its position and the first pod that had it.
    templates: FxHashMap<Template, (usize, Origin)>,
    /// The template of each of `found.objects.pods`.
    pod_templates: Vec<usize>,
    last_template: usize,
    no_class_yet: Arc<PodClass>,
    workloads: Vec<(Meta, Origin, workload::Written)>,
    positions: FxHashMap<(Key, Id), Position>,
    /// From Deployments first, then from pods.
    autoscalers: Vec<Found>,
    /// The files that hold objects of each kind; None for an object that shows it was read from a cluster.
    holders: FxHashSet<(Referent, Option<Sym>)>,
    has_new_extensions: bool,
    warnings: Vec<Notice>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Referent(Referent),
    Node,
    Budget,
}

#[derive(Clone)]
struct Position {
    at: u32,
    is_stored: bool,
}

impl Collector {
    /// `namespace` is for objects that name none.
    pub fn new(namespace: Sym) -> Self {
        Self { found: Kubernetes { namespace, ..Kubernetes::default() }, ..Self::default() }
    }

    /// For objects that are applied to the cluster that `earlier` describes.
    pub fn following(earlier: &Kubernetes) -> Self {
        let mut collector = Self::new(earlier.namespace);
        collector.found.admission = earlier.admission.clone();
        collector.found.volume_limits = earlier.volume_limits.clone();
        collector
    }

    /// Makes room for this many more objects, most of them pods, so that the lists need not be copied as they grow.
    pub fn reserve(&mut self, objects: usize) {
        self.found.objects.pods.reserve(objects);
        self.pod_templates.reserve(objects);
        self.positions.reserve(objects);
    }

    pub fn add(&mut self, Object { mut meta, origin, body }: Object) {
        if meta.is_helm_test() {
            return;
        }
        meta.namespace = meta
            .namespace
            .non_empty()
            .or_else(|| origin.file()?.namespace)
            .or(self.found.namespace.non_empty())
            .unwrap_or_else(|| "default".into());
        let id = Id { namespace: meta.namespace, name: meta.name() };
        let mut newest = meta.created();
        match body {
            Body::Pod(pod) => {
                newest = newest.max(pod.newest);
                if !pod.status.phase.is_terminal() {
                    self.autoscalers.extend(pod.autoscaler);
                }
                if let Some(mut template) = pod.template {
                    template.namespace = id.namespace;
                    template.bare_name = template.owner.is_none().then_some(id.name);
                    let next = self.templates.len();
                    self.last_template = self.templates.entry(template).or_insert_with(|| (next, origin.clone())).0;
                }
                let at = self.position(
                    Key::Referent(Referent::Workload(Kind::Pod)),
                    id,
                    &meta,
                    &origin,
                    self.pod_templates.len(),
                );
                let class = self.no_class_yet.clone();
                put(&mut self.pod_templates, at, self.last_template);
                let pod = Pod { name: id.name, class, node: pod.node, target: pod.target, status: pod.status, origin };
                put(&mut self.found.objects.pods, at, pod);
            }
            Body::Workload(mut written) => {
                if written.kind != Kind::ReplicaSet {
                    self.autoscalers.splice(0..0, written.autoscaler.take());
                }
                let at = self.position(
                    Key::Referent(Referent::Workload(written.kind)),
                    id,
                    &meta,
                    &origin,
                    self.workloads.len(),
                );
                if let Some((earlier_meta, earlier, replaced)) = at.and_then(|at| self.workloads.get(at))
                    && !earlier_meta.is_stored()
                    && replaced.template != written.template
                    && let Some((first, later)) = file_name(earlier).zip(file_name(&origin))
                    && Path::new(&*first).parent() != Path::new(&*later).parent()
                {
                    let subject = Subject::Object { kind: written.kind.name().into(), name: id.to_string().into() };
                    self.found.redefined.push((Gap::at(&earlier.key("kind"), Cause::Redefined, subject), later));
                }
                put(&mut self.workloads, at, (meta, origin, *written));
            }
            Body::Node(node, seen) => {
                newest = newest.max(seen);
                let at = self.position(Key::Node, id, &meta, &origin, self.found.objects.nodes.len());
                put(&mut self.found.objects.nodes, at, *node);
            }
            Body::Budget(mut budget) => {
                budget.id = id;
                let at = self.position(Key::Budget, id, &meta, &origin, self.found.objects.budgets.len());
                put(&mut self.found.objects.budgets, at, *budget);
            }
            Body::Claim(mut claim) => {
                claim.id = id;
                self.note_holder(Referent::Claim, &meta, &origin);
                self.found.objects.claims.push(*claim);
            }
            Body::Volume(volume) => {
                self.note_holder(Referent::Volume, &meta, &origin);
                self.found.objects.volumes.push(*volume);
            }
            Body::StorageClass(class) => {
                self.note_holder(Referent::StorageClass, &meta, &origin);
                self.found.objects.storage_classes.push(class);
            }
            Body::CsiNode(limits) => drop(Arc::make_mut(&mut self.found.volume_limits).insert(id.name, limits)),
            Body::Namespace => self.found.objects.namespaces.push((id.name, meta.labels)),
            Body::PriorityClass(class) => drop(self.found.admission.priority_classes.insert(id.name, class)),
            Body::RuntimeClass(class) => drop(self.found.admission.runtime_classes.insert(id.name, *class)),
            Body::LimitRange(range) => {
                self.found.admission.default_requests.entry(id.namespace).or_default().fill_from(&range.0)
            }
            Body::Extension(extension) => {
                Arc::make_mut(&mut self.found.admission.extensions).add(id, meta.labels, *extension);
                self.has_new_extensions = true;
            }
            Body::Priorities(text) => {
                self.found.priorities =
                    Some(Priorities::parse(text.as_deref(), origin.keys("data.priorities"), &mut self.warnings));
            }
        }
        self.found.objects.newest = self.found.objects.newest.max(newest);
    }

    fn note_holder(&mut self, kind: Referent, meta: &Meta, origin: &Origin) {
        self.holders.insert((kind, if meta.is_stored() { None } else { file_name(origin) }));
    }

    /// Where an object goes in its list, if anywhere. A manifest replaces its dumped self, as applying it would.
    fn position(&mut self, key: Key, id: Id, meta: &Meta, origin: &Origin, next: usize) -> Option<usize> {
        let is_pod = key == Key::Referent(Referent::Workload(Kind::Pod));
        if let (Key::Referent(kind), false) = (key, is_pod) {
            self.note_holder(kind, meta, origin);
        }
        let is_stored = meta.is_stored();
        let earlier = match self.positions.entry((key, id)) {
            Entry::Vacant(entry) => return Some(entry.insert(Position { at: next as u32, is_stored }).at as usize),
            Entry::Occupied(entry) => entry.into_mut(),
        };
        if !earlier.is_stored && !is_stored {
            let name = if key == Key::Node { id.name.to_string() } else { id.to_string() };
            self.warnings.push(Notice::at(origin, format!("{name} is defined more than once; this later one is used")));
        }
        // A running pod cannot be changed, so there the dump stands.
        let replaces = earlier.is_stored == is_stored || is_stored == is_pod;
        replaces.then(|| {
            earlier.is_stored = is_stored;
            earlier.at as usize
        })
    }

    /// The pods are for the clouds of these groups, besides any that Node objects show.
    pub fn expect_clouds_of(&mut self, groups: &[NodeGroup]) {
        let Kubernetes { objects, admission, .. } = &mut self.found;
        admission.clouds.extend(groups.iter().map(|group| provider::cloud_of_nodes(group, &objects.nodes)));
    }

    pub fn finish(mut self, warnings: &mut Vec<Notice>) -> Result<Kubernetes> {
        let Kubernetes { objects, admission, volume_limits, .. } = &mut self.found;
        admission.clouds.extend(objects.nodes.iter().filter_map(provider::recognise));
        if self.has_new_extensions {
            Arc::make_mut(&mut admission.extensions).devices.settle();
        }
        for node in &mut objects.nodes {
            admission.extensions.devices.give_to(node);
            node.cloud = provider::recognise(node).or(admission.only_cloud()).unwrap_or_default();
        }
        let mut templates: Vec<_> = self.templates.into_iter().collect();
        templates.sort_unstable_by_key(|(_, (position, _))| *position);
        let (mut names, mut active) = (vec![None; templates.len()], vec![0; templates.len()]);
        for (pod, template) in objects.pods.iter().zip(&self.pod_templates) {
            names[*template] = Some(pod.name);
            active[*template] += u32::from(!pod.status.phase.is_terminal() && pod.status.deleted.is_none());
        }
        let admit = |(template, (at, origin)): (Template, (usize, Origin))| {
            let class = admission.admit(&template, &origin, names[at]);
            match queue_of(&class) {
                Some(queue) if !class.from_dump => {
                    admission.extensions.queues.admit(class, queue.value, &queue.origin).0
                }
                _ => class,
            }
        };
        let mut classes: Vec<PodClass> = templates.into_iter().map(admit).collect();
        let mut wanted = 0;
        for (meta, origin, written) in self.workloads {
            wanted += written.replicas;
            if wanted > MAX_PODS {
                return Err(Error::at(
                    &origin,
                    format!("the workloads ask for more than our limit of {MAX_PODS} pods"),
                ));
            }
            objects.workloads.push(workload(admission, meta, origin, written));
        }
        if objects.workloads.iter().any(|workload| workload.role.is_some()) {
            roles::link(&mut objects.workloads, &mut classes, &active);
        }
        let classes: Vec<Arc<PodClass>> = classes.into_iter().map(Arc::new).collect();
        for (pod, template) in objects.pods.iter_mut().zip(self.pod_templates) {
            pod.class = classes[template].clone();
        }
        // What makes pods from any other may quote the values itself.
        let is_sure =
            |workload: &&Workload| workload.role.as_ref().is_none_or(|role| role.certainty == Certainty::Known);
        classes
            .iter()
            .chain(objects.workloads.iter().filter(is_sure).map(|workload| &workload.template))
            .try_for_each(|class| quoting::check(class))?;
        for node in &mut objects.nodes {
            node.volume_limits = volume_limits.get(&node.name).cloned().unwrap_or_default();
        }
        let dumps: FxHashSet<_> =
            classes.iter().filter(|class| class.from_dump).map(|class| file_name(&class.origin)).collect();
        objects.dumped = self
            .holders
            .iter()
            .filter(|(_, file)| file.is_none() || dumps.contains(file))
            .map(|(kind, _)| *kind)
            .collect();

        let mut autoscalers = self.autoscalers.into_iter();
        if let Some(first) = autoscalers.next() {
            if let Some(other) = autoscalers.find(|other| !other.same_as(&first)) {
                let message =
                    format!("this autoscaler is set up differently from the one in use, at {}", first.origin().brief());
                self.warnings.push(Notice::at(other.origin(), message));
            }
            self.found.autoscaler = Some(first.into_layer(&mut self.warnings));
        }
        let mut said = FxHashSet::default();
        warnings.extend(self.warnings.into_iter().filter(|warning| said.insert(warning.message.clone())));
        Ok(self.found)
    }
}

fn file_name(origin: &Origin) -> Option<Sym> {
    origin.file().map(|file| Sym::new(&file.name))
}

fn queue_of(pod: &PodClass) -> Option<Sourced<Sym>> {
    let name = pod.labels.text(QUEUE_LABEL)?;
    Some(Sourced::new(name.into(), &pod.origin.keys("metadata.labels").key(QUEUE_LABEL)))
}

fn put<T>(list: &mut Vec<T>, at: Option<usize>, item: T) {
    match at {
        Some(at) if at == list.len() => list.push(item),
        Some(at) => list[at] = item,
        None => {}
    }
}

fn workload(admission: &Admission, meta: Meta, origin: Origin, written: workload::Written) -> Workload {
    let id = Id { namespace: meta.namespace, name: meta.name() };
    let workload::Written {
        kind,
        replicas,
        is_suspended,
        mut template,
        template_origin,
        mut claim_templates,
        ordered,
        role,
        queue,
        ..
    } = written;
    let direct_owner = match kind {
        Kind::Deployment => Kind::ReplicaSet,
        Kind::Custom(name) if name == "Rollout" => Kind::ReplicaSet,
        Kind::CronJob => Kind::Job,
        other => other,
    };
    template.namespace = id.namespace;
    let owner = Owner { kind: direct_owner, name: id.name, built_in: true };
    template.owner = Some(role.as_ref().map_or(owner, |role| role.pod_owner(id.name)));
    let mut class = admission.admit(&template, &template_origin, None);
    class.gaps.extend(role.iter().flat_map(|role| &role.gaps).cloned());
    let named =
        || Some(Sourced::new(meta.labels.text(QUEUE_LABEL)?.into(), &origin.keys("metadata.labels").key(QUEUE_LABEL)));
    // Kueue writes its additions into a Job as it starts it.
    let has_started = kind == Kind::Job && meta.is_stored() && !is_suspended;
    let (class, variants) = match queue.or_else(named).or_else(|| queue_of(&class)) {
        Some(queue) if !has_started => admission.extensions.queues.admit(class, queue.value, &queue.origin),
        _ => (class, Vec::new()),
    };
    claim_templates.iter_mut().for_each(|claim| claim.id.namespace = id.namespace);
    Workload {
        kind,
        id,
        origin,
        owner: meta.controller(),
        replicas,
        is_suspended,
        template: Arc::new(class),
        variants: variants.into_iter().map(Arc::new).collect(),
        unadmitted: (kind == Kind::DaemonSet).then(|| Arc::new(template.unadmitted(&template_origin))),
        claim_templates,
        ordered,
        // An operator may well pass its resource's annotations on to the pods.
        annotations: if role.is_some() { Default::default() } else { meta.annotations },
        role: role.map(|parts| parts.role),
    }
}
