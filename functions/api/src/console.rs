//! Serves the console, whose source is in `clients/console`. It is one document, so it costs one invocation and a deploy
//! cannot mix two releases' parts. Its policy names the script by hash, so nothing that a user has stored can run in it.

use std::sync::LazyLock;

use axum::{
    Router,
    extract::State,
    http::header,
    response::{Html, IntoResponse},
    routing::get,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use imgpress_http::{App, Code, Result};
use imgpress_model::secret::sha256;

const SCRIPT: &str = include_str!("../console/main.min.js");
const STYLES: &str = include_str!("../console/main.min.css");

static PAGE: LazyLock<String> = LazyLock::new(|| {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>imgpress console</title>
<style>{STYLES}</style>
<script type="module">{SCRIPT}</script>
<body><noscript>The console needs JavaScript.</noscript>"#
    )
});

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [script, styles] = [SCRIPT, STYLES].map(|text| BASE64_STANDARD.encode(sha256(text)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{styles}'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'"
    )
});

/// The page itself picks the view from the path.
pub fn router() -> Router<App> {
    ["/console", "/console/", "/console/{*view}"]
        .into_iter()
        .fold(Router::new(), |router, path| router.route(path, get(page)))
}

async fn page(State(app): State<App>) -> Result<impl IntoResponse> {
    if !app.has_console {
        return Err(Code::NotFound.because("This service's operator has turned the console off."));
    }
    let [public, bucket] = app.urls.origins().await?;
    // The page follows the redirect from `/content` to the bucket.
    let policy = format!("{}; connect-src 'self' {bucket}; img-src data: {public} {bucket}", *POLICY);
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        // A view's URL can hold a user's external id.
        (header::REFERRER_POLICY, "no-referrer".into()),
    ];
    Ok((headers, Html(PAGE.as_str())))
}
