//! Finds the project that a command is about.

use anyhow::{Context, Result, bail};
use imgpress_db::{Db, tenants::projects};
use imgpress_model::id::ProjectId;

use crate::command::InProject;

impl InProject {
    /// The project that `--project` names or, without that option, the only one.
    pub(crate) async fn find(self, db: &Db) -> Result<ProjectId> {
        if let Some(name) = self.project {
            let found = projects::find(db, &name).await?;
            return Ok(found
                .with_context(|| format!("there is no project {name}; `project list` shows them"))?
                .id);
        }
        match projects::list(db).await?.as_slice() {
            [only] => Ok(only.id),
            [] => bail!("there is no project yet; make one with `project create NAME`"),
            _ => bail!("there are several projects; choose one with --project"),
        }
    }
}
