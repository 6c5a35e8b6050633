//! Rewrites the derived schemas into the forms that client generators read correctly. `tests/client/openapi.test.js`
//! runs two generators on the result.

use serde_json::{Map, Value, json};

/// `job_states` gives, for each schema that a job can have, its statuses and the fields that are then always present.
pub fn rewrite(schemas: &mut Value, job_states: &Value) {
    open_free_form_objects(schemas);
    refer_to_page_items(schemas);
    for form in ["ImageForm", "FileForm"] {
        schemas[form] = form_schema(schemas, form);
    }
    split_job_by_state(schemas, job_states);
}

/// Generators take an object that lists no properties for one that may have none.
fn open_free_form_objects(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(open_free_form_objects),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(open_free_form_objects);
            let is_object = keywords.get("type").is_some_and(|kind| *kind == "object" || kind[0] == "object");
            if is_object && !keywords.contains_key("properties") {
                keywords.entry("additionalProperties").or_insert(json!(true));
            }
        }
        _ => {}
    }
}

/// Otherwise a listed file gets another class than a fetched one.
fn refer_to_page_items(schemas: &mut Value) {
    for (name, page) in schemas.as_object_mut().into_iter().flatten() {
        if let Some(item) = name.strip_prefix("Page_") {
            page["properties"]["items"]["items"] = reference(item);
        }
    }
}

fn form_schema(schemas: &Value, name: &str) -> Value {
    let mut form = merged(schemas, &schemas[name]);
    for field in form["properties"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        // A form cannot say null, and a Python client would send the word `None`.
        remove_null(field);
        if field["format"] == "binary" {
            // Most tools know a file by OpenAPI 3.0's `format`. The others would demand a string, were it not for 3.1's
            // spelling, which has no type.
            field["anyOf"] = json!([{"type": "string", "format": "binary"}, {"contentMediaType": "application/octet-stream"}]);
        }
    }
    form
}

fn remove_null(schema: &mut Value) {
    if schema["type"][1] == "null" {
        schema["type"] = schema["type"][0].take();
    } else if schema["oneOf"][0]["type"] == "null" {
        *schema = schema["oneOf"][1].take();
    }
}

/// A webhook's job can lack its URLs, so it keeps the schema in which they are optional.
fn split_job_by_state(schemas: &mut Value, states: &Value) {
    let fields = merged(schemas, &schemas["Job"]);
    let mut choices = Vec::new();
    for (name, state) in states.as_object().into_iter().flatten() {
        let mut schema = fields.clone();
        schema["properties"]["status"] = json!({"type": "string", "enum": state["status"]});
        schema["required"] = items(&fields["required"]).chain(items(&state["required"])).cloned().collect();
        schemas[name] = schema;
        choices.push(reference(name));
    }
    schemas["Job"] = json!({"oneOf": choices});
    schemas["JobFields"] = fields;
    schemas["JobEvent"]["properties"]["data"]["allOf"][0] = reference("JobFields");
}

/// One object with the properties of every part of an `allOf`.
fn merged(schemas: &Value, schema: &Value) -> Value {
    if let Some((_, name)) = schema["$ref"].as_str().and_then(|path| path.rsplit_once('/')) {
        return merged(schemas, &schemas[name]);
    }
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let mut required: Vec<Value> = items(&schema["required"]).cloned().collect();
    for part in items(&schema["allOf"]).map(|part| merged(schemas, part)) {
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        required.extend(items(&part["required"]).cloned());
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}
