//! The autoscaler's `/snapshotz` dump: the templates that it really used.

use super::fact::Instant;
use super::wording;
use crate::input::kubernetes::{self, Collector};
use crate::model::node::Node;
use crate::model::resources::Resources;
use crate::model::time::Time;
use crate::source::lenient::Pairs;
use crate::source::{Doc, Error, Fields, Origin, Result, Sym};

pub struct Snapshot {
    pub at: Time,
    pub templates: Vec<Template>,
}

pub struct Template {
    pub group: Sym,
    pub node: Node,
    /// What its DaemonSet and static pods ask for.
    pub requested: Resources,
    pub origin: Origin,
}

pub fn is_one(fields: &Fields<'_>) -> bool {
    fields.has("TemplateNodes") && fields.has("StartTimestamp")
}

pub fn read(fields: &Fields<'_>) -> Result<Snapshot> {
    let at = fields.text("StartTimestamp").and_then(|time| Instant::parse(&time));
    let at = at.ok_or_else(|| Error::at(&fields.origin, "this snapshot has no StartTimestamp"))?.second();
    let mut templates = Vec::new();
    let Some(all) = fields.get("TemplateNodes") else { return Ok(Snapshot { at, templates }) };
    let by_name = all.fields()?;
    for (name, _) in all.parse::<Pairs<serde::de::IgnoredAny>>()?.iter() {
        let Some(entry) = by_name.get(name).as_ref().map(Doc::fields).transpose()? else { continue };
        let pods = entry.get("Pods").as_ref().map(Doc::items).transpose()?.unwrap_or_default();
        let mut collector = Collector::default();
        for (doc, kind) in
            entry.get("Node").map(|node| (node, "Node")).into_iter().chain(pods.into_iter().map(|pod| (pod, "Pod")))
        {
            kubernetes::read(&doc.fields()?, Some(kind.into()), None)?
                .into_iter()
                .for_each(|object| collector.add(object));
        }
        let mut objects = collector.finish(&mut Vec::new())?.objects;
        let mut requested = Resources::default();
        objects.pods.iter().for_each(|pod| requested.add(&pod.class.requests, 1));
        let group = wording::group(name);
        templates.extend(objects.nodes.pop().map(|node| Template { group, node, requested, origin: entry.origin }));
    }
    Ok(Snapshot { at, templates })
}
