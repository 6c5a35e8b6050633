//! A safe wrapper of libwebp. The `webp` crate is not used because it takes no YCbCr planes, and holds libwebp at an old
//! version.

use std::{ffi::c_int, mem, slice};

use image::{DynamicImage, RgbImage};
pub use libwebp_sys::WebPConfig as Config;
use libwebp_sys::{self as sys, WebPEncodingError::*};

use crate::size::Size;

pub enum Pixels<'a> {
    /// 8-bit RGB or RGBA.
    Picture(&'a DynamicImage),
    /// Luma, and two chroma planes of half its width and height, rounded up. Only lossy coding takes these.
    Planes { size: Size, planes: [&'a mut [u8]; 3] },
}

pub enum EncodeError {
    OutOfMemory,
    /// The part of the file that holds the blocks' headers is limited to 512 kB.
    HeadersTooLarge,
    Other(&'static str),
}

/// `configure` is given libwebp's default settings.
pub fn encode(pixels: Pixels, configure: impl FnOnce(&mut Config)) -> Result<Vec<u8>, EncodeError> {
    let (Ok(mut config), Ok(mut picture)) = (Config::new(), sys::WebPPicture::new()) else {
        return Err(EncodeError::Other("libwebp did not start"));
    };
    configure(&mut config);
    let size = match &pixels {
        Pixels::Picture(image) => Size::of(image),
        Pixels::Planes { size, .. } => *size,
    };
    if size.pixels() == 0 || size.width.max(size.height) > sys::WEBP_MAX_DIMENSION {
        return Err(EncodeError::Other("WebP has no such size"));
    }
    (picture.width, picture.height) = (size.width as c_int, size.height as c_int);
    picture.use_argb = config.lossless;

    // SAFETY: an import reads `height` rows of the given stride, which an ImageBuffer always holds, and copies them.
    // The planes are checked to hold `height` rows of their strides, and outlive the block; libwebp does not free planes
    // that it did not allocate. All zeroes are a valid writer, which stays in place while `picture` points to it. On
    // success it holds `size` bytes, which are copied before they are freed.
    unsafe {
        let has_pixels = match pixels {
            Pixels::Picture(DynamicImage::ImageRgb8(rgb)) => {
                sys::WebPPictureImportRGB(&mut picture, rgb.as_ptr(), 3 * size.width as c_int) != 0
            }
            Pixels::Picture(DynamicImage::ImageRgba8(rgba)) => {
                sys::WebPPictureImportRGBA(&mut picture, rgba.as_ptr(), 4 * size.width as c_int) != 0
            }
            Pixels::Picture(_) => return Err(EncodeError::Other("the picture is not 8-bit RGB")),
            Pixels::Planes { planes: [luma, cb, cr], .. } => {
                let half = size.halved();
                if [luma.len(), cb.len(), cr.len()] != [size, half, half].map(|size| size.pixels() as usize) {
                    return Err(EncodeError::Other("the planes do not match the size"));
                }
                (picture.y, picture.u, picture.v) = (luma.as_mut_ptr(), cb.as_mut_ptr(), cr.as_mut_ptr());
                (picture.y_stride, picture.uv_stride) = (size.width as c_int, half.width as c_int);
                true
            }
        };
        let mut writer: sys::WebPMemoryWriter = mem::zeroed();
        sys::WebPMemoryWriterInit(&mut writer);
        picture.writer = Some(sys::WebPMemoryWrite);
        picture.custom_ptr = (&raw mut writer).cast();
        let is_encoded = has_pixels && sys::WebPEncode(&config, &mut picture) != 0;
        let file = is_encoded.then(|| slice::from_raw_parts(writer.mem, writer.size).to_vec());
        let error = picture.error_code;
        sys::WebPMemoryWriterClear(&mut writer);
        sys::WebPPictureFree(&mut picture);
        file.ok_or(match error {
            // Writing to memory fails only for the lack of it.
            VP8_ENC_ERROR_OUT_OF_MEMORY | VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY | VP8_ENC_ERROR_BAD_WRITE => {
                EncodeError::OutOfMemory
            }
            VP8_ENC_ERROR_PARTITION0_OVERFLOW => EncodeError::HeadersTooLarge,
            VP8_ENC_ERROR_PARTITION_OVERFLOW | VP8_ENC_ERROR_FILE_TOO_BIG => {
                EncodeError::Other("the file would be larger than WebP allows")
            }
            _ => EncodeError::Other("libwebp refused its settings"),
        })
    }
}

/// Decodes the contents of a `VP8 ` chunk, which is an opaque lossy picture. `None` if it is damaged, or is not of `size`.
///
/// libwebp would also take a whole file or a lossless picture here, so the chunk's signature is checked first. That keeps
/// uploads away from its other parsers.
pub fn decode_lossy(chunk: &[u8], size: Size) -> Option<RgbImage> {
    let &[tag, _, _, 0x9D, 0x01, 0x2A, width_low, width_high, height_low, height_high, ..] = chunk else {
        return None;
    };
    let side = |low, high| u32::from(u16::from_le_bytes([low, high]) & 0x3FFF);
    let is_key_frame = tag & 1 == 0;
    if !is_key_frame || Size::new(side(width_low, width_high), side(height_low, height_high)) != size {
        return None;
    }
    let mut rgb = RgbImage::new(size.width, size.height);
    let (length, stride) = (rgb.len(), 3 * size.width as c_int);
    // SAFETY: each pointer is given with the length of its own slice, and libwebp checks that the picture fits.
    let decoded =
        unsafe { sys::WebPDecodeRGBInto(chunk.as_ptr(), chunk.len(), rgb.as_mut_ptr(), length, stride) };
    (!decoded.is_null()).then_some(rgb)
}
