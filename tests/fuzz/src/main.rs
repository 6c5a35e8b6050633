//! One program for every target, since each would take minutes to link. `FUZZ_TARGET` chooses.

#![no_main]

mod pictures;
mod requests;
mod wrappers;

use std::{env, sync::LazyLock};

use imgpress_model::media::ImageType;

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match TARGET.as_str() {
        "turbojpeg" => wrappers::turbojpeg(bytes),
        "libavif" => wrappers::libavif_encoder(bytes),
        "libwebp" => wrappers::libwebp(bytes),
        "fields" => requests::fields(bytes),
        "header" => requests::header(bytes),
        format => {
            let kind = ImageType::sniff(bytes).filter(|kind| kind.mime_type().ends_with(format));
            kind.inspect(|kind| pictures::pipeline(bytes, *kind));
        }
    }
});
