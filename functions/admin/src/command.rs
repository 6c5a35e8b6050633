//! The commands, as the command line spells them and as the function receives them.

use std::str::FromStr;

use clap::{Args, Subcommand, value_parser};
use imgpress_model::{
    id::{IntegrationId, KeyId},
    preset::PresetName,
    scope::{MAX_TOKEN_SECONDS, Scope, SubjectKind},
};
use serde::{Deserialize, Serialize};

use crate::audit;

#[derive(Debug, Subcommand, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Bring the schema up to date
    Migrate,
    /// Projects: one for each app
    #[command(subcommand)]
    Project(ProjectCommand),
    /// API keys: a server's secret
    #[command(subcommand)]
    Key(KeyCommand),
    /// Integration keys: shipped inside an app, to open one login
    #[command(subcommand)]
    Integration(IntegrationCommand),
    /// Count the database's connections: who holds them, and how many are free
    Connections,
    /// Check counters, charges, objects and jobs against each other; exits 1 on a mismatch
    Audit(audit::Options),
}

#[derive(Debug, Subcommand, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum ProjectCommand {
    /// Create a project, and print its first API key, which has every scope
    Create {
        name: String,
        /// Its jobs in flight at once, in place of MAX_INFLIGHT_PER_PROJECT
        #[arg(long, value_name = "N")]
        max_inflight: Option<Limit>,
    },
    /// List the projects
    List,
    /// Change a project's cap on jobs in flight
    Set {
        /// Its name or id
        project: String,
        /// A number, or none to follow MAX_INFLIGHT_PER_PROJECT
        #[arg(long, value_name = "N")]
        max_inflight: Limit,
    },
}

#[derive(Debug, Subcommand, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum KeyCommand {
    /// Create an API key, and print it this once
    Create {
        #[command(flatten)]
        #[serde(flatten)]
        of: InProject,
        /// What the key is for
        #[arg(long)]
        name: Option<String>,
        /// Separated by commas; all by default
        #[arg(long, value_delimiter = ',')]
        scopes: Option<Vec<Scope>>,
        /// Requests a minute, for the key and for each subject of its tokens, or none; 6000 by default
        #[arg(long, value_name = "N")]
        rate: Option<Limit>,
    },
    /// List a project's API keys
    List(InProject),
    /// End a key, and every token that it minted
    Revoke { id: KeyId },
}

#[derive(Debug, Subcommand, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum IntegrationCommand {
    /// Create an integration, and print its key this once
    Create {
        #[command(flatten)]
        #[serde(flatten)]
        of: InProject,
        /// The login that it opens: user or space
        #[arg(long)]
        kind: SubjectKind,
        /// Which app or build it is for
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        policy: PolicyChanges,
    },
    /// List a project's integrations
    List(InProject),
    /// Change an integration's policy; a narrower one applies to its live tokens at once
    Set {
        id: IntegrationId,
        #[command(flatten)]
        #[serde(flatten)]
        policy: PolicyChanges,
    },
    /// Close its login, and end its tokens
    Disable { id: IntegrationId },
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct InProject {
    /// Its name or id; needed once there is more than one
    #[arg(long)]
    pub project: Option<String>,
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct PolicyChanges {
    /// Its tokens' scopes, separated by commas
    #[arg(long, value_delimiter = ',')]
    pub scopes: Option<Vec<Scope>>,
    /// Make its tokens limited: they can write only by uploading with these presets, separated by commas
    #[arg(long, value_delimiter = ',')]
    pub presets: Option<Vec<PresetName>>,
    /// Lift that limit for later logins
    #[arg(long, conflicts_with = "presets")]
    #[serde(default)]
    pub unlimited: bool,
    /// Its tokens' lifetime; 3600 at first
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..=i64::from(MAX_TOKEN_SECONDS)))]
    pub ttl_seconds: Option<i32>,
    /// Requests a minute for each user or space, or none; 600 at first
    #[arg(long, value_name = "N")]
    pub rate: Option<Limit>,
}

/// A positive number, or `none`. Not an `Option`, where JSON would lose the difference from "leave it alone".
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    None,
    #[serde(untagged)]
    Of(i32),
}

impl Limit {
    pub fn number(self) -> Option<i32> {
        if let Self::Of(number) = self { Some(number) } else { None }
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().parse() {
            Ok(number @ 1..) => Ok(Self::Of(number)),
            _ if text.trim().eq_ignore_ascii_case("none") => Ok(Self::None),
            _ => Err("must be a whole number from 1 up, or none"),
        }
    }
}
