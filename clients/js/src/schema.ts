/* Made by `make generate`. Do not edit it. */
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description The upload is stored and charged, and its job is queued. */
        Accepted: {
            file_id: components["schemas"]["FileId"];
            job_id: components["schemas"]["JobId"];
            /** @description Always `pending`, in a repeated answer too. */
            status: components["schemas"]["JobStatus"];
        };
        Block: {
            /** Format: date-time */
            at: string;
            key_id: null | components["schemas"]["KeyId"];
            reason: string;
        };
        /**
         * @description What interrupted a job's last attempt. Later releases may add causes.
         * @enum {string}
         */
        Cause: "encoder_died" | "worker_died" | "lease_overrun" | "storage_unavailable" | "encoder_unavailable" | "disk_full" | "unsupported_option";
        /**
         * @description What went wrong, for a program. Later releases may add codes.
         * @enum {string}
         */
        Code: "invalid_request" | "unauthenticated" | "token_expired" | "token_revoked" | "forbidden" | "not_found" | "method_not_allowed" | "conflict" | "upload_incomplete" | "upload_expired" | "file_too_large" | "use_direct_upload" | "unsupported_media_type" | "quota_exceeded" | "rate_limited" | "internal" | "unavailable";
        Compression: components["schemas"]["Output"] & components["schemas"]["Edits"] & {
            /** @description Keeps the creator, the credit and the copyright notice in every output, and no other metadata. */
            keep_copyright?: boolean | null;
            /** @description Keeps the upload as the private variant `source`. */
            keep_source?: boolean | null;
            priority?: null | components["schemas"]["Priority"];
            style?: null | components["schemas"]["StyleName"];
            /**
             * @description The capture time, in place of any that the picture has.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at?: string | null;
            /** @description Up to 8 more outputs, which inherit nothing. Names match `[a-z0-9_-]{1,32}`; `source` is reserved. */
            variants?: {
                [key: string]: components["schemas"]["Output"];
            } | null;
        };
        Copy: components["schemas"]["Compression"] & components["schemas"]["Naming"] & components["schemas"]["Filing"];
        DayStats: {
            /**
             * Format: int64
             * @description The uploads of the jobs done.
             */
            bytes_in: number;
            /**
             * Format: int64
             * @description Their main outputs.
             */
            bytes_out: number;
            /** Format: date */
            date: string;
            /** Format: int64 */
            jobs_done: number;
            /** Format: int64 */
            jobs_failed: number;
            /** Format: int64 */
            requests: number;
        };
        Deletion: {
            /** Format: date-time */
            at: string;
            cause: components["schemas"]["DeletionCause"];
            key_id: null | components["schemas"]["KeyId"];
        };
        /**
         * @description What sent a file to the trash.
         * @enum {string}
         */
        DeletionCause: "request" | "expiry" | "replacement";
        Delivery: {
            /** Format: int32 */
            attempts: number;
            /** Format: date-time */
            created_at: string;
            error: string | null;
            /** @description The event's `webhook-id`. */
            id: components["schemas"]["EventId"];
            job_id: null | components["schemas"]["JobId"];
            /** Format: date-time */
            last_attempt_at: string | null;
            /** Format: date-time */
            next_attempt_at: string | null;
            /**
             * Format: int32
             * @description The receiver's last answer.
             */
            response_status: number | null;
            status: components["schemas"]["DeliveryStatus"];
            type: components["schemas"]["EventType"];
            user_id: components["schemas"]["UserId"];
        };
        /**
         * @description Where the delivery of an event stands.
         * @enum {string}
         */
        DeliveryStatus: "pending" | "delivered" | "failed";
        DoneJob: {
            /** Format: int32 */
            attempts: number;
            /** @description While its file is blocked. Its URLs then do not work, and it has no preview, capture time or variants. */
            blocked?: components["schemas"]["Block"];
            /**
             * Format: int64
             * @description The main output alone.
             */
            compressed_size: number;
            /**
             * Format: double
             * @description `compressed_size` ÷ `original_size`.
             */
            compression_ratio: number;
            /** Format: date-time */
            created_at: string;
            /** @description A sentence that a user can act on. */
            error?: string;
            /** @description On a job that is waiting, being tried again or given up because an attempt was interrupted. */
            error_cause?: components["schemas"]["Cause"];
            error_code?: components["schemas"]["FailureCode"];
            file_id: components["schemas"]["FileId"];
            /** Format: date-time */
            finished_at: string | null;
            format: components["schemas"]["Format"];
            /** Format: int32 */
            frames: number;
            /** Format: int32 */
            height: number;
            job_id: components["schemas"]["JobId"];
            /** Format: int64 */
            original_size: number;
            /**
             * Format: int32
             * @description How many pages or separate pictures the upload held. If there are several, it is kept as the variant `source`.
             *     Null if the job was done before pages were counted.
             */
            pages: number | null;
            /** @description A ThumbHash, in base64. */
            placeholder: string;
            /**
             * Format: int32
             * @description The quality that `quality=auto` chose.
             */
            quality?: number;
            /**
             * Format: double
             * @description The SSIMULACRA2 score that `quality=auto` measured.
             */
            quality_score?: number;
            /** @description Add parameters such as `w`, `h` and `fit` to it for any size. Null if the operator has turned rendering off. */
            render_url: string | null;
            space_id: null | components["schemas"]["SpaceId"];
            /** Format: date-time */
            started_at: string | null;
            /** @enum {string} */
            status: "done";
            /** @description As on the file. A webhook's event lacks it. */
            style_limit?: components["schemas"]["StyleLimit"];
            /**
             * @description The capture time on the camera's clock, with its offset from UTC if the upload gave one. Null if it gave no time.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at: string | null;
            url: string;
            user_id: components["schemas"]["UserId"];
            variants: {
                [key: string]: components["schemas"]["Variant"];
            };
            /** Format: int32 */
            width: number;
        };
        /** @description They apply to every output. */
        Edits: {
            /**
             * @description `x,y,width,height`, in pixels of the upright upload. It is cut to the picture.
             * @example 120,40,600,600
             */
            crop?: string | null;
            /**
             * @description `x,y`, each from 0 to 1: the point of the cropped and rotated picture that `fit=cover` keeps nearest the centre.
             *     `auto` keeps faces in the frame. The file stores it for its renders.
             * @example 0.5,0.3
             */
            focus?: string | null;
            /**
             * Format: int32
             * @description Degrees clockwise, after `crop`: 90, 180 or 270.
             * @example 90
             */
            rotate?: number | null;
        };
        /** Format: uuid */
        EventId: string;
        /**
         * @description What a webhook can be told of.
         * @enum {string}
         */
        EventType: "job.done" | "job.failed" | "file.deleted" | "file.restored" | "file.blocked" | "user.erased";
        FailedJob: {
            /** Format: int32 */
            attempts: number;
            /** @description While its file is blocked. Its URLs then do not work, and it has no preview, capture time or variants. */
            blocked?: components["schemas"]["Block"];
            /**
             * Format: int64
             * @description The main output alone.
             */
            compressed_size?: number;
            /**
             * Format: double
             * @description `compressed_size` ÷ `original_size`.
             */
            compression_ratio?: number;
            /** Format: date-time */
            created_at: string;
            /** @description A sentence that a user can act on. */
            error: string;
            /** @description On a job that is waiting, being tried again or given up because an attempt was interrupted. */
            error_cause?: components["schemas"]["Cause"];
            error_code: components["schemas"]["FailureCode"];
            file_id: components["schemas"]["FileId"];
            /** Format: date-time */
            finished_at: string | null;
            format?: components["schemas"]["Format"];
            /** Format: int32 */
            frames?: number;
            /** Format: int32 */
            height?: number;
            job_id: components["schemas"]["JobId"];
            /** Format: int64 */
            original_size?: number;
            /**
             * Format: int32
             * @description How many pages or separate pictures the upload held. If there are several, it is kept as the variant `source`.
             *     Null if the job was done before pages were counted.
             */
            pages?: number | null;
            /** @description A ThumbHash, in base64. */
            placeholder?: string;
            /**
             * Format: int32
             * @description The quality that `quality=auto` chose.
             */
            quality?: number;
            /**
             * Format: double
             * @description The SSIMULACRA2 score that `quality=auto` measured.
             */
            quality_score?: number;
            /** @description Add parameters such as `w`, `h` and `fit` to it for any size. Null if the operator has turned rendering off. */
            render_url?: string | null;
            space_id: null | components["schemas"]["SpaceId"];
            /** Format: date-time */
            started_at: string | null;
            /** @enum {string} */
            status: "failed";
            /** @description As on the file. A webhook's event lacks it. */
            style_limit?: components["schemas"]["StyleLimit"];
            /**
             * @description The capture time on the camera's clock, with its offset from UTC if the upload gave one. Null if it gave no time.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at?: string | null;
            url?: string;
            user_id: components["schemas"]["UserId"];
            variants?: {
                [key: string]: components["schemas"]["Variant"];
            };
            /** Format: int32 */
            width?: number;
        };
        /**
         * @description Why a job failed. Later releases may add codes.
         * @enum {string}
         */
        FailureCode: "undecodable" | "too_many_pixels" | "timeout" | "quota_exceeded" | "attempts_exhausted" | "storage_error" | "unsupported_option" | "invalid_crop";
        File: {
            blocked: null | components["schemas"]["Block"];
            /**
             * Format: int64
             * @description What the file costs its owner's quota, variants included.
             */
            charged_bytes: number;
            classifier: string | null;
            /** Format: date-time */
            created_at: string;
            deleted: null | components["schemas"]["Deletion"];
            /**
             * Format: date-time
             * @description When a draft goes to the trash.
             */
            expires_at: string | null;
            external_id: string | null;
            filename: string;
            /**
             * @description `x,y`: the point of the stored picture that its renders keep in view. After an upload with `focus=auto` it is the
             *     middle of the main face, if there is one. It is `auto` if a later change has asked for that.
             * @example 0.5,0.3
             */
            focus: string | null;
            folder: string | null;
            /** Format: int32 */
            height: number | null;
            id: components["schemas"]["FileId"];
            job_id: null | components["schemas"]["JobId"];
            metadata: {
                [key: string]: unknown;
            };
            /** @description Told from the bytes. It changes when the job is done, as `size` does. */
            mime_type: string;
            /**
             * Format: int32
             * @description As on the job.
             */
            pages: number | null;
            placeholder: string | null;
            /** @description As on the job. Null for a file that was stored as it is, and until the job is done. */
            render_url: string | null;
            /** @description Of the bytes that were uploaded, in hexadecimal. Null for an older file, and for a direct upload until a job has read it. */
            sha256: string | null;
            /** Format: int64 */
            size: number;
            space_id: null | components["schemas"]["SpaceId"];
            status: null | components["schemas"]["JobStatus"];
            style: null | components["schemas"]["StyleName"];
            /** @description While its URLs show it through a style. `width` and `height` are still those of the stored picture. */
            style_limit?: components["schemas"]["StyleLimit"];
            tags: string[];
            /** @description As on the job. */
            taken_at: string | null;
            /**
             * @description Until its job is done, a public file has nothing at this URL, and a private one has its original. Null for a caller
             *     without `files:read`, who also gets no `placeholder`, `taken_at`, `focus` or `variants`. A file that is deleted or blocked
             *     has these only for an API key that also has `files:moderate`.
             */
            url: string | null;
            /**
             * Format: date-time
             * @description Null for a public file.
             */
            url_expires_at: string | null;
            user_id: components["schemas"]["UserId"];
            variants: {
                [key: string]: components["schemas"]["Variant"];
            };
            visibility: components["schemas"]["Visibility"];
            /** Format: int32 */
            width: number | null;
        };
        FileEvent: {
            data: {
                blocked: null | components["schemas"]["Block"];
                cause: null | components["schemas"]["DeletionCause"];
                /** @description The user's. */
                external_id: string | null;
                file: null | components["schemas"]["FileLabels"];
                file_id: components["schemas"]["FileId"];
                space_id: null | components["schemas"]["SpaceId"];
                user_id: components["schemas"]["UserId"];
            };
            /** Format: date-time */
            timestamp: string;
            /** @description `file.deleted`, `file.restored` or `file.blocked`. */
            type: components["schemas"]["EventType"];
        };
        FileForm: {
            classifier?: string;
            /**
             * Format: int32
             * @description Makes it a draft, which goes to the trash after this many seconds unless it is kept.
             */
            expires_in?: number;
            /** @description Your own name for the file, unique among its user's files. Only an API key or a token's `fields` can set it. */
            external_id?: string;
            /** Format: binary */
            file: Blob;
            /** @description The file's exact name. It replaces the name in the part's header, which some clients alter. */
            filename?: string;
            /** @example trips/2026 */
            folder?: string;
            /** @description Up to 16 KiB of JSON. */
            metadata?: {
                [key: string]: unknown;
            };
            /** @description Once this file is finished, the one that has its `external_id` goes to the trash. */
            replace?: boolean;
            /** @description Stores the file in this space of the user's. A space token needs none. */
            space_id?: components["schemas"]["SpaceId"];
            /** @description In a form, repeat the field or use commas. */
            tags?: string[];
            visibility?: components["schemas"]["Visibility"];
        };
        /** Format: uuid */
        FileId: string;
        FileLabels: {
            classifier: string | null;
            external_id: string | null;
            filename: string;
            folder: string | null;
            metadata: {
                [key: string]: unknown;
            };
            tags: string[];
            visibility: components["schemas"]["Visibility"];
        };
        /** @description Each field given replaces the file's. Null clears it. */
        FilePatch: {
            classifier?: string | null;
            /**
             * Format: int32
             * @description Needs an API key. The file goes to the trash this many seconds from now. Null keeps it for good.
             */
            expires_in?: number | null;
            /** @description Needs an API key. */
            external_id?: string | null;
            filename?: string | null;
            /**
             * @description `x,y`, each from 0 to 1, or `auto`. It changes `render_url`, and earlier ones keep working.
             * @example 0.5,0.3
             */
            focus?: string | null;
            folder?: string | null;
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Needs an API key with `files:read`. A public file gets new URLs, and the old ones end. */
            style?: string | null;
            tags?: string[] | null;
            visibility?: null | components["schemas"]["Visibility"];
        };
        Filing: {
            classifier?: string | null;
            /**
             * Format: int32
             * @description Makes it a draft, which goes to the trash after this many seconds unless it is kept.
             */
            expires_in?: number | null;
            /** @description Your own name for the file, unique among its user's files. Only an API key or a token's `fields` can set it. */
            external_id?: string | null;
            /** @example trips/2026 */
            folder?: string | null;
            /** @description Up to 16 KiB of JSON. */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Once this file is finished, the one that has its `external_id` goes to the trash. */
            replace?: boolean | null;
            space_id?: null | components["schemas"]["SpaceId"];
            /** @description In a form, repeat the field or use commas. */
            tags?: string[] | null;
            visibility?: null | components["schemas"]["Visibility"];
        };
        /**
         * @description `inside` keeps the whole picture; `cover` crops to the shape of width × height; `pad` centres the whole picture on a
         *     canvas of that size.
         * @enum {string}
         */
        Fit: "inside" | "cover" | "pad";
        /**
         * @description An output format.
         * @enum {string}
         */
        Format: "webp" | "jpeg" | "png" | "avif";
        Identity: {
            /** @enum {string} */
            kind: "api_key" | "user" | "space";
            /** @description The project's name. */
            project: string;
            project_id: components["schemas"]["ProjectId"];
            scopes: components["schemas"]["Scope"][];
            space_id: null | components["schemas"]["SpaceId"];
            user_id: null | components["schemas"]["UserId"];
        };
        ImageForm: {
            /**
             * @description What shows around a padded picture and through a transparent one: 6 or 8 hex digits, or `blur`.
             * @example 1a2b3c
             */
            bg?: string;
            classifier?: string;
            /**
             * @description `x,y,width,height`, in pixels of the upright upload. It is cut to the picture.
             * @example 120,40,600,600
             */
            crop?: string;
            /**
             * Format: int32
             * @description Makes it a draft, which goes to the trash after this many seconds unless it is kept.
             */
            expires_in?: number;
            /** @description Your own name for the file, unique among its user's files. Only an API key or a token's `fields` can set it. */
            external_id?: string;
            /** @description The file's exact name. It replaces the name in the part's header, which some clients alter. */
            filename?: string;
            fit?: components["schemas"]["Fit"];
            /**
             * @description `x,y`, each from 0 to 1: the point of the cropped and rotated picture that `fit=cover` keeps nearest the centre.
             *     `auto` keeps faces in the frame. The file stores it for its renders.
             * @example 0.5,0.3
             */
            focus?: string;
            /** @example trips/2026 */
            folder?: string;
            format?: components["schemas"]["Format"];
            /** Format: int32 */
            height?: number;
            /**
             * Format: binary
             * @description JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP. The bytes decide the type.
             */
            image: Blob;
            /** @description Keeps the creator, the credit and the copyright notice in every output, and no other metadata. */
            keep_copyright?: boolean;
            /** @description Keeps the upload as the private variant `source`. */
            keep_source?: boolean;
            /** @description Up to 16 KiB of JSON. */
            metadata?: {
                [key: string]: unknown;
            };
            /**
             * @description `thumbnail`, `medium`, `large` or `original`. An upload, unlike its variants, can also name a preset of the project's.
             * @example medium
             */
            preset?: string;
            priority?: components["schemas"]["Priority"];
            /** @description 1 to 100, `auto`, or `keep` for the upload's own picture data. */
            quality?: components["schemas"]["Quality"];
            /** @description Once this file is finished, the one that has its `external_id` goes to the trash. */
            replace?: boolean;
            /**
             * Format: int32
             * @description Degrees clockwise, after `crop`: 90, 180 or 270.
             * @example 90
             */
            rotate?: number;
            /** @description Stores the file in this space of the user's. A space token needs none. */
            space_id?: components["schemas"]["SpaceId"];
            /** @description One of the project's styles. While the file is public, it shows only through that. */
            style?: components["schemas"]["StyleName"];
            /** @description In a form, repeat the field or use commas. */
            tags?: string[];
            /**
             * @description The capture time, in place of any that the picture has.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at?: string;
            /** @description Up to 8 more outputs, which inherit nothing. Names match `[a-z0-9_-]{1,32}`; `source` is reserved. */
            variants?: {
                [key: string]: components["schemas"]["Output"];
            };
            visibility?: components["schemas"]["Visibility"];
            /**
             * Format: int32
             * @description An upper bound: a picture is never enlarged.
             */
            width?: number;
        };
        Job: components["schemas"]["DoneJob"] | components["schemas"]["FailedJob"] | components["schemas"]["UnfinishedJob"];
        JobEvent: {
            data: components["schemas"]["JobFields"] & {
                external_id: string | null;
                file: null | components["schemas"]["FileLabels"];
            };
            /** Format: date-time */
            timestamp: string;
            /** @description `job.done` or `job.failed`. */
            type: components["schemas"]["EventType"];
        };
        JobFields: {
            /** Format: int32 */
            attempts: number;
            /** @description While its file is blocked. Its URLs then do not work, and it has no preview, capture time or variants. */
            blocked?: components["schemas"]["Block"];
            /**
             * Format: int64
             * @description The main output alone.
             */
            compressed_size?: number;
            /**
             * Format: double
             * @description `compressed_size` ÷ `original_size`.
             */
            compression_ratio?: number;
            /** Format: date-time */
            created_at: string;
            /** @description A sentence that a user can act on. */
            error?: string;
            /** @description On a job that is waiting, being tried again or given up because an attempt was interrupted. */
            error_cause?: components["schemas"]["Cause"];
            error_code?: components["schemas"]["FailureCode"];
            file_id: components["schemas"]["FileId"];
            /** Format: date-time */
            finished_at: string | null;
            format?: components["schemas"]["Format"];
            /** Format: int32 */
            frames?: number;
            /** Format: int32 */
            height?: number;
            job_id: components["schemas"]["JobId"];
            /** Format: int64 */
            original_size?: number;
            /**
             * Format: int32
             * @description How many pages or separate pictures the upload held. If there are several, it is kept as the variant `source`.
             *     Null if the job was done before pages were counted.
             */
            pages?: number | null;
            /** @description A ThumbHash, in base64. */
            placeholder?: string;
            /**
             * Format: int32
             * @description The quality that `quality=auto` chose.
             */
            quality?: number;
            /**
             * Format: double
             * @description The SSIMULACRA2 score that `quality=auto` measured.
             */
            quality_score?: number;
            /** @description Add parameters such as `w`, `h` and `fit` to it for any size. Null if the operator has turned rendering off. */
            render_url?: string | null;
            space_id: null | components["schemas"]["SpaceId"];
            /** Format: date-time */
            started_at: string | null;
            status: components["schemas"]["JobStatus"];
            /** @description As on the file. A webhook's event lacks it. */
            style_limit?: components["schemas"]["StyleLimit"];
            /**
             * @description The capture time on the camera's clock, with its offset from UTC if the upload gave one. Null if it gave no time.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at?: string | null;
            url?: string;
            user_id: components["schemas"]["UserId"];
            variants?: {
                [key: string]: components["schemas"]["Variant"];
            };
            /** Format: int32 */
            width?: number;
        };
        /** Format: uuid */
        JobId: string;
        /**
         * @description Where a job stands.
         * @enum {string}
         */
        JobStatus: "pending" | "processing" | "done" | "failed";
        Key: {
            id: components["schemas"]["KeyId"];
            name: string;
        };
        /** Format: uuid */
        KeyId: string;
        Mint: {
            /**
             * @description Values of `external_id`, `replace`, `expires_in`, `folder`, `tags`, `classifier` and `metadata`. Every upload with
             *     this token gets them, and cannot change them.
             */
            fields?: {
                [key: string]: unknown;
            } | null;
            /** @description Makes it a limited token, which can write only by uploading an image with one of these presets. */
            presets?: components["schemas"]["PresetName"][] | null;
            /** @description By default, those of the subject's usual scopes that the API key has. */
            scopes?: components["schemas"]["Scope"][] | null;
            /**
             * Format: int32
             * @description The default is 3,600.
             */
            ttl_seconds?: number | null;
        };
        Naming: {
            /** @description The file's exact name. It replaces the name in the part's header, which some clients alter. */
            filename?: string | null;
        };
        NewBlock: {
            /** @description The file's owner can read it, and so can anyone whose upload is blocked for being the same. */
            reason: string;
        };
        NewSource: {
            /** @description An image of the same user that was stored as it is. It ceases to be a file of its own. */
            file_id: components["schemas"]["FileId"];
        };
        NewUpload: components["schemas"]["Compression"] & components["schemas"]["Filing"] & {
            /** @description False stores any allowed file as it is. The default is true. */
            compress?: boolean | null;
            filename: string;
            /**
             * Format: int64
             * @description The file's exact length.
             */
            size: number;
        };
        NewUser: {
            /** @description Your own id for the user: any case-sensitive text of up to 255 bytes. */
            external_id: string;
            /** @description Up to 1,024 bytes. Without one the user cannot log in, and you mint their tokens. */
            password?: string | null;
            plan?: string | null;
        };
        /** @description Explicit options override the preset. With none, the output is WebP at quality 80, not resized. */
        Output: {
            /**
             * @description What shows around a padded picture and through a transparent one: 6 or 8 hex digits, or `blur`.
             * @example 1a2b3c
             */
            bg?: string | null;
            fit?: null | components["schemas"]["Fit"];
            format?: null | components["schemas"]["Format"];
            /** Format: int32 */
            height?: number | null;
            /**
             * @description `thumbnail`, `medium`, `large` or `original`. An upload, unlike its variants, can also name a preset of the project's.
             * @example medium
             */
            preset?: string | null;
            quality?: null | components["schemas"]["Quality"];
            /**
             * Format: int32
             * @description An upper bound: a picture is never enlarged.
             */
            width?: number | null;
        };
        Page_Delivery: {
            items: components["schemas"]["Delivery"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_File: {
            items: components["schemas"]["File"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_Job: {
            items: components["schemas"]["Job"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_Key: {
            items: components["schemas"]["Key"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_Plan: {
            items: components["schemas"]["Plan"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_ProjectPreset: {
            items: components["schemas"]["ProjectPreset"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_SimilarFile: {
            items: components["schemas"]["SimilarFile"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_Space: {
            items: components["schemas"]["Space"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_Style: {
            items: components["schemas"]["Style"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_UnfinishedUpload: {
            items: components["schemas"]["UnfinishedUpload"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        Page_User: {
            items: components["schemas"]["User"][];
            /** @description Pass it as `cursor` for the next page. Null on the last. Any page may hold fewer items than `limit`. */
            next_cursor: string | null;
        };
        /** @description Null is no limit. */
        Plan: {
            allowed_mimes: string[] | null;
            /** Format: int64 */
            max_file_size: number | null;
            name: string;
            /** Format: int64 */
            storage_limit: number | null;
        };
        /**
         * @description A plan's limits. Null, or absent, is no limit.
         * @example {
         *       "allowed_mimes": [
         *         "image/*"
         *       ],
         *       "max_file_size": 50000000,
         *       "storage_limit": 5000000000
         *     }
         */
        PlanLimits: {
            /** @description Media types such as `image/png`, or families such as `image/*`. */
            allowed_mimes?: string[] | null;
            /** Format: int64 */
            max_file_size?: number | null;
            /** Format: int64 */
            storage_limit?: number | null;
        };
        /**
         * @description Where a watermark lies on the picture. `tile` repeats it all over.
         * @enum {string}
         */
        Position: "center" | "north" | "northeast" | "east" | "southeast" | "south" | "southwest" | "west" | "northwest" | "tile";
        /** @description `thumbnail`, `medium`, `large`, `original`, or one of the project's presets. */
        PresetName: string;
        /** @description The upload fields that a preset stands for. */
        PresetOptions: {
            /** @example 1a2b3c */
            bg?: string | null;
            /** Format: int32 */
            expires_in?: number | null;
            fit?: null | components["schemas"]["Fit"];
            /** @example auto */
            focus?: string | null;
            format?: null | components["schemas"]["Format"];
            /** Format: int32 */
            height?: number | null;
            keep_copyright?: boolean | null;
            keep_source?: boolean | null;
            quality?: null | components["schemas"]["Quality"];
            style?: null | components["schemas"]["StyleName"];
            variants?: {
                [key: string]: components["schemas"]["Output"];
            } | null;
            visibility?: null | components["schemas"]["Visibility"];
            /** Format: int32 */
            width?: number | null;
        };
        /**
         * @description A `low` job, such as one of an import, waits behind its project's `normal` ones, but gets one start in twenty.
         * @enum {string}
         */
        Priority: "normal" | "low";
        Problem: {
            /** @description When an external id is taken: the file that has it. */
            file_id?: components["schemas"]["FileId"];
            /** Format: int64 */
            size?: number;
            /**
             * Format: int64
             * @description When a file does not fit in a storage limit: that limit, the bytes in use and the file's size.
             */
            storage_limit?: number;
            /** Format: int64 */
            storage_used?: number;
        } & {
            code: components["schemas"]["Code"];
            /** @description What went wrong and what to do about it, for a person to read. */
            detail: string;
            /** @description The field at fault, where there is one. */
            field?: string;
            limit?: components["schemas"]["QuotaLimit"];
            /** Format: int32 */
            status: number;
            title: string;
        };
        /** Format: uuid */
        ProjectId: string;
        /** @description An option that the preset leaves to the upload or to the default is null. */
        ProjectPreset: components["schemas"]["PresetOptions"] & {
            name: components["schemas"]["PresetName"];
        };
        Quality: number | ("auto" | "keep");
        QueueStats: {
            /** Format: int32 */
            max_inflight: number;
            /** Format: int64 */
            oldest_pending_low_seconds: number;
            /** Format: int64 */
            oldest_pending_seconds: number;
            /**
             * Format: int64
             * @description The waiting jobs of normal priority.
             */
            pending: number;
            /**
             * Format: int64
             * @description The waiting jobs of low priority.
             */
            pending_low: number;
            /**
             * Format: int64
             * @description The running jobs of either priority.
             */
            processing: number;
        };
        /**
         * @description Whose storage limit was met.
         * @enum {string}
         */
        QuotaLimit: "user" | "space";
        Rotation: {
            /**
             * Format: int64
             * @description How long events are signed with the old secret as well.
             *     The default is 86,400.
             */
            overlap_seconds?: number | null;
        };
        /**
         * @description A permission held by an API key or a token.
         * @enum {string}
         */
        Scope: "files:read" | "files:write" | "files:delete" | "files:moderate" | "users:read" | "users:write" | "spaces:read" | "spaces:write" | "tokens:write" | "project:admin";
        /** @description A new token. */
        Session: {
            /** Format: date-time */
            expires_at: string;
            jti: components["schemas"]["TokenId"];
            /** @description On a limited token: the only presets that it can upload with. */
            presets?: components["schemas"]["PresetName"][];
            scopes: components["schemas"]["Scope"][];
            space_id?: components["schemas"]["SpaceId"];
            /** @description Send it as `Authorization: Bearer`. */
            token: string;
            user_id: components["schemas"]["UserId"];
        };
        SimilarFile: components["schemas"]["File"] & {
            /**
             * Format: int64
             * @description In how many of 1,024 bits the two pictures' hashes differ. It is at most 80.
             */
            distance: number;
        };
        Space: {
            /** Format: date-time */
            created_at: string;
            id: components["schemas"]["SpaceId"];
            login: string | null;
            name: string;
            /**
             * Format: int64
             * @description Null leaves only the owner's limit.
             */
            storage_limit: number | null;
            /** Format: int64 */
            storage_used: number;
            user_id: components["schemas"]["UserId"];
        };
        /** @description In a PATCH, null clears a field and absence leaves it alone. */
        SpaceFields: {
            /** @description Unique in the project, in any letter case. */
            login?: string | null;
            /** @description Required to create a space. */
            name?: string | null;
            /** @description Changing it ends the space's tokens. */
            password?: string | null;
            /** Format: int64 */
            storage_limit?: number | null;
        };
        /** Format: uuid */
        SpaceId: string;
        /** @description Names the space by `space_id` or by `login`. */
        SpaceLogin: {
            login?: string | null;
            password: string;
            space_id?: string | null;
        };
        Stats: {
            /** @description Those of the last 30 UTC days that had any traffic, newest first. */
            days: components["schemas"]["DayStats"][];
            queue: components["schemas"]["QueueStats"];
        };
        Style: {
            /** Format: int32 */
            blur: number | null;
            /** Format: int32 */
            max_height: number | null;
            /** Format: int32 */
            max_width: number | null;
            name: components["schemas"]["StyleName"];
            watermark: null | components["schemas"]["Watermark"];
        };
        /** @description The most that the whole picture measures in any render of a style. */
        StyleLimit: {
            /** Format: int32 */
            max_height: number | null;
            /** Format: int32 */
            max_width: number | null;
        };
        /** @description 1 to 32 of `a-z`, `0-9`, `_` and `-`. */
        StyleName: string;
        /** @description The limits and the blur apply to the whole stored picture, before any crop. */
        StyleOptions: {
            /**
             * Format: int32
             * @description A Gaussian's sigma, in thousandths of the picture's longer side.
             */
            blur?: number | null;
            /** Format: int32 */
            max_height?: number | null;
            /** Format: int32 */
            max_width?: number | null;
            watermark?: null | components["schemas"]["WatermarkOptions"];
        };
        /** Format: uuid */
        TokenId: string;
        UnfinishedJob: {
            /** Format: int32 */
            attempts: number;
            /** @description While its file is blocked. Its URLs then do not work, and it has no preview, capture time or variants. */
            blocked?: components["schemas"]["Block"];
            /**
             * Format: int64
             * @description The main output alone.
             */
            compressed_size?: number;
            /**
             * Format: double
             * @description `compressed_size` ÷ `original_size`.
             */
            compression_ratio?: number;
            /** Format: date-time */
            created_at: string;
            /** @description A sentence that a user can act on. */
            error?: string;
            /** @description On a job that is waiting, being tried again or given up because an attempt was interrupted. */
            error_cause?: components["schemas"]["Cause"];
            error_code?: components["schemas"]["FailureCode"];
            file_id: components["schemas"]["FileId"];
            /** Format: date-time */
            finished_at: string | null;
            format?: components["schemas"]["Format"];
            /** Format: int32 */
            frames?: number;
            /** Format: int32 */
            height?: number;
            job_id: components["schemas"]["JobId"];
            /** Format: int64 */
            original_size?: number;
            /**
             * Format: int32
             * @description How many pages or separate pictures the upload held. If there are several, it is kept as the variant `source`.
             *     Null if the job was done before pages were counted.
             */
            pages?: number | null;
            /** @description A ThumbHash, in base64. */
            placeholder?: string;
            /**
             * Format: int32
             * @description The quality that `quality=auto` chose.
             */
            quality?: number;
            /**
             * Format: double
             * @description The SSIMULACRA2 score that `quality=auto` measured.
             */
            quality_score?: number;
            /** @description Add parameters such as `w`, `h` and `fit` to it for any size. Null if the operator has turned rendering off. */
            render_url?: string | null;
            space_id: null | components["schemas"]["SpaceId"];
            /** Format: date-time */
            started_at: string | null;
            /** @enum {string} */
            status: "pending" | "processing";
            /** @description As on the file. A webhook's event lacks it. */
            style_limit?: components["schemas"]["StyleLimit"];
            /**
             * @description The capture time on the camera's clock, with its offset from UTC if the upload gave one. Null if it gave no time.
             * @example 2026-01-15T09:30:00+01:00
             */
            taken_at?: string | null;
            url?: string;
            user_id: components["schemas"]["UserId"];
            variants?: {
                [key: string]: components["schemas"]["Variant"];
            };
            /** Format: int32 */
            width?: number;
        };
        UnfinishedUpload: {
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            expires_at: string;
            filename: string;
            /**
             * Format: int64
             * @description What it holds of the quota.
             */
            size: number;
            space_id: null | components["schemas"]["SpaceId"];
            upload_id: components["schemas"]["UploadId"];
        };
        /** @description Where to send the bytes. */
        Upload: {
            /** @description True when a retry finds the upload completed: skip the bytes, and complete it again for its ids. */
            completed: boolean;
            /** Format: date-time */
            expires_at: string;
            /** @description Send these with the bytes. A browser sets `content-length` itself. */
            headers: {
                [key: string]: string;
            };
            method: string;
            upload_id: components["schemas"]["UploadId"];
            /** @description Works for an hour. Until the upload is completed, repeat the request with the same `Idempotency-Key` for a fresh one. */
            url: string;
        };
        /** Format: uuid */
        UploadId: string;
        User: {
            /** Format: date-time */
            created_at: string;
            external_id: string;
            id: components["schemas"]["UserId"];
            plan: string;
            /**
             * Format: int64
             * @description Null is no limit.
             */
            storage_limit: number | null;
            /**
             * Format: int64
             * @description The user's spaces included.
             */
            storage_used: number;
        };
        UserErasedEvent: {
            data: {
                external_id: string;
                user_id: components["schemas"]["UserId"];
            };
            /** Format: date-time */
            timestamp: string;
            /** @description `user.erased`. */
            type: components["schemas"]["EventType"];
        };
        /** Format: uuid */
        UserId: string;
        UserLogin: {
            external_id: string;
            password: string;
        };
        UserPatch: {
            /** @description Ends the user's tokens. Null removes the password. */
            password?: string | null;
            plan?: string | null;
        };
        /** @description One more output. The kept upload, `source`, has no width or height. */
        Variant: {
            format: string;
            /** Format: int32 */
            height: number | null;
            /** Format: int32 */
            quality?: number;
            /** Format: double */
            quality_score?: number;
            /** Format: int64 */
            size: number;
            /** @description Null for the `source` of a picture that is shown through a style. `/content` still gives that. */
            url: string | null;
            /** Format: int32 */
            width: number | null;
        };
        /**
         * @description A private file's URL is presigned and expires; a public one's is permanent and unguessable.
         * @enum {string}
         */
        Visibility: "private" | "public";
        Watermark: {
            /** @description The file that the mark was copied from. It may have been deleted since. */
            file_id: components["schemas"]["FileId"];
            /** Format: double */
            margin: number;
            /** Format: double */
            opacity: number;
            position: components["schemas"]["Position"];
            /** Format: double */
            scale: number;
        };
        WatermarkOptions: {
            /** @description A picture whose job is done. It is copied when the style is saved. */
            file_id: components["schemas"]["FileId"];
            /**
             * Format: double
             * @description Its distance from the edges, as a share of the picture's width. The default is 0.02.
             */
            margin?: number | null;
            /**
             * Format: double
             * @description The default is 0.6.
             */
            opacity?: number | null;
            position?: null | components["schemas"]["Position"];
            /**
             * Format: double
             * @description The mark's width, as a share of the picture's. The default is 0.25.
             */
            scale?: number | null;
        };
        Webhook: {
            events: components["schemas"]["EventType"][];
            /** @description False if the API key that set the URL lacked `files:read`. Events then have no URL, `placeholder`, `variants` or `file`. */
            includes_urls: boolean;
            /** Format: date-time */
            previous_secret_expires_at: string | null;
            /** @description Give it as it is to a Standard Webhooks library. */
            secret: string;
            url: string;
        };
        WebhookUrl: {
            /** @description By default, `job.done` and `job.failed`. */
            events?: components["schemas"]["EventType"][] | null;
            /** @description HTTPS, at a public address. */
            url: string;
        };
        list_project_files_query: {
            /** @description Repeat it, or use commas. With it, `limit` is 200 by default. */
            id?: string[];
            /** @description A file's `url` or `render_url`, or a variant's `url`. It finds a file in any state. */
            url?: string;
            /**
             * @description The default is `live`. `any` needs `id`, `url`, or an API key's `external_id`, on `/project/files`.
             * @enum {string}
             */
            state?: "live" | "trashed" | "blocked" | "any";
            external_id?: string;
            /** @description In hexadecimal. */
            sha256?: string;
            tag?: string;
            classifier?: string;
            /** @enum {string} */
            visibility?: "private" | "public";
            /** Format: date-time */
            created_after?: string;
            /** Format: date-time */
            created_before?: string;
            /** @description Gives URLs that are signed for this style alone. In a listing, a file that is not a finished private picture then has none. */
            style?: string;
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        get_file_query: {
            /**
             * @description Finds the file only if it is in this state. Without it, a file that is live or blocked is found.
             * @enum {string}
             */
            state?: "live" | "trashed" | "blocked";
            /** @description Gives URLs that are signed for this style alone. In a listing, a file that is not a finished private picture then has none. */
            style?: string;
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
        };
        get_content_query: {
            /** @description A variant's name, or `source`. */
            variant?: string;
            /**
             * @description Finds the file only if it is in this state. Without it, a file that is live or blocked is found.
             * @enum {string}
             */
            state?: "live" | "trashed" | "blocked";
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
        };
        list_similar_files_query: {
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_jobs_query: {
            /** @enum {string} */
            status?: "pending" | "processing" | "done" | "failed";
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        get_job_query: {
            /**
             * Format: int32
             * @description Holds the request for up to this many seconds, and at most 20, until the job ends. A busy service answers at once, with `Retry-After`.
             */
            wait?: number;
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
        };
        list_keys_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_plans_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_presets_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_styles_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_users_query: {
            external_id?: string;
            /** @enum {string} */
            sort?: "created_at" | "storage_used";
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_files_query: {
            /** @description Exactly this folder, without those inside it. */
            folder?: string;
            /** Format: uuid */
            space_id?: string;
            /**
             * @description The default is `live`. `any` needs `id`, `url`, or an API key's `external_id`, on `/project/files`.
             * @enum {string}
             */
            state?: "live" | "trashed" | "blocked" | "any";
            external_id?: string;
            /** @description In hexadecimal. */
            sha256?: string;
            tag?: string;
            classifier?: string;
            /** @enum {string} */
            visibility?: "private" | "public";
            /** Format: date-time */
            created_after?: string;
            /** Format: date-time */
            created_before?: string;
            /** @description Gives URLs that are signed for this style alone. In a listing, a file that is not a finished private picture then has none. */
            style?: string;
            /**
             * Format: int32
             * @description Makes private URLs expire within this many seconds. It cannot be more than the deployment's own setting.
             */
            url_ttl_seconds?: number;
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_spaces_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_uploads_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
        list_deliveries_query: {
            /**
             * Format: int32
             * @description How many items to give. More than 200 gives 200.
             * @default 50
             */
            limit?: number;
            /** @description The `next_cursor` of the page before. */
            cursor?: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
