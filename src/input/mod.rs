//! Documents → model and settings. Each document is recognised by its content.

mod batches;
pub mod clusters;
pub mod descheduler;
pub mod groups;
pub mod kubernetes;
mod mutations;
mod operators;
mod pages;
mod parts;
mod pasted;
pub mod recordings;
pub mod release;
mod reread;
pub mod scenario;
pub mod surroundings;
mod table;
mod unseen;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::groups::Groups;
use self::kubernetes::{Collector, Kubernetes};
use self::recordings::{Recordings, Sorter};
pub use self::reread::Edited;
use self::table::{Flow, recognise};
use self::unseen::Unseen;
use crate::model::gap::{Cause, Gap};
use crate::model::time::Time;
use crate::model::words::some_of;
use crate::provider;
use crate::settings::kinds::KnownKind;
use crate::settings::layer::Layer;
use crate::settings::priorities::Priorities;
use crate::settings::scenario::Scenario;
use crate::settings::variables::Variables;
use crate::source::{Doc, Error, File, Notice, Oddities, Origin, Result, Sym, read_chunks};

/// Lists of lists are rare even two deep.
const MAX_LIST_DEPTH: usize = 8;

/// Everything that was read.
#[derive(Clone, Default)]
pub struct Input {
    pub groups: Groups,
    pub kubernetes: Kubernetes,
    /// Set by whoever read the files, because a Scenario decides which files those are.
    pub scenario: Option<Scenario>,
    /// The defaults of the autoscaler that the groups' cloud runs.
    pub service_flags: Option<Layer>,
    pub surroundings: Vec<surroundings::Surrounding>,
    pub descheduler: Vec<descheduler::Found>,
    /// How many documents of each kind had no bearing on us.
    pub passed_over: BTreeMap<Sym, usize>,
    pub warnings: Vec<Notice>,
    /// What was neither read nor plainly irrelevant.
    pub gaps: Vec<Gap>,
    /// The config file's, under which it was read.
    pub kinds: Vec<Arc<KnownKind>>,
    /// The files that it was read from, and the errors of those in folders that could not be.
    pub files: Vec<Arc<File>>,
    pub broken: Vec<Error>,
    /// Those of `warnings` that come of relating Kubernetes objects to one another.
    object_warnings: Vec<Notice>,
    /// The files that were named outright and have no kind, as a chart's values have none.
    named_values: FxHashSet<String>,
    /// The files that tell of node groups, in the order in which they were read.
    pub group_files: Vec<Arc<File>>,
}

impl Input {
    /// What the input says of the autoscaler's version and flags, strongest first.
    pub fn autoscaler_layers(&self) -> impl Iterator<Item = &Layer> {
        let own =
            self.groups.autoscalers.iter().take(1).map(|release| &release.layer).chain(&self.kubernetes.autoscaler);
        // A cluster that runs an autoscaler of its own does not use its cloud's.
        let service = if own.clone().next().is_none() { self.service_flags.as_ref() } else { None };
        own.chain(service)
    }

    /// What there is to say of the release that is used, and of those that are not.
    pub fn release_notices(&self) -> (Vec<Notice>, Option<Gap>) {
        let Some((used, others)) = self.groups.autoscalers.split_first() else { return (Vec::new(), None) };
        let mut warnings = used.warnings.clone();
        // A values file with variables in it is the template of the release that Terraform makes.
        let is_its_template = |other: &&groups::Release| !used.is_loose && other.is_loose && other.gap.is_some();
        let place = |release: &groups::Release| release.layer.origin.brief();
        // Several roots may call the one module that installs it.
        let is_copy = |other: &&groups::Release| place(other) == place(used) && other.layer.args == used.layer.args;
        let others: Vec<_> = others.iter().filter(|other| !is_its_template(other) && !is_copy(other)).collect();
        if !others.is_empty() {
            let places = some_of(others.into_iter().map(place), 3);
            let message = format!("this autoscaler is used, and the input has more: {places}");
            warnings.push(Notice::at(&used.layer.origin, message));
        }
        (warnings, used.gap.clone())
    }

    /// Only what tells which groups the autoscaler finds.
    pub fn without_objects(&self) -> Self {
        let mut kubernetes = Kubernetes::default();
        kubernetes.autoscaler.clone_from(&self.kubernetes.autoscaler);
        Self { groups: self.groups.clone(), scenario: self.scenario.clone(), kubernetes, ..Self::default() }
    }

    pub fn providers(&self) -> impl Iterator<Item = &surroundings::Providers> {
        self.surroundings.iter().filter_map(|it| match it {
            surroundings::Surrounding::Providers(providers) => Some(providers),
            _ => None,
        })
    }

