//! The one ordered table that recognises every input. A new format is a file or a folder, and a row here.

use std::sync::Arc;

use super::recordings::Sorter;
use super::{
    Document, MAX_LIST_DEPTH, descheduler, groups, kubernetes, mutations, operators, pages, pasted, recordings,
    scenario, surroundings, unseen,
};
use crate::settings::kinds::KnownKind;
use crate::source::{Doc, Error, Fields, File, Origin, Result, Sym};

enum Row {
    /// Sees a file before it is parsed. What no such row takes is JSON or YAML.
    File(fn(&mut WholeFile<'_>, &mut Vec<Document>) -> Result<Flow>),
    /// Sees each object of a JSON or YAML file.
    Object(fn(&Object<'_, '_>, &mut Vec<Document>) -> Result<Flow>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// No later row sees it.
    Taken,
    /// One object can matter to several readers: an eksctl config holds both groups and Fargate profiles.
    Next,
}

struct WholeFile<'a> {
    file: &'a Arc<File>,
    /// Only for a command that reads recordings.
    sorter: Option<&'a mut Sorter>,
}

struct Object<'a, 'json> {
    doc: &'a Doc<'json>,
    fields: Fields<'json>,
    kind: Option<Sym>,
    list_kind: Option<Sym>,
    namespace: Sym,
    kinds: &'a [Arc<KnownKind>],
    depth: usize,
}

const READERS: &[Row] = &[
    Row::File(|it, found| Ok(take(found, groups::read_text(it.file)?.map(Document::group)))),
    Row::File(|it, found| Ok(take(found, pasted::read(it.file).map(|paste| Document::Paste(Box::new(paste)))))),
    Row::File(text_recording),
    Row::File(|it, found| Ok(share(found, pages::of_lists(it.file).map(Document::gap)))),
    Row::File(structured_recording),
    Row::Object(|it, found| Ok(share(found, pages::of_reply(&it.fields).map(Document::gap)))),
    Row::Object(list),
    // Whoever chose the files has read it already.
    Row::Object(|it, _| Ok(if scenario::is_one(&it.fields) { Flow::Taken } else { Flow::Next })),
    Row::Object(|it, found| {
        let read = operators::recognise(&it.fields, it.kind, it.kinds, it.namespace)?;
        Ok(take(found, read.map(|read| Document::Resource(Box::new(read)))))
    }),
    Row::Object(|it, found| Ok(share(found, mutations::read(&it.fields, it.kind).map(Document::gap)))),
    Row::Object(kubernetes_object),
    Row::Object(|it, found| Ok(share(found, groups::read(it.doc, &it.fields)?.map(Document::group)))),
    Row::Object(|it, found| {
        let read = surroundings::read(&it.fields, it.kind, it.namespace)?;
        Ok(share(found, read.map(|read| Document::Surrounding(Box::new(read)))))
    }),
    Row::Object(|it, found| {
        Ok(share(found, descheduler::read(&it.fields, it.kind)?.map(|read| Document::Descheduler(Box::new(read)))))
    }),
    // The rows below account for what none above has read.
    Row::Object(|_, found| Ok(if found.iter().any(Document::is_read) { Flow::Taken } else { Flow::Next })),
    Row::Object(|it, found| {
        let is_one = recordings::is_one(it.doc, &it.fields);
        Ok(take(found, is_one.then(|| Document::Recording(it.doc.origin.clone()))))
    }),
    Row::Object(|it, found| {
        let charts = operators::charts::recognise(it.doc, &it.fields, it.kind);
        found.extend(charts.into_iter().map(|chart| Document::Chart(Box::new(chart))));
        Ok(Flow::Next)
    }),
    Row::Object(|it, found| Ok(take(found, groups::unread::read(&it.fields, it.kind).map(Document::gap)))),
    Row::Object(embedded_pods),
    Row::Object(|it, found| {
        Ok(share(found, unseen::read(it.doc, &it.fields, it.kind).map(|read| Document::Unseen(Box::new(read)))))
    }),
    Row::Object(|it, found| {
        Ok(take(found, Some(it.kind.map_or_else(|| Document::Unrecognised(it.doc.origin.clone()), Document::Other))))
    }),
];

fn share(found: &mut Vec<Document>, document: Option<Document>) -> Flow {
    found.extend(document);
    Flow::Next
}

fn take(found: &mut Vec<Document>, document: Option<Document>) -> Flow {
    let flow = if document.is_some() { Flow::Taken } else { Flow::Next };
    found.extend(document);
    flow
}

/// `Flow::Next` means that the file is yet to be read as JSON or YAML.
pub(super) fn recognise_file(file: &Arc<File>, sorter: Option<&mut Sorter>) -> Result<(Vec<Document>, Flow)> {
    let (mut whole, mut found) = (WholeFile { file, sorter }, Vec::new());
    for row in READERS {
        if let Row::File(read) = row
            && read(&mut whole, &mut found)? == Flow::Taken
        {
            return Ok((found, Flow::Taken));
        }
    }
    Ok((found, Flow::Next))
}

/// `namespace` is for objects that name none, `kinds` are the config file's, and `depth` counts the lists around the document.
pub(super) fn recognise(
    doc: &Doc<'_>,
    list_kind: Option<Sym>,
    namespace: Sym,
    kinds: &[Arc<KnownKind>],
    depth: usize,
) -> Result<Vec<Document>> {
    if doc.is_list() {
        return items(doc, list_kind, namespace, kinds, depth);
    }
    if doc.is_null() {
        return Ok(Vec::new());
    }
    if !doc.is_object() {
        return Ok(vec![Document::Unrecognised(doc.origin.clone())]);
    }
    // The bulk of any dump, which is read without first being taken apart.
    if let Some(pod) = kubernetes::read_dumped(doc) {
        return Ok(vec![Document::Kubernetes(pod)]);
    }
    let fields = doc.fields()?;
    let object = Object { doc, kind: fields.text("kind"), fields, list_kind, namespace, kinds, depth };
    let mut found = Vec::new();
    for row in READERS {
        if let Row::Object(read) = row
            && read(&object, &mut found)? == Flow::Taken
        {
            break;
        }
    }
    Ok(found)
}

fn items(
    list: &Doc<'_>,
    kind: Option<Sym>,
    namespace: Sym,
    kinds: &[Arc<KnownKind>],
    depth: usize,
) -> Result<Vec<Document>> {
    if depth == MAX_LIST_DEPTH {
        return Err(Error::at(&list.origin, format!("lists are nested more than {MAX_LIST_DEPTH} deep")));
    }
    let mut found = Vec::new();
    for item in list.items()? {
        found.extend(recognise(&item, kind, namespace, kinds, depth + 1)?);
    }
    Ok(found)
}

fn text_recording(whole: &mut WholeFile<'_>, found: &mut Vec<Document>) -> Result<Flow> {
    let Some(form) = recordings::text_form(whole.file) else { return Ok(Flow::Next) };
    match &mut whole.sorter {
        Some(sorter) => sorter.take_text(whole.file, form)?,
        None => found.push(Document::Recording(Origin::text(whole.file, 0..0))),
    }
    Ok(Flow::Taken)
}

/// A watch shows itself only across a whole file. Without a sorter, a later row lists a recording as not judged.
fn structured_recording(whole: &mut WholeFile<'_>, _: &mut Vec<Document>) -> Result<Flow> {
    let has_more = whole.sorter.as_mut().is_none_or(|sorter| sorter.take_structured(whole.file));
    Ok(if has_more { Flow::Next } else { Flow::Taken })
}

fn list(object: &Object<'_, '_>, found: &mut Vec<Document>) -> Result<Flow> {
    let Some(list) = object.fields.get("items").filter(Doc::is_list) else { return Ok(Flow::Next) };
    found.extend(items(&list, object.kind, object.namespace, object.kinds, object.depth)?);
    Ok(Flow::Taken)
}

fn embedded_pods(object: &Object<'_, '_>, found: &mut Vec<Document>) -> Result<Flow> {
    let kind = object.kind.filter(|kind| unseen::may_hold_workloads(&object.fields, *kind));
    let Some(embedded) = kind.and_then(|kind| operators::embedded::read(object.doc, kind)) else {
        return Ok(Flow::Next);
    };
    found.extend(embedded.workloads.into_iter().map(Document::Kubernetes));
    // It may speak of other pods too, in a form of its own.
    let rest = Doc::new(&embedded.rest, object.doc.origin.clone());
    found.extend(unseen::read(&rest, &object.fields, object.kind).map(|read| Document::Unseen(Box::new(read))));
    Ok(Flow::Taken)
}

fn kubernetes_object(object: &Object<'_, '_>, found: &mut Vec<Document>) -> Result<Flow> {
    let read = kubernetes::read(&object.fields, object.kind, object.list_kind)?;
    let flow = if read.as_ref().is_some_and(kubernetes::Object::is_pod_or_node) { Flow::Taken } else { Flow::Next };
    let dropped = kubernetes::dropped_fields(&object.fields, object.kind);
    found.extend(dropped.into_iter().map(|notice| Document::Warning(Box::new(notice))));
    found.extend(read.map(Document::Kubernetes));
    Ok(flow)
}
