//! The capture time.

use chrono::{FixedOffset, NaiveDateTime};

use super::{find::Metadata, xmp};
use crate::container::tiff::tag;

impl Metadata<'_> {
    /// In the form of ISO 8601. It is the time on the camera's clock, with its offset from UTC only if the file has one.
    pub fn taken_at(&self) -> Option<String> {
        let (time, offset) = self.exif_time().or_else(|| self.xmp_time())?;
        let offset = offset.map(|offset| offset.to_string()).unwrap_or_default();
        Some(format!("{}{offset}", time.format("%Y-%m-%dT%H:%M:%S")))
    }

    fn exif_time(&self) -> Option<(NaiveDateTime, Option<FixedOffset>)> {
        let details = self.exif_directory()?.child(tag::EXIF_DIRECTORY)?;
        let text = |tag| str::from_utf8(details.text(tag)?).ok();
        // The standard's form is `2026:01:15 09:30:00`, but some programs put dashes or slashes in the date.
        let time = text(tag::DATE_TIME_ORIGINAL)?.replace(['-', '/'], ":").replace('T', " ");
        let (time, _) = NaiveDateTime::parse_and_remainder(&time, "%Y:%m:%d %H:%M:%S").ok()?;
        Some((time, text(tag::OFFSET_TIME_ORIGINAL).and_then(|offset| offset.parse().ok())))
    }

    fn xmp_time(&self) -> Option<(NaiveDateTime, Option<FixedOffset>)> {
        let [original, created] =
            xmp::read(self.xmp.as_deref()?, [xmp::DATE_TIME_ORIGINAL, xmp::DATE_CREATED]);
        let text = original.into_iter().chain(created).next()?.replace('Z', "+00:00");
        let parse = |format| NaiveDateTime::parse_and_remainder(&text, format).ok();
        let (time, offset) = parse("%Y-%m-%dT%H:%M:%S%.f").or_else(|| parse("%Y-%m-%dT%H:%M"))?;
        Some((time, offset.parse().ok()))
    }
}
