//! Speaks HTTP to the router in the caller's own task, where a crash point can stop it.

use std::net::SocketAddr;

use axum::{
    Router,
    extract::ConnectInfo,
    http::{HeaderMap, Method},
};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use reqwest::{
    RequestBuilder,
    multipart::{Form, Part},
};
use serde_json::{Value, json};
use tower::ServiceExt;

/// Requests to it go to the router, and never to a socket.
pub(crate) const BASE_URL: &str = "http://imgpress.invalid";

#[derive(Clone)]
pub struct Client {
    pub(crate) router: Router,
    pub(crate) http: reqwest::Client,
    pub bearer: Option<String>,
    /// Stand for `{user}` and `{space}` in a path.
    pub user_id: String,
    pub space_id: String,
}

pub struct Call {
    router: Router,
    request: RequestBuilder,
    from: SocketAddr,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
}

/// A JSON string's text.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

impl Client {
    #[must_use]
    pub fn with(&self, bearer: &str) -> Self {
        Self { bearer: Some(bearer.to_owned()), ..self.clone() }
    }

    #[must_use]
    pub fn anonymous(&self) -> Self {
        Self { bearer: None, ..self.clone() }
    }

    /// This credential, under the other's paths.
    #[must_use]
    pub fn on(&self, other: &Self) -> Self {
        Self { user_id: other.user_id.clone(), space_id: other.space_id.clone(), ..self.clone() }
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        let path = path.replace("{space}", &format!("{{user}}/spaces/{}", self.space_id));
        let path = path.replace("{user}", &format!("/project/users/{}", self.user_id));
        let mut request =
            self.http.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{BASE_URL}{path}"));
        if let Some(bearer) = &self.bearer {
            request = request.bearer_auth(bearer);
        }
        Call { router: self.router.clone(), request, from: ([127, 0, 0, 1], 1).into() }
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    pub fn post(&self, path: &str, body: Value) -> Call {
        self.call("POST", path).json(&body)
    }

    pub fn put(&self, path: &str, body: Value) -> Call {
        self.call("PUT", path).json(&body)
    }

    pub fn patch(&self, path: &str, body: Value) -> Call {
        self.call("PATCH", path).json(&body)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.call("DELETE", path)
    }

    pub fn upload(&self, image: &[u8], fields: &[(&str, &str)]) -> Call {
        self.call("POST", "{user}/images").form("image", "photo.png", image, fields)
    }

    pub fn store(&self, filename: &str, bytes: &[u8], fields: &[(&str, &str)]) -> Call {
        self.call("POST", "{user}/files").form("file", filename, bytes, fields)
    }

    /// Starts a direct upload.
    pub fn reserve(&self, size: usize, mut fields: Value) -> Call {
        (fields["filename"], fields["size"]) = (json!("photo.png"), json!(size));
        self.post("{user}/uploads", fields)
    }

    /// Sends a direct upload's bytes, and returns the bucket's status.
    pub async fn send(&self, upload: &Value, bytes: &[u8]) -> u16 {
        self.http
            .put(text(&upload["url"]))
            .header("content-length", bytes.len())
            .body(bytes.to_vec())
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    pub fn complete(&self, upload: &Value) -> Call {
        self.call("POST", &format!("/project/uploads/{}/complete", text(&upload["upload_id"])))
    }

    /// The job that an answer names.
    pub async fn job(&self, of: &Value) -> Value {
        self.get(&format!("/project/jobs/{}", text(&of["job_id"]))).await.is(200)
    }

    /// A request to the file that an answer names.
    pub fn file_call(&self, method: &str, of: &Value, rest: &str) -> Call {
        self.call(method, &format!("/project/files/{}{rest}", text(of.get("file_id").unwrap_or(&of["id"]))))
    }

    pub fn copy(&self, of: &Value, fields: Value) -> Call {
        self.file_call("POST", of, "/copy").json(&fields)
    }

    pub fn make(&self, of: &Value, visibility: &str) -> Call {
        self.file_call("PATCH", of, "").json(&json!({"visibility": visibility}))
    }

    pub fn change(&self, of: &Value, changes: Value) -> Call {
        self.file_call("PATCH", of, "").json(&changes)
    }

    pub fn trash(&self, of: &Value) -> Call {
        self.file_call("DELETE", of, "")
    }

    pub fn purge(&self, of: &Value) -> Call {
        self.file_call("DELETE", of, "?purge=true")
    }

    pub fn restore(&self, of: &Value) -> Call {
        self.file_call("POST", of, "/restore")
    }

    pub fn block(&self, of: &Value) -> Call {
        self.file_call("PUT", of, "/block").json(&json!({"reason": "Counterfeit"}))
    }

    pub fn unblock(&self, of: &Value) -> Call {
        self.file_call("DELETE", of, "/block")
    }

    /// `live`, `trashed`, `blocked` or `gone`.
    pub async fn state(&self, of: &Value) -> &'static str {
        for state in ["live", "trashed", "blocked"] {
            if self.file_call("GET", of, "").query("state", state).await.status == 200 {
                return state;
            }
        }
        "gone"
    }

    pub async fn file(&self, of: &Value) -> Value {
        self.file_call("GET", of, "").await.is(200)
    }

    /// Fetches the `url` of a job, a file or a variant, with no credential.
    pub async fn fetch(&self, of: &Value) -> Answer {
        if let Some(path) = text(&of["url"]).strip_prefix(BASE_URL) {
            return self.anonymous().get(path).await;
        }
        let response = self.http.get(text(&of["url"])).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, bytes: response.bytes().await.unwrap() }
    }

