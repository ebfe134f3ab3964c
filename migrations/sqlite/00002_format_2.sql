-- The embedded mode's copy of mysql/00002_format_2.sql.

-- +goose Up
CREATE TABLE events (
    version_epoch   INTEGER  NOT NULL,
    version_counter INTEGER  NOT NULL,
    id              TEXT     NOT NULL,
    type            TEXT     NOT NULL,
    account_id      TEXT     NOT NULL,
    actor           TEXT     NOT NULL,
    address         TEXT     NOT NULL,
    occurred_at     DATETIME NOT NULL,
    data            TEXT     NULL,
    PRIMARY KEY (version_epoch, version_counter)
);
CREATE INDEX events_by_account ON events (account_id);

CREATE TABLE webhook (
    id        INTEGER NOT NULL PRIMARY KEY,
    delivered TEXT    NOT NULL,
    sender    TEXT    NOT NULL,
    heartbeat INTEGER NOT NULL,
    failure   TEXT    NOT NULL
);
INSERT INTO webhook VALUES (1, '', '', 0, '');

ALTER TABLE accounts ADD COLUMN details TEXT NULL;
CREATE INDEX accounts_by_name ON accounts (username_key, created_at, id);
CREATE INDEX accounts_by_email ON accounts (email_key, created_at, id);
CREATE INDEX accounts_by_age ON accounts (created_at, id);

ALTER TABLE control ADD COLUMN applied_id TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN holder TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN heartbeat INTEGER NOT NULL DEFAULT 0;
ALTER TABLE control ADD COLUMN replicas INTEGER NOT NULL DEFAULT 0;
ALTER TABLE control ADD COLUMN refill_phase TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN refill_from TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN refill_until TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN feed_from TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN blocked_by TEXT NOT NULL DEFAULT '';
ALTER TABLE control ADD COLUMN blocked_reason TEXT NOT NULL DEFAULT '';
