-- Tells whether a deleted user still has an object in the bucket.
CREATE INDEX CONCURRENTLY IF NOT EXISTS orphaned_objects_by_user ON orphaned_objects (user_id);