    /// The first thing that was not read and that may supply nodes.
    pub fn unread_groups(&self) -> Option<Sym> {
        if let Some(gap) = self.gaps.iter().find(|gap| gap.cause.may_hide_groups()) {
            return Some(gap.subject.to_string().into());
        }
        let has_karpenter =
            self.groups.has_karpenter || self.groups.releases.iter().any(|release| release.chart.contains("karpenter"));
        let lacks_pools = has_karpenter && self.providers().all(|found| found.pools.is_empty());
        lacks_pools.then(|| "Karpenter's configuration".into())
    }

    pub fn priorities(&self) -> Option<&Priorities> {
        let released = self.groups.autoscalers.first().and_then(|release| release.priorities.as_ref());
        released.or(self.kubernetes.priorities.as_ref())
    }
}

enum Document {
    Kubernetes(kubernetes::Object),
    Group(Box<groups::Part>),
    Surrounding(Box<surroundings::Surrounding>),
    Warning(Box<Notice>),
    Descheduler(Box<descheduler::Found>),
    Recording(Origin),
    Paste(Box<pasted::Paste>),
    Gap(Box<Gap>),
    Unseen(Box<Unseen>),
    /// A custom resource of a known kind.
    Resource(Box<operators::Resource>),
    Chart(Box<operators::charts::Chart>),
    /// An object of a kind that no reader takes.
    Other(Sym),
    /// It does not even have a kind.
    Unrecognised(Origin),
}

impl Document {
    fn group(part: groups::Part) -> Self {
        Self::Group(Box::new(part))
    }

    fn gap(gap: Gap) -> Self {
        Self::Gap(Box::new(gap))
    }

    fn is_read(&self) -> bool {
        matches!(self, Self::Kubernetes(object) if !object.is_service_account())
            || matches!(self, Self::Resource(_) | Self::Group(_) | Self::Surrounding(_) | Self::Descheduler(_))
    }
}

/// Gathers documents from any number of files.
#[derive(Default)]
pub struct Reader {
    kubernetes: Collector,
    groups: Vec<groups::Part>,
    namespace: Sym,
    /// Only for a command that reads recordings.
    sorter: Option<Sorter>,
    unseen: Vec<Unseen>,
    resources: Vec<operators::Resource>,
    charts: Vec<operators::charts::Chart>,
    /// The files that the user named one by one, and so expects to be understood.
    named: FxHashSet<String>,
    /// The first document in each named file that was not recognised.
    unrecognised: Vec<Origin>,
    /// What needs no further work.
    rest: Input,
}

impl Reader {
    /// `namespace` is for manifests that name none.
    pub fn new(namespace: Sym) -> Self {
        Self { kubernetes: Collector::new(namespace), namespace, ..Self::default() }
    }

    /// For objects that are applied to the cluster that `earlier` describes.
    pub fn following(earlier: &Input) -> Self {
        Self { kubernetes: Collector::following(&earlier.kubernetes), ..Self::default() }.with_kinds(&earlier.kinds)
    }

    /// Knows these custom resources, besides those of our own table.
    pub fn with_kinds(mut self, kinds: &[Arc<KnownKind>]) -> Self {
        self.rest.kinds = kinds.to_vec();
        self
    }

    /// Reads recordings too, which are otherwise gaps.
    pub fn with_recordings(namespace: Sym) -> Self {
        Self { sorter: Some(Sorter::default()), ..Self::new(namespace) }
    }

    /// For Terraform's source.
    pub fn with_variables(mut self, variables: Variables) -> Self {
        self.groups.push(groups::Part::TerraformVariables(variables));
        self
    }

    /// In a folder, a file in no known format is someone else's. One that is named outright is a gap.
    pub fn expect(&mut self, file: &File) {
        self.named.insert(file.name.clone());
    }

    /// Reads a document that is written inside another.
    pub fn read_doc(&mut self, doc: &Doc<'_>) -> Result<()> {
        recognise(doc, None, self.namespace, &self.rest.kinds, 0)?.into_iter().for_each(|document| self.add(document));
        Ok(())
    }

    pub fn read(&mut self, files: &[Arc<File>]) -> Result<()> {
        let mut structured = Vec::new();
        for file in files {
            let (documents, flow) = table::recognise_file(file, self.sorter.as_mut())?;
            if documents.iter().any(|document| matches!(document, Document::Group(_))) {
                self.rest.group_files.push(file.clone());
            }
            documents.into_iter().for_each(|document| self.add(document));
            if flow == Flow::Next {
                structured.push(file);
            }
        }
        self.read_structured(&structured)
    }

