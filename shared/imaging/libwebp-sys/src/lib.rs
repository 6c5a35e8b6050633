//! `webp` 0.3 asks for `libwebp-sys` 0.9, which holds libwebp 1.3.1. The workspace patches that with this crate, so that
//! the program has one libwebp, and a current one. Delete it once `webp` asks for 0.14 or later.

pub use current::*;
