//! Errors and warnings. They name a place and never quote it: the line may hold a secret.

use super::{Page, Text, Tone};
use crate::source::Notice;

#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warning,
}

pub fn notice(page: &mut Page, level: Level, notice: &Notice) {
    let head = match level {
        Level::Error => Text::new(Tone::Bad, "error: "),
        Level::Warning => Text::new(Tone::Warn, "warning: "),
    };
    page.verbatim(0, head + &*notice.message);
    if let Some((origin, place)) = notice.origin.as_ref().and_then(|origin| Some((origin, origin.place()?))) {
        let path = Some(origin.path()).filter(|path| path != ".").map(|path| format!(" ({path})")).unwrap_or_default();
        page.verbatim(
            2,
            Text::dim("at ") + format!("{}:{}:{}", place.file.name, place.line(), place.column()) + Text::dim(path),
        );
    }
    if let Some(help) = &notice.help {
        page.verbatim(2, Text::dim("help: ") + &**help);
    }
}
