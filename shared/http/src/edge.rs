//! API Gateway decodes a path twice and cuts it at `?`, which turns one external id into another. So a stack puts
//! CloudFront in front, which passes the true path and the caller's address in headers (`KeepPath` in the template).

use axum::http::{Uri, uri::PathAndQuery};
use imgpress_model::secret::sha256;
use lambda_http::{Request, request::RequestContext};

/// Anyone can call the gateway directly, so the headers count only beside the distribution's secret.
pub(crate) fn restore_original_request(mut request: Request, secret: Option<&str>) -> Request {
    let header = |name| Some(String::from_utf8_lossy(request.headers().get(name)?.as_bytes()).into_owned());
    // Hashes are compared, so that the time that the comparison takes reveals nothing about the secret.
    if header("x-imgpress-edge").zip(secret).is_none_or(|(sent, secret)| sha256(sent) != sha256(secret)) {
        return request;
    }
    let (path, address) = (header("x-imgpress-path"), header("x-imgpress-address"));
    let target = format!("{}?{}", path.unwrap_or_default(), request.uri().query().unwrap_or_default());
    // An invalid path becomes `/`, which matches no route. Falling back to the gateway's decoded path could name another
    // user.
    *request.uri_mut() = PathAndQuery::try_from(target).map(Uri::from).unwrap_or_default();
    if let Some(RequestContext::ApiGatewayV2(context)) = request.extensions_mut().get_mut() {
        context.http.source_ip = address;
    }
    request
}
