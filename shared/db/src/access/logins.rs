//! What a login looks up, and how wrong passwords are slowed.

use imgpress_model::{
    caller::Subject,
    id::{IntegrationId, ProjectId, SpaceId, UserId},
    preset::PresetName,
    scope::{Scope, SubjectKind},
    secret,
};

use crate::{Db, Result, schema::version, sql::query::Query};

/// Bounds the hashing that one address can cause, with room for an office behind one router.
pub const LOGINS_PER_ADDRESS_PER_MINUTE: i32 = 600;
/// How many wrong passwords one address may try for one account before it must wait. The wait starts at a second, and
/// doubles with each further failure.
pub const FREE_FAILURES: i32 = 5;
/// Once an account has had this many wrong passwords from all addresses together, an address waits after its first.
pub const FREE_FAILURES_PER_ACCOUNT: i32 = 50;
pub const LONGEST_WAIT_SECONDS: i32 = 900;

record! {
    /// The integration whose key a login was sent with.
    pub struct LoginIntegration {
        pub id: IntegrationId,
        pub project_id: ProjectId,
        pub kind: SubjectKind,
        pub scopes: Vec<Scope>,
        pub presets: Option<Vec<PresetName>>,
        pub token_ttl_seconds: i32,
        /// The seconds to wait, if the caller's address has tried too many logins.
        pub retry_after: Option<i32>,
    }
}

/// Finds the integration and counts the request against the address.
pub async fn find_integration(db: &Db, key: &str, address: &str) -> Result<Option<LoginIntegration>> {
    db.optional(sql!(
        "SELECT *, count_request(project_id, md5(id::text || {address})::uuid, {rate}) AS retry_after
         FROM integrations WHERE hash = {hash} AND disabled_at IS NULL AND {is_supported}",
        is_supported = version::is_supported(),
        hash = secret::sha256(key),
        address,
        rate = LOGINS_PER_ADDRESS_PER_MINUTE,
    ))
    .await
}

#[derive(Debug, Clone)]
pub enum AccountName {
    ExternalId(String),
    SpaceId(SpaceId),
    SpaceLogin(String),
}

record! {
    pub struct Account {
        project_id: ProjectId,
        user_id: UserId,
        space_id: Option<SpaceId>,
        pub password_hash: Option<String>,
    }
}

impl Account {
    pub fn subject(&self) -> Subject {
        Subject { project: self.project_id, user: self.user_id, space: self.space_id }
    }
}

/// One try at one name from one address. The name need not exist: a missing account is slowed like a real one.
pub struct Attempt<'a> {
    pub project: ProjectId,
    pub name: &'a AccountName,
    pub address: &'a str,
}

impl Attempt<'_> {
    pub async fn account(&self, db: &Db) -> Result<Option<Account>> {
        let project = self.project;
        let space_where = |has_name| {
            sql!(
                "SELECT project_id, user_id, id AS space_id, password_hash FROM spaces
                 WHERE project_id = {project} AND deleted_at IS NULL AND {has_name}",
                project,
                has_name,
            )
        };
        db.optional(match self.name {
            AccountName::ExternalId(external_id) => sql!(
                "SELECT project_id, id AS user_id, NULL::uuid AS space_id, password_hash FROM users
                 WHERE project_id = {project} AND deleted_at IS NULL AND external_id = {external_id}",
                project,
                external_id,
            ),
            AccountName::SpaceId(id) => space_where(sql!("id = {id}", id)),
            AccountName::SpaceLogin(login) => space_where(sql!("lower(login) = lower({login})", login)),
        })
        .await
    }

    /// Only an address that has itself failed ever waits, so no stranger can lock the owner out.
    pub async fn seconds_to_wait(&self, db: &Db) -> Result<Option<i32>> {
        let wait: Option<i32> = db
            .optional_value(sql!(
                "SELECT ceil(extract(epoch FROM failed_at - now())
                             + least(2 ^ least(failures - free, 20), {longest_wait}))::integer
                 FROM login_failures, LATERAL (
                     SELECT CASE WHEN sum(failures) > {free_per_account} THEN 1 ELSE {free_per_address} END AS free
                     FROM (SELECT failures FROM login_failures WHERE account = {account} LIMIT {free_per_account} + 1)
                         all_addresses) allowance
                 WHERE account = {account} AND address = {address} AND failures >= free",
                account = self.name_hash(),
                address = self.address,
                free_per_address = FREE_FAILURES,
                free_per_account = FREE_FAILURES_PER_ACCOUNT,
                longest_wait = LONGEST_WAIT_SECONDS,
            ))
            .await?;
        Ok(wait.filter(|seconds| *seconds > 0))
    }

    pub async fn record_failure(&self, db: &Db) -> Result<()> {
        db.run(sql!(
            "INSERT INTO login_failures AS f (account, address, failures, failed_at) VALUES ({account}, {address}, 1, now())
             ON CONFLICT (account, address) DO UPDATE SET failures = f.failures + 1, failed_at = now()",
            account = self.name_hash(),
            address = self.address,
        ))
        .await
    }

    pub async fn forget_failures(&self, db: &Db) -> Result<()> {
        db.run(sql!(
            "DELETE FROM login_failures WHERE account = {account} AND address = {address}",
            account = self.name_hash(),
            address = self.address,
        ))
        .await
    }

    /// Only a hash of the name is stored, because people sometimes type their password into the name field.
    fn name_hash(&self) -> Vec<u8> {
        let name = match self.name {
            AccountName::ExternalId(id) => format!("user {id}"),
            AccountName::SpaceId(id) => format!("space {id}"),
            AccountName::SpaceLogin(login) => format!("login {}", login.to_lowercase()),
        };
        secret::sha256(format!("{} {name}", self.project))
    }
}
