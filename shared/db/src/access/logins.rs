//! What a login looks up, and how wrong passwords are slowed.

use std::time::Duration;

use imgpress_model::{
    caller::Subject,
    id::{IntegrationId, ProjectId, SpaceId, UserId},
    preset::PresetName,
    scope::{Scope, SubjectKind},
    secret,
};

use crate::{
    Db, Result,
    schema::version,
    sql::{query::Query, statement::Sql},
};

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

    /// Counts the guess as a failure before it is checked, so that guesses which come together meet the same limit as
    /// those which come one by one. Returns the seconds to wait if it may not be checked.
    ///
    /// Only an address that has itself failed ever waits, so no stranger can lock the owner out.
    pub async fn begin(&self, db: &Db) -> Result<Option<i32>> {
        record! {
            struct Refusal {
                seconds: i32,
                is_undecided: bool,
            }
        }
        loop {
            let is_counted = db
                .returns_rows(sql!(
                    "INSERT INTO login_failures AS f (account, address, failures, unchecked, failed_at)
                     VALUES ({account}, {address}, 1, 1, now())
                     ON CONFLICT (account, address) DO UPDATE
                     SET failures = f.failures + 1, failed_at = now(),
                         unchecked = CASE WHEN {is_undecided} THEN f.unchecked + 1 ELSE 1 END
                     WHERE {wait} IS NULL OR ({wait} <= 0 AND NOT {is_undecided})
                     RETURNING 1",
                    account = self.name_hash(),
                    address = self.address,
                    is_undecided = is_undecided(),
                    wait = seconds_to_wait(),
                ))
                .await?;
            if is_counted {
                return Ok(None);
            }
            let refusal = db
                .optional(sql!(
                    "SELECT coalesce({wait}, 0) AS seconds, {is_undecided} AS is_undecided FROM login_failures f
                     WHERE account = {account} AND address = {address}",
                    account = self.name_hash(),
                    address = self.address,
                    is_undecided = is_undecided(),
                    wait = seconds_to_wait(),
                ))
                .await?;
            match refusal {
                Some(Refusal { seconds: seconds @ 1.., is_undecided: false }) => return Ok(Some(seconds)),
                // A password that is being checked may be right, which would clear the count.
                _ => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    pub async fn confirm_failure(&self, db: &Db) -> Result<()> {
        db.run(sql!(
            "UPDATE login_failures SET unchecked = greatest(unchecked - 1, 0), failed_at = now()
             WHERE account = {account} AND address = {address}",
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

    fn name_hash(&self) -> Vec<u8> {
        name_hash(self.project, self.name)
    }
}

/// Only a hash of the name is stored, because people sometimes type their password into the name field.
fn name_hash(project: ProjectId, name: &AccountName) -> Vec<u8> {
    let name = match name {
        AccountName::ExternalId(id) => format!("user {id}"),
        AccountName::SpaceId(id) => format!("space {id}"),
        AccountName::SpaceLogin(login) => format!("login {}", login.to_lowercase()),
    };
    secret::sha256(format!("{project} {name}"))
}

/// For an account that is being deleted. The rows hold the addresses from which it was tried.
pub(crate) async fn forget_failures(
    db: &impl Query,
    project: ProjectId,
    names: &[AccountName],
) -> Result<()> {
    for name in names {
        db.run(sql!(
            "DELETE FROM login_failures WHERE account = {account}",
            account = name_hash(project, name)
        ))
        .await?;
    }
    Ok(())
}

/// For the row `f` of `login_failures`: what is left of its wait, or null while it has free tries.
fn seconds_to_wait() -> Sql<'static> {
    sql!(
        "(SELECT ceil(extract(epoch FROM f.failed_at - now()) + least(2 ^ least(f.failures - free, 20), {longest_wait}))::integer
          FROM (SELECT CASE WHEN sum(failures) > {free_per_account} THEN 1 ELSE {free_per_address} END AS free
                FROM (SELECT failures FROM login_failures WHERE account = f.account LIMIT {free_per_account} + 1)
                    all_addresses) allowance
          WHERE f.failures >= free)",
        free_per_address = FREE_FAILURES,
        free_per_account = FREE_FAILURES_PER_ACCOUNT,
        longest_wait = LONGEST_WAIT_SECONDS,
    )
}

/// Whether some of the row's guesses are being checked. After five seconds, their requests are taken to have crashed.
fn is_undecided() -> Sql<'static> {
    sql!("(f.unchecked > 0 AND f.failed_at > now() - interval '5 s')")
}
