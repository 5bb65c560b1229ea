//! What a Terragrunt unit gives Terraform besides its inputs: generated files, and further arguments.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::super::hcl::{Role, speaks_of_groups};
use super::host::Checkout;
use super::terragrunt::Config;
use crate::hcl::{self, Body, Module, Outcome, Value, hole};
use crate::source::{File, Place, Sym, folder};

#[derive(Default)]
pub struct Extras {
    pub configuration: Vec<Body>,
    /// Generated files that Terraform loads unasked.
    pub automatic_variables: Vec<Body>,
    pub environment: Vec<(Sym, String)>,
    pub files: Vec<PathBuf>,
    pub values: Vec<(Sym, String)>,
    /// The type and place of each block that could matter and whose effect is unknown.
    pub unknown: Vec<(&'static str, Option<Place>)>,
}

impl Extras {
    pub fn of(checkout: &Checkout<'_>, config: &Config) -> Self {
        let mut extras = Self::default();
        for block in config.generated.values().filter(|block| !block.member("disable").bool().unwrap_or(false)) {
            if extras.add_generated(block).is_none() {
                extras.unknown.push(("generate", block.place.clone()));
            }
        }
        for block in config.extra_arguments.values().filter(|block| applies(block)) {
            if extras.add_arguments(checkout, block).is_err() {
                extras.unknown.push(("extra_arguments", block.place.clone()));
            }
        }
        extras
    }

    /// None if the file could matter and cannot be read.
    fn add_generated(&mut self, block: &Value) -> Option<()> {
        let (path, text) = (block.member("path").partial_text().ok()?, block.member("contents").partial_text().ok()?);
        let body = hcl::parse_file(&File::new("", &*text)).ok();
        match Role::of(Path::new(&*path)) {
            Some(Role::Variables) if path.contains(".auto.") || path.starts_with("terraform.") => {
                self.automatic_variables.push(body?);
            }
            Some(Role::Configuration) => match body {
                Some(body) => self.configuration.push(body),
                // Most are a backend or a provider, with a region or a role that is not known.
                None if hole::alone(text.trim()).is_none() && !speaks_of_groups(&text) => {}
                None => return None,
            },
            _ => {}
        }
        Some(())
    }

    fn add_arguments(&mut self, checkout: &Checkout<'_>, block: &Value) -> Outcome<()> {
        let texts = |name: &str| -> Outcome<Vec<Arc<str>>> {
            let list = block.member(name);
            if list.is_null() { Ok(Vec::new()) } else { list.items()?.iter().map(Value::partial_text).collect() }
        };
        let known = |text: &str| Value::from(text).text();
        let locate = |path: &str| checkout.allowed(&checkout.root.join(&*known(path)?), &Module::default());
        if let Ok(variables) = block.member("env_vars").as_map() {
            for (name, entry) in &variables.entries {
                if let Some(name) = name.strip_prefix("TF_VAR_") {
                    self.environment.push((name.into(), entry.value.partial_text()?.to_string()));
                }
            }
        }
        let arguments = texts("arguments")?;
        let mut words = arguments.iter().map(|word| &**word);
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match known(flag)?.trim_start_matches('-') {
                "var-file" => self.files.push(locate(value())?),
                "var" => self.values.extend(value().split_once('=').map(|(name, text)| (name.into(), text.to_owned()))),
                _ => {}
            }
        }
        for path in texts("required_var_files")? {
            self.files.push(locate(&path)?);
        }
        for path in texts("optional_var_files")? {
            self.files.extend(Some(locate(&path)?).filter(|path| folder::exists(path)));
        }
        Ok(())
    }
}

/// The commands are unknown where one of Terragrunt's own functions lists them, and those all include `apply`.
fn applies(block: &Value) -> bool {
    let is_apply = |command: &Value| command.text().is_ok_and(|name| ["apply", "plan"].contains(&&*name));
    block.member("commands").items().map_or(true, |commands| commands.iter().any(is_apply))
}
