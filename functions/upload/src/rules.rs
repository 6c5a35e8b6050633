//! The plan's rules, checked before anything is stored.

use imgpress_db::plans::{self, Allowance};
use imgpress_http::{App, Code, Problem, Result};
use imgpress_model::{
    caller::Subject,
    media::{ImageType, sniff_mime_type},
    plan::PlanLimits,
};

pub async fn allowance(app: &App, owner: Subject) -> Result<Allowance> {
    plans::allowance(&app.db, owner).await?.ok_or_else(|| Problem::not_found(owner.kind().as_str()))
}

pub fn check_size(limits: &PlanLimits, size: i64) -> Result<()> {
    let largest = limits.largest_file();
    if size > largest {
        return Err(Code::FileTooLarge
            .because(format!("The file is over the limit of {largest} bytes for one file.")));
    }
    Ok(())
}

pub fn check_room(allowance: &Allowance, size: i64) -> Result<()> {
    allowance.limit_exceeded_by(size).map_or(Ok(()), |limit| Err(Problem::quota_exceeded(limit)))
}

/// The file's type, if it may be stored and, where `compress` asks for that, can be decoded.
pub fn check_type(limits: &PlanLimits, head: &[u8], filename: &str, compress: bool) -> Result<&'static str> {
    let mime_type = sniff_mime_type(head, filename);
    let refusal = match ImageType::sniff(head) {
        None if compress => {
            "which is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP image. Export it as one"
        }
        Some(ImageType::Heic) if compress && !cfg!(feature = "heic") => {
            "which this service was built without. Export it as JPEG"
        }
        _ if !limits.allows(mime_type) => "which the plan does not allow",
        _ => return Ok(mime_type),
    };
    Err(Code::UnsupportedMediaType.because(format!("The file is {mime_type}, {refusal}.")))
}
