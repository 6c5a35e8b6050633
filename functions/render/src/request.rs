//! Reads a render URL, and refuses a wrong one before anything is fetched.

use axum::{
    extract::{FromRequestParts, Path},
    http::{
        HeaderMap, HeaderName,
        header::{ACCEPT, IF_NONE_MATCH},
        request::Parts,
    },
};
use chrono::{DateTime, Utc};
use imgpress_aws::RenderSigner;
use imgpress_http::{Code, Problem, Result, extract::Query};
use imgpress_model::{
    Invalid,
    object::{ObjectKey, Visibility},
    output::Fit,
    render::{Bounds, DEFAULT_RENDER_QUALITY, FormatChoice, RenderOptions},
};

use crate::renderer::{Renderer, no_picture};

pub struct RenderRequest {
    pub key: ObjectKey,
    pub options: RenderOptions,
    /// None for a public picture.
    pub expires_at: Option<DateTime<Utc>>,
    pub if_none_match: Option<String>,
}

impl FromRequestParts<Renderer> for RenderRequest {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, renderer: &Renderer) -> Result<Self> {
        let signer = (renderer.urls.render_signer.as_ref())
            .ok_or_else(|| Code::NotFound.because("This service's operator has turned rendering off."))?;
        let path = Path::<(String, String, String)>::from_request_parts(parts, &()).await.ok();
        let key = path
            .and_then(|Path((visibility, project, name))| {
                ObjectKey::of_main_object(&visibility, &project, &name)
            })
            .ok_or_else(no_picture)?;
        // Parameters that are not taken are ignored, since links gather them.
        let mut query = Query::from_request_parts(parts, &()).await?;
        let expires_at = match key.visibility() {
            Visibility::Public => None,
            Visibility::Private => Some(check_signature(signer, &key, &mut query)?),
        };
        let options = read_options(&mut query, &joined(&parts.headers, ACCEPT).unwrap_or_default())?;
        check_size(options.bounds, &renderer.allowed_sizes)?;
        Ok(Self { key, options, expires_at, if_none_match: joined(&parts.headers, IF_NONE_MATCH) })
    }
}

/// Returns when the URL expires.
fn check_signature(signer: &RenderSigner, key: &ObjectKey, query: &mut Query) -> Result<DateTime<Utc>> {
    let (expiry, signature) = (query.text("exp")?, query.text("sig")?);
    let signed = expiry.parse().ok().filter(|seconds| signer.has_signed(key, *seconds, &signature));
    match signed.and_then(DateTime::from_timestamp_secs) {
        Some(expires_at) if Utc::now() < expires_at => Ok(expires_at),
        Some(_) => {
            Err(Code::Forbidden.because("The URL has expired. Ask for the file again to get a new one."))
        }
        None => Err(Code::Forbidden.because(
            "The URL's signature is missing or wrong. Keep the query of render_url, and add to it with &.",
        )),
    }
}

fn read_options(query: &mut Query, accept: &str) -> Result<RenderOptions> {
    let bounds = Bounds {
        width: query.take_with("w", Bounds::parse_side)?,
        height: query.take_with("h", Bounds::parse_side)?,
    };
    let fit = query.take("fit")?.unwrap_or(Fit::Inside);
    if fit == Fit::Cover && (bounds.width.is_none() || bounds.height.is_none()) {
        return Err(Invalid::new("fit", "is cover, which needs both `w` and `h` to crop to").into());
    }
    let format = query.take_with("format", |text| match text.parse() {
        Ok(format) => Ok(Some(FormatChoice::Exactly(format))),
        Err(_) if text.eq_ignore_ascii_case("auto") => Ok(None),
        Err(problem) => Err(format!("{problem}, or auto")),
    })?;
    let quality = query.take_with("q", |text| match text.parse() {
        Ok(quality @ 1..=100) => Ok(quality),
        _ => Err("must be a whole number from 1 to 100"),
    })?;
    Ok(RenderOptions {
        bounds,
        fit,
        focus: query.take("focus")?.unwrap_or_default(),
        format: format.flatten().unwrap_or_else(|| FormatChoice::from_accept(accept)),
        quality: quality.unwrap_or(DEFAULT_RENDER_QUALITY),
    })
}

fn check_size(bounds: Bounds, allowed: &[Bounds]) -> Result<()> {
    if allowed.is_empty() || allowed.contains(&bounds) {
        return Ok(());
    }
    let allowed: Vec<_> = allowed.iter().map(Bounds::to_string).collect();
    let detail = format!("This service does not render {bounds}. Its sizes are {}.", allowed.join(", "));
    Err(Code::InvalidRequest.because(detail).at(if bounds.width.is_none() && bounds.height.is_some() {
        "h"
    } else {
        "w"
    }))
}

/// A header that holds a list may be sent as several lines.
fn joined(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let lines: Vec<_> = headers.get_all(name).iter().filter_map(|line| line.to_str().ok()).collect();
    (!lines.is_empty()).then(|| lines.join(","))
}
