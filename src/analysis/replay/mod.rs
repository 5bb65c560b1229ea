//! What happened, from recordings, beside what the emulator expects.

pub mod report;