    /// Follows `/content` to the bytes of the file that an answer names.
    pub async fn content(&self, of: &Value) -> Answer {
        self.fetch(&json!({"url": self.file_call("GET", of, "/content").await.header("location")})).await
    }

    /// Requests the `render_url` of a job or a file with more parameters, and with no credential.
    pub fn render(&self, of: &Value, parameters: &str) -> Call {
        let path = text(&of["render_url"]).strip_prefix(BASE_URL).unwrap();
        self.anonymous().get(&format!("{path}{}{parameters}", if path.contains('?') { '&' } else { '?' }))
    }

    pub async fn storage_used(&self) -> u64 {
        let path = if self.space_id.is_empty() { "{user}" } else { "{space}" };
        self.get(path).await.is(200)["storage_used"].as_u64().unwrap()
    }

    /// Every item of a listing, page by page.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(path).query("cursor", &cursor).await.is(200);
            items.append(page["items"].as_array_mut().unwrap());
            let Some(next) = page["next_cursor"].as_str() else { return items };
            cursor = next.to_owned();
        }
    }
}

impl Call {
    fn change(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: change(self.request), ..self }
    }

    #[must_use]
    pub fn header(self, name: &str, value: &str) -> Self {
        self.change(|request| request.header(name, value))
    }

    #[must_use]
    pub fn idempotent(self, key: &str) -> Self {
        self.header("Idempotency-Key", key)
    }

    #[must_use]
    pub fn query(self, name: &str, value: &str) -> Self {
        self.change(|request| request.query(&[(name, value)]))
    }

    #[must_use]
    pub fn json(self, body: &Value) -> Self {
        self.change(|request| request.json(body))
    }

    #[must_use]
    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        self.change(|request| request.body(body))
    }

    #[must_use]
    pub fn form(self, file_field: &str, filename: &str, bytes: &[u8], fields: &[(&str, &str)]) -> Self {
        let form = Form::new()
            .part(file_field.to_owned(), Part::bytes(bytes.to_vec()).file_name(filename.to_owned()));
        let form =
            fields.iter().fold(form, |form, (name, value)| form.text(name.to_string(), value.to_string()));
        self.change(|request| request.multipart(form))
    }

    /// As if it came from 127.0.0.`host`.
    #[must_use]
    pub fn from_host(self, host: u8) -> Self {
        Self { from: ([127, 0, 0, host], 1).into(), ..self }
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let mut request = axum::http::Request::try_from(self.request.build().unwrap()).unwrap();
            request.extensions_mut().insert(ConnectInfo(self.from));
            let (parts, body) = self.router.oneshot(request).await.unwrap().into_parts();
            assert!(parts.headers.contains_key("x-request-id"));
            let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            Answer { status: parts.status.as_u16(), headers: parts.headers, bytes }
        })
    }
}

impl Answer {
    /// Null for an empty body.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.json());
        self.json()
    }

    /// Asserts a whole problem document.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        let problem = self.is(status);
        assert_eq!((&problem["code"], &problem["status"]), (&json!(code), &json!(status)), "{problem}");
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert!(text(&problem["detail"]).ends_with('.') && problem["title"].is_string(), "{problem}");
        assert_eq!(self.headers.contains_key("retry-after"), matches!(status, 429 | 503));
        problem
    }

    /// Asserts a 400 that names the field.
    #[track_caller]
    pub fn blames(&self, field: &str) {
        let problem = self.refused(400, "invalid_request");
        assert_eq!(problem["field"], field, "{problem}");
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {:?}", self.headers)).to_str().unwrap()
    }
}
