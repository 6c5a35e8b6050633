//! A safe wrapper of libjpeg-turbo. The `turbojpeg` crate is not used because it treats warnings as errors,
//! and the files of many cameras raise a warning.

use std::{
    ffi::{CStr, c_int, c_short},
    ptr, slice,
};

use image::math::Rect;
use turbojpeg_sys as sys;

use crate::{orientation::Orientation, size::Size};

/// The most scans in a progressive JPEG; encoders write about ten. Each scan costs a pass over the whole
/// picture however few bytes it has, so a small file with thousands could take minutes.
const MAX_SCANS: c_int = 200;

/// The widest group of blocks that a JPEG codes together.
pub const AREA_PITCH: u32 = 32;

/// The channels of a decoded pixel. Each variant's value is the number of bytes in a pixel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Grey = 1,
    Rgb = 3,
    Cmyk = 4,
}

pub struct Decompressed {
    pub size: Size,
    pub samples: Vec<u8>,
    /// The first fault that the decoder worked around.
    pub warning: Option<String>,
}

/// Decodes at `eighths`/8 of the full size, rounded up. A lossless JPEG cannot be scaled, and comes at its full size.
///
/// `area` is the part to decode, or `None` for all. Its corner must lie on a grid of [`AREA_PITCH`] pixels.
///
/// `expected_size` is the size that the limits were checked against. A file in which the library finds another is refused.
pub fn decompress(
    jpeg: &[u8],
    expected_size: Size,
    layout: Layout,
    eighths: u32,
    area: Option<Rect>,
) -> Result<Decompressed, String> {
    let handle = Handle::new(sys::TJINIT_TJINIT_DECOMPRESS)?;
    // SAFETY: the pointer and length are of one slice, which the library only reads.
    handle.check(unsafe { sys::tj3DecompressHeader(handle.0, jpeg.as_ptr(), jpeg.len() as _) })?;
    let [width, height] =
        [sys::TJPARAM_TJPARAM_JPEGWIDTH, sys::TJPARAM_TJPARAM_JPEGHEIGHT].map(|side| handle.get(side));
    if width <= 0 || height <= 0 {
        return Err("it holds no picture".into());
    }
    if Size::new(width as u32, height as u32) != expected_size {
        return Err("its headers disagree about its size".into());
    }
    let eighths = if handle.get(sys::TJPARAM_TJPARAM_LOSSLESS) == 0 { eighths.clamp(1, 8) } else { 8 };
    // The library accepts a scaling factor only as a fraction in its lowest terms.
    let shift = eighths.trailing_zeros();
    let factor = sys::tjscalingfactor { num: (eighths >> shift) as c_int, denom: 8 >> shift };
    // SAFETY: the handle is live, and the call takes no other pointer.
    handle.check(unsafe { sys::tj3SetScalingFactor(handle.0, factor) })?;

    let scaled =
        |length: u32| (u64::from(length) * u64::from(eighths)).div_ceil(8).min(u16::MAX.into()) as u32;
    let size = area.map_or(expected_size, Size::from);
    let size = Size::new(scaled(size.width), scaled(size.height));
    if let Some(area) = area {
        // To the library, a length of zero means all the rest.
        if size.pixels() == 0 {
            return Err("the part to decode is empty".into());
        }
        let [x, y, w, h] =
            [scaled(area.x), scaled(area.y), size.width, size.height].map(|field| field as c_int);
        // SAFETY: the handle is live, and the call takes no other pointer. It refuses a region outside the picture.
        handle.check(unsafe { sys::tj3SetCroppingRegion(handle.0, sys::tjregion { x, y, w, h }) })?;
    }
    let mut samples = vec![0; size.pixels() as usize * layout as usize];
    let format = match layout {
        Layout::Grey => sys::TJPF_TJPF_GRAY,
        Layout::Rgb => sys::TJPF_TJPF_RGB,
        Layout::Cmyk => sys::TJPF_TJPF_CMYK,
    };
    // SAFETY: with a pitch of 0, turbojpeg.h asks for width × height × tjPixelSize[format] bytes. Each side is the
    // cropping region's, or else the header's, scaled and rounded up as TJSCALED does, or unscaled if the file is
    // lossless. `size` is just that, from the header as the library itself read it in these same bytes, and `layout`
    // is the format's pixel size.
    let warning = handle.check(unsafe {
        sys::tj3Decompress8(handle.0, jpeg.as_ptr(), jpeg.len() as _, samples.as_mut_ptr(), 0, format)
    })?;
    Ok(Decompressed { size, samples, warning })
}

