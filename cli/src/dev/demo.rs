//! The demo page, embedded in the program, and the credentials that sign it in.

use std::net::IpAddr;

use axum::{
    Json, Router,
    http::{
        HeaderMap, StatusCode,
        header::{
            CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS,
        },
        uri::Authority,
    },
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use super::seed::DevJson;

/// The bucket is on another loopback port.
const POLICY: &str = "default-src 'self'; img-src 'self' blob: http://127.0.0.1:*; \
                      connect-src 'self' http://127.0.0.1:*; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! assets {
    ($($media_type:literal: $($name:literal)+;)+) => {
        [$($((concat!("/demo/", $name), $media_type, include_str!(concat!("../../demo/", $name)))),+),+]
    };
}

pub fn router(credentials: &DevJson) -> Router {
    let page = ("/", "text/html; charset=utf-8", include_str!("../../demo/index.html"));
    let assets = assets! {
        "image/svg+xml": "icon.svg";
        "text/css": "controls.css" "dialogs.css" "layout.css" "results.css" "theme.css";
        "text/javascript": "compare.js" "curl.js" "dom.js" "format.js" "imgpress.min.js"
            "main.js" "notice.js" "options.js" "results.js" "session.js" "sizes.js" "storage.js";
    };
    let credentials = json!({"api_key": credentials.api_key, "user_id": credentials.user_id});
    let router =
        Router::new().route("/demo/credentials", get(async move |headers| sign_in(&headers, credentials)));
    assets.into_iter().chain([page]).fold(router, |router, (path, media_type, text)| {
        let headers = [
            (CONTENT_TYPE, media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, text)))
    })
}

fn sign_in(headers: &HeaderMap, credentials: Value) -> Response {
    if !is_own_page(headers) {
        let detail = "The demo signs in only on its own page, opened at 127.0.0.1 or localhost.";
        return (StatusCode::FORBIDDEN, Json(json!({"detail": detail}))).into_response();
    }
    ([(CACHE_CONTROL, "no-store")], Json(credentials)).into_response()
}

/// Checking `Host` refuses another site that has pointed its own name at 127.0.0.1. Checking `Origin` and `Sec-Fetch-Site`
/// refuses a page on another origin.
fn is_own_page(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
        return false;
    };
    let is_loopback = host.host().eq_ignore_ascii_case("localhost")
        || host.host().trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback());
    is_loopback
        && headers.get(ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none")
}
