-- For the listing of every file in a project.
CREATE INDEX CONCURRENTLY IF NOT EXISTS files_by_project ON files (project_id, created_at, id);
