//! A safe wrapper of libavif, which uses libaom to decode and encode AV1.

use std::{ffi::CStr, marker::PhantomData, mem, ptr::NonNull, slice};

use bytemuck::Pod;
use image::DynamicImage;
use libavif_sys as sys;

use crate::{
    pixels::ycbcr::{Plane, Planes},
    size::Size,
};

/// The highest pixel limit that libavif accepts, which is also its default.
const MAX_IMAGE_SIZE_LIMIT: u64 = 16_384 * 16_384;

pub enum DecodeError {
    /// A frame, tile or layer is over the limit, whatever the container says of the whole.
    TooManyPixels,
    Other(String),
}

/// A parsed file. Its header is known; its pixels are decoded on request.
pub struct Decoder<'a> {
    raw: Owned<sys::avifDecoder>,
    file: PhantomData<&'a [u8]>,
    /// Whether the last decode succeeded. After a failed one, the image may still point at planes that libaom
    /// has freed.
    has_frame: bool,
}

impl<'a> Decoder<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, String> {
        // SAFETY: the decoder is live. It keeps the pointer and length of `file`, which the lifetime keeps alive for as long.
        unsafe {
            let raw = Owned::new(sys::avifDecoderCreate(), sys::avifDecoderDestroy)?;
            let decoder = raw.as_ptr();
            // Strict mode refuses files that early encoders wrote and that browsers show.
            (*decoder).strictFlags = sys::AVIF_STRICT_DISABLED as _;
            (*decoder).ignoreExif = 1;
            (*decoder).ignoreXMP = 1;
            (*decoder).imageDimensionLimit = 0;
            check(sys::avifDecoderSetIOMemory(decoder, file.as_ptr(), file.len()))?;
            check(sys::avifDecoderParse(decoder))?;
            Ok(Self { raw, file: PhantomData, has_frame: false })
        }
    }

    pub fn image(&self) -> &sys::avifImage {
        // SAFETY: a successful parse sets `image`, and only `&mut self` changes it.
        unsafe { &*(*self.raw.as_ptr()).image }
    }

    pub fn icc_profile(&self) -> Option<&[u8]> {
        let icc = &self.image().icc;
        // SAFETY: an avifRWData holds `size` bytes at `data`. The image owns them, and only `&mut self` changes it.
        (icc.size > 0).then(|| unsafe { slice::from_raw_parts(icc.data, icc.size) })
    }

    /// The number of frames, and how many times they play. Zero plays means that they loop for ever.
    pub fn frames_and_plays(&self) -> (u32, u32) {
        // SAFETY: the decoder is live and parsed.
        let (frames, repeats) =
            unsafe { ((*self.raw.as_ptr()).imageCount, (*self.raw.as_ptr()).repetitionCount) };
        (frames as u32, u32::try_from(repeats).map_or(0, |repeats| repeats + 1))
    }

    /// Returns the frame's duration in milliseconds. libaom checks the size in the frame's own header against
    /// `max_pixels` before it allocates the frame.
    pub fn decode_next_frame(&mut self, max_pixels: u64) -> Result<u32, DecodeError> {
        let decoder = self.raw.as_ptr();
        // SAFETY: the decoder is live and parsed, and its `diag.error` is a buffer that always holds a NUL.
        let (decoded, seconds, diagnosis) = unsafe {
            (*decoder).imageSizeLimit = max_pixels.clamp(1, MAX_IMAGE_SIZE_LIMIT) as u32;
            let decoded = check(sys::avifDecoderNextImage(decoder));
            (
                decoded,
                (*decoder).imageTiming.duration,
                CStr::from_ptr((*decoder).diag.error.as_ptr()).to_string_lossy(),
            )
        };
        self.has_frame = decoded.is_ok();
        match decoded {
            Ok(()) => Ok((seconds * 1000.0).round() as u32),
            // Neither library has an error code for passing the limit, so it is recognised by the message.
            // The first phrase is libaom's, and the second is libavif's.
            Err(_) if ["beyond allowed size", "too large"].iter().any(|words| diagnosis.contains(words)) => {
                Err(DecodeError::TooManyPixels)
            }
            Err(cause) => Err(DecodeError::Other(cause)),
        }
    }

    /// The planes of the frame that was last decoded, and its alpha plane if it has one. `None` if no frame
    /// is decoded, or if `T` is not the type of its samples.
    pub fn planes<T: Pod>(&self) -> Option<(Planes<'_, T>, Option<Plane<'_, T>>)> {
        let image = self.image();
        if !self.has_frame || size_of::<T>() != image.depth.div_ceil(8) as usize {
            return None;
        }
        // SAFETY: avif.h gives a plane as `height` rows that start `rowBytes` apart, each of `width` samples of one byte
        // or, past a depth of 8, two. `length` ends with the last row's last sample, since that row need not be padded.
        // Planes are allocated aligned for their samples, and last until the next decode, which needs `&mut self`.
        let plane = |channel: sys::avifChannelIndex| unsafe {
            let start = NonNull::new(sys::avifImagePlane(image, channel as _))?.cast::<T>();
            let stride = sys::avifImagePlaneRowBytes(image, channel as _) as usize / size_of::<T>();
            let size = Size::new(
                sys::avifImagePlaneWidth(image, channel as _),
                sys::avifImagePlaneHeight(image, channel as _),
            );
            let length = stride * (size.height as usize).checked_sub(1)? + size.width as usize;
            Some(Plane { samples: slice::from_raw_parts(start.as_ptr(), length), stride, size })
        };
        let colour = Planes {
            luma: plane(sys::AVIF_CHAN_Y)?,
            chroma: plane(sys::AVIF_CHAN_U).zip(plane(sys::AVIF_CHAN_V)),
            depth: image.depth,
            matrix: image.matrixCoefficients as u8,
            full_range: image.yuvRange == sys::AVIF_RANGE_FULL,
        };
        Some((colour, plane(sys::AVIF_CHAN_A)))
    }
}

