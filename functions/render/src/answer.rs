//! A render's status and headers, which decide who may keep it and for how long.

use axum::{
    http::{HeaderName, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use imgpress_aws::Urls;
use imgpress_http::Result;
use imgpress_model::render::FormatChoice;

use crate::{renderer::Rendered, request::RenderRequest};

/// The stack's `PublicHeaders` adds the same to stored files.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

// Without `stale-if-error=0`, CloudFront serves an expired copy while it cannot reach this function. It is assumed to serve
// none after a throttled request's 429 either. It also keeps nothing for longer than the stack's `EdgeCacheSeconds`.
const FOR_A_YEAR: &str = "public, max-age=31536000, immutable, stale-if-error=0";
/// A render that was too slow once may fit the next time.
const FOR_FIVE_MINUTES: &str = "public, max-age=300, stale-if-error=0";
/// With no `max-age`, every cache goes by the `Expires` header, however late it got its copy. It is `public` so that
/// CloudFront may keep it, under a key that includes the signature.
const UNTIL_EXPIRES: &str = "public, must-revalidate, stale-if-error=0";

pub async fn to(request: &RenderRequest, rendered: Rendered, urls: &Urls) -> Result<Response> {
    Ok(match rendered {
        Rendered::Picture { output, etag } => {
            let own =
                [(header::ETAG, etag), (header::CONTENT_TYPE, output.info.format.mime_type().to_owned())];
            (headers(request, FOR_A_YEAR), own, output.bytes).into_response()
        }
        Rendered::Unchanged { etag } => {
            (StatusCode::NOT_MODIFIED, headers(request, FOR_A_YEAR), [(header::ETAG, etag)]).into_response()
        }
        Rendered::OverLimit => {
            let stored = match request.expires_at {
                Some(expires_at) => urls.link_until(&request.key, expires_at).await?,
                None => urls.link(&request.key, None).await?,
            };
            (StatusCode::FOUND, headers(request, FOR_FIVE_MINUTES), [(header::LOCATION, stored.url)])
                .into_response()
        }
    })
}

fn headers(request: &RenderRequest, if_public: &str) -> AppendHeaders<Vec<(HeaderName, String)>> {
    let mut headers = vec![(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY.to_owned())];
    match request.expires_at {
        Some(expires_at) => headers.extend([
            (header::CACHE_CONTROL, UNTIL_EXPIRES.to_owned()),
            (header::EXPIRES, expires_at.format("%a, %d %b %Y %H:%M:%S GMT").to_string()),
        ]),
        None => headers.push((header::CACHE_CONTROL, if_public.to_owned())),
    }
    if matches!(request.options.format, FormatChoice::Auto { .. }) {
        headers.push((header::VARY, "Accept".to_owned()));
    }
    AppendHeaders(headers)
}
