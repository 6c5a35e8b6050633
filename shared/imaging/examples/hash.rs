//! For the benchmarks: `hash FIELD=VALUE,... FILE...` runs a job on each file in a child process, as the worker does, and
//! prints its perceptual hash and keys as a line of JSON.

use std::{env, error::Error, fs::File, time::Duration};

use imgpress_imaging::{
    child::{self, Encoder},
    limits::DEFAULT_MAX_PIXELS,
};
use imgpress_model::{output::OutputOptions, perceptual_hash::PerceptualHash};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    child::serve_if_child();
    let (mut args, mut options) = (env::args().skip(1), OutputOptions::default());
    for pair in args.next().ok_or("usage: hash FIELD=VALUE,... FILE...")?.split(',') {
        let (field, value) = pair.split_once('=').ok_or("an option is FIELD=VALUE")?;
        options.set(field, value)?;
    }
    let (specs, encoder) = ([options.resolve()?], Encoder::new(DEFAULT_MAX_PIXELS, Duration::from_secs(30))?);
    for path in args {
        let compressed =
            encoder.run(File::open(&path)?, &specs).map_err(|error| format!("{path}: {error}"))?;
        let describe = |hash: PerceptualHash| {
            json!({
                "hex": hash,
                "index_keys": hash.index_keys(),
                "probe_keys": hash.probe_keys(),
                "max_distance": PerceptualHash::MAX_DISTANCE,
            })
        };
        println!("{}", json!(compressed.perceptual_hash.map(describe)));
    }
    Ok(())
}