pub struct Settings {
    pub quality: u8,
    /// From 0, the slowest, to 10.
    pub speed: u8,
    /// The names and values of libaom's own options.
    pub options: &'static [[&'static CStr; 2]],
}

/// A picture in 8-bit sRGB.
#[derive(Clone, Copy)]
pub enum Picture<'a> {
    /// RGB or RGBA. Its chroma is kept at full resolution (4:4:4), or else halved in both directions (4:2:0).
    Pixels { pixels: &'a DynamicImage, full_chroma: bool },
    /// Y, Cb and Cr at the same size, with BT.601's matrix and the full range.
    Planes(Size, [&'a [u8]; 3]),
}

pub enum EncodeError {
    OutOfMemory,
    Other(String),
}

impl From<String> for EncodeError {
    /// Neither library always gives the code for a lack of memory, so it is recognised by the message.
    fn from(message: String) -> Self {
        let lower = message.to_lowercase();
        if lower.contains("memory") || lower.contains("alloc") {
            Self::OutOfMemory
        } else {
            Self::Other(message)
        }
    }
}

impl Picture<'_> {
    /// The image may point into the picture, and so must not outlive it.
    fn to_image(self) -> Result<Owned<sys::avifImage>, String> {
        let (size, full_chroma) = match self {
            Self::Pixels { pixels, full_chroma } => (Size::of(pixels), full_chroma),
            Self::Planes(size, _) => (size, true),
        };
        let format = if full_chroma { sys::AVIF_PIXEL_FORMAT_YUV444 } else { sys::AVIF_PIXEL_FORMAT_YUV420 };
        // SAFETY: the image is live to the end of the block. It does not own the planes that it is given, which hold
        // `height` rows of `width`, and which the encoder only reads. `rgb` takes the image's width, height and depth of
        // 8, so libavif reads `height` rows of `rowBytes`, which an ImageBuffer always holds. All zeroes are a valid `rgb`.
        unsafe {
            let image = sys::avifImageCreate(size.width, size.height, 8, format);
            let owned_image = Owned::new(image, sys::avifImageDestroy)?;
            (*image).colorPrimaries = sys::AVIF_COLOR_PRIMARIES_BT709 as _;
            (*image).transferCharacteristics = sys::AVIF_TRANSFER_CHARACTERISTICS_SRGB as _;
            (*image).matrixCoefficients = sys::AVIF_MATRIX_COEFFICIENTS_BT601 as _;
            match self {
                Self::Planes(_, planes) => {
                    assert!(planes.iter().all(|plane| plane.len() as u64 == size.pixels()));
                    (*image).yuvPlanes = planes.map(|plane| plane.as_ptr().cast_mut());
                    (*image).yuvRowBytes = [size.width; 3];
                }
                Self::Pixels { pixels, .. } => {
                    let mut rgb: sys::avifRGBImage = mem::zeroed();
                    sys::avifRGBImageSetDefaults(&mut rgb, image);
                    let channels;
                    (rgb.format, channels) = match pixels {
                        DynamicImage::ImageRgb8(_) => (sys::AVIF_RGB_FORMAT_RGB, 3),
                        DynamicImage::ImageRgba8(_) => (sys::AVIF_RGB_FORMAT_RGBA, 4),
                        _ => return Err("the picture is not 8-bit RGB".into()),
                    };
                    rgb.pixels = pixels.as_bytes().as_ptr().cast_mut();
                    rgb.rowBytes = size.width.checked_mul(channels).ok_or("the picture is too wide")?;
                    check(sys::avifImageRGBToYUV(image, &rgb))?;
                }
            }
            Ok(owned_image)
        }
    }
}

pub fn encode(picture: Picture, settings: &Settings) -> Result<Vec<u8>, EncodeError> {
    let owned_image = picture.to_image()?;
    // SAFETY: the picture, the image and the encoder are live to the end of the block. libavif copies each option. All zeroes
    // are a valid `output`, which on success holds `size` bytes, copied before they are freed. The encoder's `diag.error`
    // always holds a NUL.
    unsafe {
        let owned_encoder = Owned::new(sys::avifEncoderCreate(), sys::avifEncoderDestroy)?;
        let encoder = owned_encoder.as_ptr();
        (*encoder).quality = settings.quality.into();
        // Even at quality 80, loss cuts a shadow into bands.
        (*encoder).qualityAlpha = sys::AVIF_QUALITY_LOSSLESS as _;
        (*encoder).speed = settings.speed.into();
        for [name, value] in settings.options {
            check(sys::avifEncoderSetCodecSpecificOption(encoder, name.as_ptr(), value.as_ptr()))?;
        }
        let mut output: sys::avifRWData = mem::zeroed();
        let written = check(sys::avifEncoderWrite(encoder, owned_image.as_ptr(), &mut output));
        let bytes = written.map(|()| slice::from_raw_parts(output.data, output.size).to_vec());
        sys::avifRWDataFree(&mut output);
        let diagnosis = CStr::from_ptr((*encoder).diag.error.as_ptr()).to_string_lossy();
        bytes.map_err(|cause| match format!("{cause} {diagnosis}").into() {
            EncodeError::Other(_) => EncodeError::Other(cause),
            out_of_memory => out_of_memory,
        })
    }
}

fn check(result: sys::avifResult) -> Result<(), String> {
    if result == sys::AVIF_RESULT_OK {
        return Ok(());
    }
    // SAFETY: every result has a static description.
    Err(unsafe { CStr::from_ptr(sys::avifResultToString(result)) }.to_string_lossy().into_owned())
}

/// An object that libavif created, with the function that destroys it.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    fn new(raw: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self, String> {
        NonNull::new(raw).map(|raw| Self(raw, destroy)).ok_or_else(|| "out of memory".into())
    }

    fn as_ptr(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is live and never used again.
        unsafe { self.1(self.as_ptr()) }
    }
}
