//! Completes the OpenAPI document that the handlers' annotations start, with what all routes have in common.

mod schemas;

use imgpress_views::{FileEvent, JobEvent, UserErasedEvent};
use serde_json::{Value, json};
use utoipa::{OpenApi, openapi::path::PathItem};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::{App, Problem};

const BY_ID: &str = "/project/users/{user_id}";
const BY_EXTERNAL_ID: &str = "/project/users/ext/{external_id}";

/// Serves routes that are annotated under `{user_id}` both there and under `ext/{external_id}`.
pub fn by_id_and_external_id(routes: UtoipaMethodRouter<App>) -> OpenApiRouter<App> {
    let (schemas, mut paths, handlers) = routes.clone();
    let rename = |(path, mut item): (String, PathItem)| {
        for operation in
            [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.operation_id = operation.operation_id.take().map(|id| id + "_by_external_id");
        }
        (path.replace(BY_ID, BY_EXTERNAL_ID), item)
    };
    paths.paths = paths.paths.into_iter().map(rename).collect();
    OpenApiRouter::new().routes(routes).routes((schemas, paths, handlers))
}

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, FileEvent, JobEvent, UserErasedEvent)))]
struct Shared;

/// `common.json` holds the prose, the security schemes, the error answers and the examples.
pub fn document(routes: OpenApiRouter<App>) -> Value {
    let common: Value = serde_json::from_str(include_str!("common.json")).expect("the file is JSON");
    let mut document = json!(Shared::openapi().merge_from(routes.into_openapi()));
    for part in ["info", "tags"] {
        document[part] = common[part].clone();
    }
    for (name, event) in entries(&common["webhooks"]) {
        document["webhooks"][name]["post"] = webhook(event);
    }
    document["info"]["version"] = json!(env!("CARGO_PKG_VERSION"));
    document["components"]["securitySchemes"] = common["securitySchemes"].clone();
    for (status, error) in entries(&common["errors"]) {
        document["components"]["responses"][format!("Error{status}")] = error_answer(status, error);
    }
    schemas::rewrite(&mut document["components"]["schemas"], &common["jobStates"]);
    for (schema, example) in entries(&common["examples"]) {
        document["components"]["schemas"][schema]["examples"] = json!([example]);
    }
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            complete_answers(operation);
        }
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        item["parameters"] =
            names.map(|name| path_parameter(name, &common["pathParameters"][name])).collect();
    }
    document
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn webhook(event: &Value) -> Value {
    let header = |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}});
    let body =
        json!({"$ref": format!("#/components/schemas/{}", event["body"].as_str().unwrap_or_default())});
    json!({
        "operationId": event["operationId"],
        "tags": ["webhooks"],
        "summary": event["summary"],
        "description": "Sent at least once, and signed as the Standard Webhooks specification says.",
        "parameters": (["webhook-id", "webhook-timestamp", "webhook-signature"].map(header)),
        "requestBody": {"required": true, "content": {"application/json": {"schema": body}}},
        "responses": {"2XX": {"description": "Received. Any other answer is retried."}},
    })
}

fn path_parameter(name: &str, schema: &Value) -> Value {
    let schema = if schema.is_null() { &json!({"type": "string", "format": "uuid"}) } else { schema };
    json!({"name": name, "in": "path", "required": true, "schema": schema})
}

/// A handler lists only the error statuses that are its own, and needs no more than their numbers.
fn complete_answers(operation: &mut Value) {
    let is_guarded = operation.get("security").is_some();
    let shared: &[&str] = if is_guarded { &["400", "401", "403", "404", "429", "500", "503"] } else { &[] };
    let Some(answers) = operation["responses"].as_object_mut() else { return };
    answers.extend(shared.iter().map(|status| (status.to_string(), Value::Null)));
    for (status, answer) in answers {
        if status.as_str() >= "400" {
            *answer = json!({"$ref": format!("#/components/responses/Error{status}")});
        } else {
            answer["headers"]["x-request-id"] = request_id_header();
        }
    }
}

fn error_answer(status: &str, error: &Value) -> Value {
    let mut example = error["example"].clone();
    example["status"] = json!(status.parse::<u16>().ok());
    let mut answer = json!({
        "description": error["description"],
        "headers": {"x-request-id": request_id_header()},
        "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}, "example": example}},
    });
    if matches!(status, "429" | "503") {
        answer["headers"]["Retry-After"] =
            json!({"description": "Seconds to wait.", "required": true, "schema": {"type": "integer"}});
    }
    answer
}

fn request_id_header() -> Value {
    json!({"description": "Finds the request in the logs.", "required": true, "schema": {"type": "string"}})
}
