//! Every route but the uploads: logins, users, spaces, files, jobs, webhook settings and the console.

mod console;
mod content;
mod deleted_owners;
mod exposure;
mod file_lists;
mod files;
mod jobs;
mod keys;
mod logins;
mod moderation;
mod passwords;
mod presets;
mod project;
mod service;
mod sources;
mod spaces;
mod styles;
mod tokens;
mod trash;
mod uploads;
mod users;
mod webhooks;

use imgpress_http::{App, openapi::by_id_and_external_id};
use utoipa_axum::{router::OpenApiRouter, routes};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(service::health))
        .routes(routes!(service::openapi))
        .merge(console::router().into())
        .routes(routes!(logins::log_in_user))
        .routes(routes!(logins::log_in_space))
        .routes(routes!(tokens::describe_credential))
        .routes(routes!(tokens::log_out))
        .routes(routes!(tokens::revoke_token))
        .merge(by_id_and_external_id(routes!(tokens::mint_user_token, tokens::revoke_user_tokens)))
        .merge(by_id_and_external_id(routes!(tokens::mint_space_token, tokens::revoke_space_tokens)))
        .routes(routes!(users::create_user, users::list_users))
        .routes(routes!(users::put_user))
        .merge(by_id_and_external_id(routes!(users::get_user, users::update_user, users::delete_user)))
        .merge(by_id_and_external_id(routes!(spaces::create_space, spaces::list_spaces)))
        .merge(by_id_and_external_id(routes!(spaces::get_space, spaces::update_space, spaces::delete_space)))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .merge(by_id_and_external_id(routes!(file_lists::list_files)))
        .routes(routes!(file_lists::list_project_files))
        .routes(routes!(files::get_file, files::update_file, trash::delete_file))
        .routes(routes!(content::get_content, content::head_content))
        .routes(routes!(trash::restore_file))
        .routes(routes!(sources::attach_source))
        .routes(routes!(moderation::block_file, moderation::lift_block))
        .routes(routes!(moderation::list_similar_files))
        .merge(by_id_and_external_id(routes!(uploads::list_uploads)))
        .routes(routes!(project::list_plans))
        .routes(routes!(project::put_plan))
        .routes(routes!(presets::list_presets))
        .routes(routes!(presets::get_preset_options))
        .routes(routes!(presets::put_preset, presets::get_preset, presets::delete_preset))
        .routes(routes!(styles::list_styles))
        .routes(routes!(styles::put_style, styles::get_style, styles::delete_style))
        .routes(routes!(project::get_stats))
        .routes(routes!(keys::list_keys))
        .routes(routes!(webhooks::put_webhook, webhooks::get_webhook, webhooks::delete_webhook))
        .routes(routes!(webhooks::rotate_secret))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(webhooks::resend_delivery))
}