/// For each component, whether each of a block's coefficients, counted row by row, is ever other than zero.
pub type UsedCoefficients = [[bool; 64]; 4];

/// Reads a JPEG's coefficients and writes a new file from them alone, rotated and mirrored without loss. `None` if that
/// fails, as it does when an edge that has to move ends in a partial block.
pub fn transcode(
    jpeg: &[u8],
    orientation: Orientation,
    is_progressive: bool,
) -> Option<(Vec<u8>, UsedCoefficients)> {
    let handle = Handle::new(sys::TJINIT_TJINIT_TRANSFORM).ok()?;
    let operation = match (orientation.transpose, orientation.flip_x, orientation.flip_y) {
        (false, false, false) => sys::TJXOP_TJXOP_NONE,
        (false, true, false) => sys::TJXOP_TJXOP_HFLIP,
        (false, false, true) => sys::TJXOP_TJXOP_VFLIP,
        (false, true, true) => sys::TJXOP_TJXOP_ROT180,
        (true, false, false) => sys::TJXOP_TJXOP_TRANSPOSE,
        (true, true, false) => sys::TJXOP_TJXOP_ROT90,
        (true, false, true) => sys::TJXOP_TJXOP_ROT270,
        (true, true, true) => sys::TJXOP_TJXOP_TRANSVERSE,
    };
    let coding = if is_progressive { sys::TJXOPT_PROGRESSIVE } else { sys::TJXOPT_OPTIMIZE };
    let mut used: UsedCoefficients = [[false; 64]; 4];
    let mut transform = sys::tjtransform {
        r: sys::tjregion { x: 0, y: 0, w: 0, h: 0 },
        op: operation as c_int,
        options: (sys::TJXOPT_PERFECT | sys::TJXOPT_COPYNONE | coding) as c_int,
        data: (&raw mut used).cast(),
        customFilter: Some(note_used_coefficients),
    };
    let (mut output, mut length) = (ptr::null_mut(), 0);
    // SAFETY: for one transform, the library uses one element each of `output`, `length` and `transform`. Given a
    // null buffer, it allocates and grows its own, and unless there is an error that holds `length` bytes. They are copied
    // before the buffer is freed, which tj3Free also allows when it is still null.
    unsafe {
        let status = sys::tj3Transform(
            handle.0,
            jpeg.as_ptr(),
            jpeg.len() as _,
            1,
            &mut output,
            &mut length,
            &raw mut transform,
        );
        let is_written = handle.check(status).is_ok() && !output.is_null();
        let transcoded = is_written.then(|| slice::from_raw_parts(output, length as usize).to_vec());
        sys::tj3Free(output.cast());
        transcoded.map(|jpeg| (jpeg, used))
    }
}

