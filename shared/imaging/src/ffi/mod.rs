//! Safe wrappers over C libraries and the operating system. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

pub mod cpu;
pub mod libavif;
pub mod libwebp;
pub mod mmap;
pub mod turbojpeg;
