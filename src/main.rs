use std::io::{stderr, stdout};
use std::process::ExitCode;

fn main() -> ExitCode {
    let exit = fromzero::run(std::env::args_os(), fromzero::Terminal::detect(), &mut stdout().lock(), &mut stderr());
    ExitCode::from(exit as u8)
}
