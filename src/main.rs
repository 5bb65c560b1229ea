use std::io::{stderr, stdout};
use std::process::ExitCode;

/// Reading a dump frees on one thread what another allocated, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let exit = fromzero::run(std::env::args_os(), fromzero::Terminal::detect(), &mut stdout().lock(), &mut stderr());
    ExitCode::from(exit as u8)
}
