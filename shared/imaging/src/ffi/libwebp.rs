//! The two uses of libwebp that the `webp` crate does not offer: encoding YCbCr planes, and decoding only lossy data.

use std::{ffi::c_int, mem, slice};

use image::RgbImage;
use libwebp_sys as sys;
use webp::{WebPConfig, WebPEncodingError};

use crate::{container::vp8, size::Size};

/// Encodes luma, and two chroma planes of half its width and height, rounded up.
pub fn encode_planes(
    size: Size,
    [luma, cb, cr]: [&mut [u8]; 3],
    config: &WebPConfig,
) -> Result<Vec<u8>, WebPEncodingError> {
    let half = size.halved();
    let planes_match =
        [luma.len(), cb.len(), cr.len()] == [size, half, half].map(|size| size.pixels() as usize);
    if !planes_match || size.pixels() == 0 || size.width.max(size.height) > sys::WEBP_MAX_DIMENSION {
        return Err(WebPEncodingError::VP8_ENC_ERROR_BAD_DIMENSION);
    }
    let mut picture =
        sys::WebPPicture::new().map_err(|()| WebPEncodingError::VP8_ENC_ERROR_INVALID_CONFIGURATION)?;
    (picture.width, picture.height) = (size.width as c_int, size.height as c_int);
    (picture.y, picture.u, picture.v) = (luma.as_mut_ptr(), cb.as_mut_ptr(), cr.as_mut_ptr());
    (picture.y_stride, picture.uv_stride) = (size.width as c_int, half.width as c_int);

    // SAFETY: the planes hold `height` rows of their strides, and outlive the block; libwebp does not free planes that it
    // did not allocate. All zeroes are a valid writer, which stays in place while `picture` points to it. On success it
    // holds `size` bytes, which are copied before they are freed.
    unsafe {
        let mut writer: sys::WebPMemoryWriter = mem::zeroed();
        sys::WebPMemoryWriterInit(&mut writer);
        picture.writer = Some(sys::WebPMemoryWrite);
        picture.custom_ptr = (&raw mut writer).cast();
        let is_encoded = sys::WebPEncode(config, &mut picture) != 0;
        let file = is_encoded.then(|| slice::from_raw_parts(writer.mem, writer.size).to_vec());
        sys::WebPMemoryWriterClear(&mut writer);
        sys::WebPPictureFree(&mut picture);
        file.ok_or(picture.error_code)
    }
}

/// Decodes the contents of a `VP8 ` chunk, which is an opaque lossy picture. `None` if it is damaged, or is not of `size`.
///
/// libwebp would also take a whole file or a lossless picture here, so the chunk's signature is checked first. That keeps
/// uploads away from its other parsers.
pub fn decode_lossy(chunk: &[u8], size: Size) -> Option<RgbImage> {
    let &[tag, _, _, 0x9D, 0x01, 0x2A, ..] = chunk else { return None };
    let is_key_frame = tag & 1 == 0;
    if !is_key_frame || vp8::size(chunk) != Some(size) {
        return None;
    }
    let mut rgb = RgbImage::new(size.width, size.height);
    let (length, stride) = (rgb.len(), 3 * size.width as c_int);
    // SAFETY: each pointer is given with the length of its own slice, and libwebp checks that the picture fits.
    let decoded =
        unsafe { sys::WebPDecodeRGBInto(chunk.as_ptr(), chunk.len(), rgb.as_mut_ptr(), length, stride) };
    (!decoded.is_null()).then_some(rgb)
}
