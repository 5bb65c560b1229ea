//! One integration binary: every test drives the command line.

mod check;
mod conformance;
mod deschedule;
mod diff;
mod formats;
mod groups;
mod html;
mod replay;
mod support;
mod terraform;
