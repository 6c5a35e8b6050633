//! Stands in for API Gateway and CloudFront.

use axum::{
    Router,
    body::Body,
    extract::{Path, Request, State},
    http::{HeaderName, HeaderValue, Method, header},
    middleware::{self, Next},
    response::{AppendHeaders, IntoResponse, Response},
    routing::get,
};
use futures_util::StreamExt;
use imgpress_aws::StorageError;
use imgpress_http::{App, Problem};
use imgpress_model::{
    id::ProjectId,
    object::{ObjectHeaders, ObjectKey},
};
use imgpress_render::{CONTENT_SECURITY_POLICY, Renderer};
use imgpress_upload::MAX_BODY_BYTES;
use tokio_util::io::ReaderStream;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use utoipa_axum::router::OpenApiRouter;

/// The routes of both HTTP functions.
pub fn routes() -> OpenApiRouter<App> {
    imgpress_api::routes().merge(imgpress_upload::routes())
}

/// The API and public files. [`with_renders`] adds render URLs.
pub fn router(app: App) -> Router {
    let public = imgpress_http::wrap(Router::new().route("/public/{project}/{name}", get(public_object)));
    let api = imgpress_http::service(routes(), app.clone());
    (public.with_state(app).layer(middleware::map_response(allow_any_origin)))
        .fallback_service(api.layer(middleware::from_fn(receive_whole_body)).layer(cors()))
}

pub fn with_renders(router: Router, renderer: Renderer) -> Router {
    imgpress_render::router(renderer)
        .layer(middleware::map_response(allow_any_origin))
        .fallback_service(router)
}

/// As the stack's public distribution does.
async fn allow_any_origin(response: Response) -> impl IntoResponse {
    ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], response)
}

fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(|origin, _| is_loopback(origin)))
        .allow_methods([Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::LOCATION, header::RETRY_AFTER, HeaderName::from_static("x-request-id")])
        .vary([header::ORIGIN])
}

fn is_loopback(origin: &HeaderValue) -> bool {
    let url = origin.to_str().ok().and_then(|origin| reqwest::Url::parse(origin).ok());
    url.is_some_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")))
}

/// Reads the whole body before the handler runs, as API Gateway does. An answer to a client that is still sending would
/// reset the connection, and the client would never see it. Past the limit, only enough is kept to be refused.
async fn receive_whole_body(request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let (mut chunks, mut kept) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        match chunk {
            Ok(chunk) if kept.len() <= MAX_BODY_BYTES => kept.extend_from_slice(&chunk),
            Ok(_) => {}
            Err(_) => {
                return imgpress_http::Code::InvalidRequest
                    .because("The body was cut short.")
                    .into_response();
            }
        }
    }
    next.run(Request::from_parts(parts, kept.into())).await
}

async fn public_object(
    State(app): State<App>,
    Path((project, name)): Path<(String, String)>,
) -> imgpress_http::Result<impl IntoResponse> {
    let missing = || Problem::not_found("public file");
    let project: ProjectId = project.parse().map_err(|_| missing())?;
    // Nothing that could lead out of `public/`.
    if name.starts_with('.')
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    {
        return Err(missing());
    }
    let object = match app.bucket.get(&ObjectKey(format!("public/{project}/{name}"))).await {
        Err(StorageError::Missing) => return Err(missing()),
        object => object?,
    };
    let ObjectHeaders { content_type, content_disposition, cache_control, .. } = object.stored.headers;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_DISPOSITION, content_disposition),
        (header::CACHE_CONTROL, cache_control),
        (header::CONTENT_LENGTH, object.stored.size.to_string()),
        (header::ETAG, object.stored.etag),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY.to_owned()),
    ];
    let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());
    Ok((AppendHeaders(headers), Body::from_stream(ReaderStream::new(object.body.into_async_read()))))
}