/// The library calls this with each row of blocks.
unsafe extern "C" fn note_used_coefficients(
    coefficients: *mut c_short,
    row: sys::tjregion,
    plane: sys::tjregion,
    component: c_int,
    _transform_index: c_int,
    transform: *mut sys::tjtransform,
) -> c_int {
    // SAFETY: turbojpeg.h gives `coefficients` as an array of the row's width times its height. `transform` is the one that
    // `transcode` made, whose `data` points to its `used`, which nothing else touches during the call.
    let (coefficients, used) = unsafe {
        (
            slice::from_raw_parts(coefficients, (row.w * row.h) as usize),
            &mut *(*transform).data.cast::<UsedCoefficients>(),
        )
    };
    // A row below the plane is only padding.
    if let Some(used) = used.get_mut(component as usize).filter(|_| row.y < plane.h) {
        for block in coefficients.as_chunks::<64>().0 {
            used.iter_mut().zip(block).for_each(|(used, &coefficient)| *used |= coefficient != 0);
        }
    }
    0
}

struct Handle(sys::tjhandle);

impl Handle {
    fn new(purpose: sys::TJINIT) -> Result<Self, String> {
        // SAFETY: takes no pointer.
        let handle = Self(unsafe { sys::tj3Init(purpose as c_int) });
        if handle.0.is_null() {
            return Err("out of memory".into());
        }
        // SAFETY: the handle is live.
        handle.check(unsafe { sys::tj3Set(handle.0, sys::TJPARAM_TJPARAM_SCANLIMIT as c_int, MAX_SCANS) })?;
        Ok(handle)
    }

    fn get(&self, parameter: sys::TJPARAM) -> c_int {
        // SAFETY: the handle is live.
        unsafe { sys::tj3Get(self.0, parameter as c_int) }
    }

    /// Interprets the status of a call. `Ok(Some(_))` holds a warning, which means that the call still ran to
    /// its end.
    fn check(&self, status: c_int) -> Result<Option<String>, String> {
        if status == 0 {
            return Ok(None);
        }
        // SAFETY: the handle is live, and the message, which always ends in NUL, is copied before the next call can overwrite it.
        let (code, message) = unsafe {
            (
                sys::tj3GetErrorCode(self.0),
                CStr::from_ptr(sys::tj3GetErrorStr(self.0)).to_string_lossy().into_owned(),
            )
        };
        // After a warning, the error code stays "warning" even if an error follows. So the message must be
        // that of a warning too.
        let warned = code == sys::TJERR_TJERR_WARNING as c_int
            && WARNING_PREFIXES.iter().any(|text| message.starts_with(text));
        if warned { Ok(Some(message)) } else { Err(message) }
    }
}

/// How libjpeg's warnings begin.
const WARNING_PREFIXES: [&str; 6] = [
    "Corrupt JPEG data",
    "Inconsistent progression",
    "Invalid SOS parameters",
    "Premature end",
    "Unknown Adobe",
    "Warning",
];

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is null, which is allowed, or live and never used again.
        unsafe { sys::tj3Destroy(self.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mid-grey picture of 64 × 64. Every sample equals its prediction, and the only Huffman code says so
    /// in one bit.
    fn lossless_jpeg() -> Vec<u8> {
        let frame = b"\xFF\xD8\xFF\xC3\0\x0B\x08\0\x40\0\x40\x01\x01\x11\0";
        let table = [&b"\xFF\xC4\0\x14\0\x01"[..], &[0; 16]].concat();
        let scan = b"\xFF\xDA\0\x08\x01\x01\0\x01\0\0";
        [&frame[..], &table, scan, &[0; 64 * 64 / 8], b"\xFF\xD9"].concat()
    }

    #[test]
    fn a_lossless_jpeg_gets_a_buffer_of_its_full_size_at_any_scale() {
        for eighths in 1..=8 {
            let decoded =
                decompress(&lossless_jpeg(), Size::new(64, 64), Layout::Grey, eighths, None).unwrap();
            assert_eq!((decoded.size, decoded.samples), (Size::new(64, 64), vec![128; 64 * 64]));
        }
    }

    #[test]
    fn a_picture_of_another_size_than_expected_is_refused() {
        let error = decompress(&lossless_jpeg(), Size::new(8, 8), Layout::Grey, 8, None).err();
        assert_eq!(error.as_deref(), Some("its headers disagree about its size"));
    }
}
