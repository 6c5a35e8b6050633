use anyhow::{Result, bail};
use imgpress_db::{Db, tenants::projects};
use imgpress_model::text;
use serde_json::{Value, json};

use crate::{
    command::{InProject, Limit, ProjectCommand},
    credentials,
};

pub async fn run(db: &Db, command: ProjectCommand) -> Result<Value> {
    match command {
        ProjectCommand::Create { name, max_inflight } => {
            let name = text::name("name", &name)?;
            let project = match projects::create(db, &name, max_inflight.and_then(Limit::number)).await {
                Err(error) if error.violates(projects::UNIQUE_NAME) => {
                    bail!("there is already a project named {name}")
                }
                created => created?,
            };
            let mut answer = json!(project);
            answer["api_key"] =
                credentials::create_key(db, project.id, "first", None, None).await?["api_key"].take();
            Ok(answer)
        }
        ProjectCommand::List => Ok(json!(projects::list(db).await?)),
        ProjectCommand::Set { project, max_inflight } => {
            let id = InProject { project: Some(project) }.find(db).await?;
            Ok(json!(projects::set_max_inflight(db, id, max_inflight.number()).await?))
        }
    }
}
