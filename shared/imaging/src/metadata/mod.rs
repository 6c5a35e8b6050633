//! Reads the little that is kept of an upload's metadata: when it was taken, and whose it is.
//!
//! The same fact can be in EXIF, which cameras write, in XMP, which editors write, and in IPTC, which news agencies
//! write. Metadata that is damaged counts as absent, since the picture is still good.

mod embed;
mod find;
mod iptc;
mod rights;
mod taken_at;
mod xmp;

pub use self::{embed::embed, find::Metadata, rights::Rights};
