//! Plays an animated WebP with libwebp's own player, which the pipeline does not use.
#![allow(unsafe_code)]

use std::{mem, ptr, slice};

use image::RgbaImage;
use libwebp_sys as sys;

pub struct Played {
    pub frames: Vec<RgbaImage>,
    pub durations_ms: Vec<i32>,
    pub play_count: u32,
}

pub fn play(file: &[u8]) -> Played {
    let data = sys::WebPData { bytes: file.as_ptr(), size: file.len() };
    // SAFETY: null options mean the defaults, and `file` outlives the decoder. Each frame is the canvas in RGBA, which is
    // copied before the next call.
    unsafe {
        let decoder = sys::WebPAnimDecoderNewInternal(&data, ptr::null(), sys::WEBP_DEMUX_ABI_VERSION as _);
        let mut info: sys::WebPAnimInfo = mem::zeroed();
        assert!(!decoder.is_null() && sys::WebPAnimDecoderGetInfo(decoder, &mut info) != 0);
        let (width, height, mut clock) = (info.canvas_width, info.canvas_height, 0);
        let mut played = Played { frames: Vec::new(), durations_ms: Vec::new(), play_count: info.loop_count };
        for _ in 0..info.frame_count {
            let (mut canvas, mut ends_at) = (ptr::null_mut(), 0);
            assert_ne!(sys::WebPAnimDecoderGetNext(decoder, &mut canvas, &mut ends_at), 0);
            let samples = slice::from_raw_parts(canvas, (4 * width * height) as usize).to_vec();
            played.frames.push(RgbaImage::from_raw(width, height, samples).unwrap());
            played.durations_ms.push(ends_at - mem::replace(&mut clock, ends_at));
        }
        sys::WebPAnimDecoderDelete(decoder);
        played
    }
}
