-- Format 1. A later format adds a migration; this file never changes.

CREATE TABLE sessions (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    workspace BLOB NOT NULL,
    created   INTEGER NOT NULL,
    -- The rest is derived from the events, so that a listing need not read them.
    updated   INTEGER NOT NULL,
    title     TEXT NOT NULL DEFAULT '',
    status    TEXT NOT NULL DEFAULT 'queued',
    agents    INTEGER NOT NULL DEFAULT 0,
    tokens    INTEGER NOT NULL DEFAULT 0,
    cost_usd  REAL
);

CREATE TABLE events (
    session INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    agent   INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
);

CREATE INDEX events_by_agent ON events (session, agent);
