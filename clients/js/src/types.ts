// The names under which the package exports the API's types.

import type { components } from "./schema.js";

export type Schemas = components["schemas"];

export type Accepted = Schemas["Accepted"];
export type CopyFields = Schemas["Copy"];
export type Delivery = Schemas["Delivery"];
export type DoneJob = Schemas["DoneJob"];
export type FailedJob = Schemas["FailedJob"];
export type FailureCode = Schemas["FailureCode"];
export type FileEvent = Schemas["FileEvent"];
export type FilePatch = Schemas["FilePatch"];
export type FileQuery = Schemas["get_file_query"];
export type Identity = Schemas["Identity"];
export type Job = Schemas["Job"];
export type JobEvent = Schemas["JobEvent"];
export type JobQuery = Schemas["get_job_query"];
export type JobsQuery = Schemas["list_jobs_query"];
export type Key = Schemas["Key"];
export type NewUser = Schemas["NewUser"];
export type PageQuery = Schemas["list_plans_query"];
export type Plan = Schemas["Plan"];
export type PlanLimits = Schemas["PlanLimits"];
export type Preset = Schemas["ProjectPreset"];
export type PresetOptions = Schemas["PresetOptions"];
export type Problem = Schemas["Problem"];
export type ProblemCode = Schemas["Code"];
export type ProjectFilesQuery = Schemas["list_project_files_query"];
export type Scope = Schemas["Scope"];
export type SecretRotation = Schemas["Rotation"];
export type Session = Schemas["Session"];
export type SimilarFile = Schemas["SimilarFile"];
export type Space = Schemas["Space"];
export type SpaceFields = Schemas["SpaceFields"];
export type SpaceLogin = Schemas["SpaceLogin"];
export type Stats = Schemas["Stats"];
export type StoredFile = Schemas["File"];
export type Style = Schemas["Style"];
export type StyleOptions = Schemas["StyleOptions"];
export type TokenFields = Schemas["Mint"];
export type UnfinishedJob = Schemas["UnfinishedJob"];
export type UnfinishedUpload = Schemas["UnfinishedUpload"];
export type UrlQuery = Pick<FileQuery, "url_ttl_seconds">;
export type User = Schemas["User"];
export type UserErasedEvent = Schemas["UserErasedEvent"];
export type UserFilesQuery = Schemas["list_files_query"];
export type UserLogin = Schemas["UserLogin"];
export type UserPatch = Schemas["UserPatch"];
export type UsersQuery = Schemas["list_users_query"];
export type Variant = Schemas["Variant"];
export type Webhook = Schemas["Webhook"];
export type WebhookFields = Schemas["WebhookUrl"];

/** A user's id in imgpress, or your own id for that user. */
export type UserRef = string | { externalId: string };

/** It may hold fewer items than `limit`, or none. More follow unless `next_cursor` is null. */
export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

/** Every item, newest first. Each page is fetched when `for await` reaches it, and `limit` sets the size of a page. */
export interface List<T> extends AsyncGenerator<T, void, undefined> {
  /** Fetches one page alone: the first, or the one at the query's `cursor`. */
  page(): Promise<Page<T>>;
}
