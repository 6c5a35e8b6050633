//! The child process's side: it reads the request, runs the pipeline and writes the reply.

use std::{
    env,
    io::{self, Write},
    process,
};

use super::{
    confinement::confine,
    protocol::{CHILD_FLAG, Ready, Reply, Request},
};
use crate::{ffi::mmap, output::Compressed, pipeline::compress};

/// Call this first in the `main` of any binary that is used as [`Encoder::program`](super::Encoder::program).
/// In a child process it does the job and exits. In any other it returns at once.
pub fn serve_if_child() {
    let mut args = env::args_os().skip(1);
    if args.next().is_none_or(|flag| flag != CHILD_FLAG) {
        return;
    }
    if let Err(error) = serve(args.next().unwrap_or_default().as_encoded_bytes()) {
        eprintln!("{error}");
        process::exit(1);
    }
    process::exit(0);
}

fn serve(request: &[u8]) -> io::Result<()> {
    let request: Request = serde_json::from_slice(request)?;
    let refused = confine(request.parent, request.memory_bytes);
    let input = mmap::standard_input()?;
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{}", serde_json::to_string(&Ready { refused })?)?;
    stdout.flush()?;

    let (reply, outputs) = match compress(&input, &request.specs, request.max_pixels) {
        Ok(Compressed { outputs, placeholder }) => (
            Reply::Done { outputs: outputs.iter().map(|output| output.info).collect(), placeholder },
            outputs,
        ),
        Err(failure) => (Reply::Failed(failure), Vec::new()),
    };
    writeln!(stdout, "{}", serde_json::to_string(&reply)?)?;
    for output in outputs {
        stdout.write_all(&output.bytes)?;
    }
    stdout.flush()
}
