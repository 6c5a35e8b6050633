//! Reads a render URL, and refuses a wrong one before anything is fetched.
//!
//! The signature is our own and not CloudFront's, so that a client can choose the size without signing again.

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
    object::{ObjectKey, Visibility},
    render_path::{RenderPath, View},
    style::StyleName,
};

use crate::{
    parameters,
    renderer::{Order, Renderer, no_picture},
};

pub struct RenderRequest {
    pub order: Order,
    /// None for a public picture.
    pub expires_at: Option<DateTime<Utc>>,
    /// The name to save it under, without an extension.
    pub download: Option<String>,
    pub if_none_match: Option<String>,
}

impl FromRequestParts<Renderer> for RenderRequest {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, renderer: &Renderer) -> Result<Self> {
        let signer = (renderer.urls.render_signer.as_ref())
            .ok_or_else(|| Code::NotFound.because("This service's operator has turned rendering off."))?;
        let path = Path::<(String, String, String)>::from_request_parts(parts, &()).await.ok();
        let path = path
            .and_then(|Path((area, project, name))| RenderPath::parse(&area, &project, &name))
            .ok_or_else(no_picture)?;
        // Parameters that are not taken are ignored, since links gather them.
        let mut query = Query::from_request_parts(parts, &()).await?;
        let (style, expires_at) = match path.key.visibility() {
            Visibility::Public => (path.key.style(), None),
            Visibility::Private => {
                let style = query.take("style")?;
                let expires_at = check_signature(signer, &path.key, style.as_ref(), &mut query)?;
                (style, Some(expires_at))
            }
        };
        let (options, download) = if path.view == View::Stored {
            // Without a style, this view would give any variant clean and skip the list of allowed sizes.
            style.as_ref().ok_or_else(no_picture)?;
            (parameters::ignored(), None)
        } else {
            let accept = joined(&parts.headers, ACCEPT).unwrap_or_default();
            (
                parameters::options(&mut query, &accept, &renderer.allowed_sizes)?,
                parameters::download(&mut query)?,
            )
        };
        let if_none_match = joined(&parts.headers, IF_NONE_MATCH);
        Ok(Self { order: Order { path, style, options }, expires_at, download, if_none_match })
    }
}

/// Returns when the URL expires.
fn check_signature(
    signer: &RenderSigner,
    key: &ObjectKey,
    style: Option<&StyleName>,
    query: &mut Query,
) -> Result<DateTime<Utc>> {
    let (expiry, signature) = (query.text("exp")?, query.text("sig")?);
    let signed = expiry.parse().ok().filter(|seconds| signer.has_signed(key, style, *seconds, &signature));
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

/// A header that holds a list may be sent as several lines.
fn joined(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let lines: Vec<_> = headers.get_all(name).iter().filter_map(|line| line.to_str().ok()).collect();
    (!lines.is_empty()).then(|| lines.join(","))
}
