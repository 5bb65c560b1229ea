//! Files, paths and templates.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::encode_base64;
use crate::hcl::evaluator::Evaluator;
use crate::hcl::expression::{Binding, Env};
use crate::hcl::parser::parse_template;
use crate::hcl::syntax::place;
use crate::hcl::types::set;
use crate::hcl::value::{Extent, Fault, Outcome, Value};
use crate::source::{File, Sym};

pub fn call(evaluator: &Evaluator<'_>, env: Env<'_>, name: &str, arguments: &[Value]) -> Option<Outcome> {
    let find = |path: &Value| evaluator.host.file(&resolve(evaluator, env, path)?, &env.frame.module);
    let read = |path: &Value| find(path)?.ok_or(Fault::Invalid);
    let whole = |file: &Arc<File>, text: &str| Value::from(text).at(place(file, &(0..file.text.len())));
    Some(match (name, arguments) {
        ("file", [path]) => read(path).map(|file| whole(&file, &file.text)),
        ("filebase64", [path]) => read(path).map(|file| whole(&file, &encode_base64(&file.text))),
        ("fileexists", [path]) => find(path).map(|file| file.is_some().into()),
        ("fileset", [folder, pattern]) => matching(evaluator, env, folder, pattern),
        ("templatefile", [path, variables]) => read(path).and_then(|file| render(evaluator, env, &file, variables)),
        ("templatestring", [text, variables]) => evaluator.render(env.frame, text, variables),
        ("basename", [path]) => {
            path.text().map(|it| it.trim_end_matches('/').rsplit('/').next().unwrap_or_default().into()).and_then(told)
        }
        ("dirname", [path]) => path.text().map(|path| parent(&path).into()),
        _ => return None,
    })
}

fn resolve(evaluator: &Evaluator<'_>, env: Env<'_>, path: &Value) -> Outcome<PathBuf> {
    let module = &env.frame.module;
    let start = if module.has_own_paths { &module.folder } else { &evaluator.root };
    Ok(start.join(&*path.text()?))
}

/// `path.cwd` is `.` here, while Terraform's has the name of whatever folder it is run in.
fn told(name: Value) -> Outcome {
    if &*name.text()? == "." { Err(Fault::Unknown) } else { Ok(name) }
}

fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None => ".",
    }
}

fn matching(evaluator: &Evaluator<'_>, env: Env<'_>, folder: &Value, pattern: &Value) -> Outcome {
    let pattern = pattern.text()?;
    if pattern.contains("..") {
        return Err(Fault::Unknown);
    }
    let glob = globset::GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
    let glob = glob.map_err(|_| Fault::Unknown)?.compile_matcher();
    let files = evaluator.host.files_under(&resolve(evaluator, env, folder)?, &env.frame.module)?;
    evaluator.spend(5000 + files.len())?;
    let name = |path: &Path| path.to_string_lossy().replace('\\', "/").into();
    Ok(set(files.iter().filter(|path| glob.is_match(path)).map(|path| name(path)).collect(), Extent::Exact))
}

impl Evaluator<'_> {
    /// Text as a template, with a map of variables.
    pub fn render(&self, frame: &crate::hcl::Frame, template: &Value, variables: &Value) -> Outcome {
        let file = File::new("", &*template.text()?);
        let env = Env { frame, file: &file, bound: None, catches: false };
        Ok(render(self, env, &file, variables)?.at(template.place.clone()))
    }
}

fn render(evaluator: &Evaluator<'_>, env: Env<'_>, file: &Arc<File>, variables: &Value) -> Outcome {
    /// Each binding borrows the one before, so they are made on the way down.
    fn bind(evaluator: &Evaluator<'_>, env: Env<'_>, rest: &[(Value, Value)]) -> Outcome {
        let [(name, value), rest @ ..] = rest else {
            return evaluator.eval(&parse_template(&env.file.text).map_err(|_| Fault::Invalid)?, env);
        };
        let binding = Binding { name: Sym::new(&name.partial_text()?), value: value.clone(), outer: env.bound };
        bind(evaluator, Env { bound: Some(&binding), ..env }, rest)
    }
    let (variables, _) = evaluator.spelled_out(variables.clone()).pairs()?;
    evaluator.spend(variables.len() * 16 + file.text.len() / 16)?;
    bind(evaluator, Env { file, bound: None, ..env }, &variables)
}
