//! A render has a format that its client can show.

use imgpress_model::output::Format;

use crate::{player, support::*};

#[test]
fn an_animation_is_its_first_frame_for_a_client_that_does_not_name_webp() {
    let stored = convert(&fixture("animated/holes.gif"), "").bytes;
    let first_frame = player::play(&stored).frames.remove(0);
    for accept in ["image/gif,image/jpeg,image/png", "*/*", "image/webp;q=0"] {
        let output = try_render(&stored, None, accept).unwrap();
        assert_eq!((output.info.format, output.info.frames), (Format::Png, 1), "{accept}");
        assert!(flatten(&decode(&output.bytes), 128) == flatten(&first_frame, 128), "{accept}");
    }
    assert_eq!(try_render(&stored, Some(40), "image/avif,image/webp").unwrap().info.frames, 4);
}

#[test]
fn a_photo_as_avif_scores_about_what_a_job_gives_it_at_any_size() {
    for (width, height) in [(320, 200), (131, 77), (9, 40)] {
        let picture = photo(width, height, 6);
        let stored = convert(&write_png(&picture), "quality=95").bytes;
        let score = |output: &[u8]| score_on(0, &decode(&stored), &decode(output));
        let render = try_render(&stored, None, "image/avif,image/webp").unwrap();
        let (quick, full) = (score(&render.bytes), score(&convert(&stored, "format=avif quality=53").bytes));
        assert_eq!(render.info.format, Format::Avif);
        assert!(quick > full - 3.0, "{width} × {height}: {quick} and {full}");
    }
}