    fn add(&mut self, document: Document) {
        match document {
            Document::Kubernetes(object) => self.kubernetes.add(object),
            Document::Group(part) => self.groups.push(*part),
            Document::Surrounding(found) => self.rest.surroundings.push(*found),
            Document::Descheduler(found) => self.rest.descheduler.push(*found),
            Document::Warning(notice) => self.rest.warnings.push(*notice),
            Document::Gap(gap) => self.rest.gaps.push(*gap),
            Document::Unseen(unseen) => self.unseen.push(*unseen),
            Document::Paste(paste) => self.read_paste(&paste),
            Document::Resource(resource) => self.resources.push(*resource),
            Document::Chart(chart) => self.charts.push(*chart),
            // The sorter has taken these.
            Document::Recording(_) if self.sorter.is_some() => {}
            Document::Other(kind) if kind == "Event" && self.sorter.is_some() => {}
            Document::Recording(origin) => self.rest.gaps.push(Gap::in_file(&origin, Cause::Recording)),
            Document::Other(kind) => *self.rest.passed_over.entry(kind).or_default() += 1,
            Document::Unrecognised(origin) => {
                self.add(Document::Other("unrecognised".into()));
                if origin.file().is_some_and(|file| self.named.remove(&file.name)) {
                    self.unrecognised.push(origin);
                }
            }
        }
    }

    fn add_oddities(&mut self, Oddities { warnings, lost_objects }: Oddities) {
        self.rest.warnings.extend(warnings);
        self.rest.gaps.extend(lost_objects.iter().map(|origin| Gap::in_file(origin, Cause::RunTogether)));
    }

    /// Such a file may also hold stray text, as `helm template` prints before its manifests.
    fn understands_some_of(&self, file: &Arc<File>) -> bool {
        let (namespace, kinds) = (self.namespace, &self.rest.kinds);
        let is_known = |doc: &Doc<'_>, list_kind| {
            let documents = recognise(doc, list_kind, namespace, kinds, 0)?;
            Ok(documents.iter().any(|document| {
                !matches!(document, Document::Unrecognised(_) | Document::Unseen(_) | Document::Chart(_))
            }))
        };
        read_chunks(file, |chunk| chunk.read(|doc| is_known(doc, chunk.list_kind)))
            .is_ok_and(|each| each.contains(&true))
    }

    /// `near` is a time that the user gave, for a log that does not tell its year.
    pub fn finish_with_recordings(mut self, near: Option<Time>) -> Result<(Input, Recordings)> {
        let sorter = self.sorter.take().unwrap_or_default();
        let mut input = self.finish()?;
        let mut recordings = sorter.finish(&input.kubernetes, near)?;
        input.warnings.splice(0..0, recordings.warnings.iter().cloned());
        input.gaps.append(&mut recordings.gaps);
        Ok((input, recordings))
    }

    pub fn finish(mut self) -> Result<Input> {
        self.rest.named_values = self.unrecognised.iter().filter_map(|it| Some(it.file()?.name.clone())).collect();
        for origin in std::mem::take(&mut self.unrecognised) {
            if !origin.file().is_some_and(|file| self.understands_some_of(file)) {
                let is_values = origin.file().is_some_and(|file| release::looks_like_values(&file.name));
                let cause = if is_values { Cause::ChartValues } else { Cause::NotUnderstood };
                self.rest.gaps.push(Gap::in_file(&origin, cause));
            }
        }
        let mut warnings = std::mem::take(&mut self.rest.warnings);
        let groups = groups::assemble(std::mem::take(&mut self.groups), &mut warnings)?;
        self.finish_with(groups, warnings)
    }

    fn finish_with(mut self, mut groups: Groups, mut warnings: Vec<Notice>) -> Result<Input> {
        self.kubernetes.expect_clouds_of(&groups.groups);
        for workload in operators::workloads(&self.resources, &mut self.rest.gaps)? {
            self.kubernetes.add(workload);
        }
        let mut kubernetes = self.kubernetes.finish(&mut self.rest.object_warnings)?;
        warnings.extend_from_slice(&self.rest.object_warnings);
        self.rest.group_files.extend(groups.further_files.iter().cloned());
        self.rest.gaps.extend(groups.gaps.iter().cloned());
        self.rest.surroundings.extend(groups.surroundings.iter().map(|(_, found)| found.clone()));
        self.unseen.extend_from_slice(&groups.workloads);
        self.rest.gaps.extend(unseen::gaps(self.unseen, &kubernetes.objects));
        // These come last, so that they are not taken for a chart's rendered manifests.
        let mut of_charts = Collector::following(&kubernetes);
        let is_named = |name: &str| self.rest.named_values.contains(name);
        for workload in operators::charts::workloads(&self.charts, is_named, &mut self.rest.gaps) {
            of_charts.add(workload);
        }
        for workload in operators::charts::of_terraform(&groups.releases, &kubernetes.objects, &mut self.rest.gaps) {
            of_charts.add(workload);
        }
        kubernetes.objects.workloads.extend(of_charts.finish(&mut warnings)?.objects.workloads);
        provider::expect_requests(
            groups.groups.iter_mut().chain(groups.before.iter_mut().flatten()),
            &kubernetes.objects,
        );
        let service_flags = provider::default_flags(&groups.groups);
        Ok(Input { groups, kubernetes, service_flags, warnings, ..self.rest })
    }
}
