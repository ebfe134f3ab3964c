-- The embedded mode's copy of mysql/00001_format_1.sql.

-- +goose Up
CREATE TABLE accounts (
    id              TEXT     NOT NULL PRIMARY KEY,
    username        TEXT     NOT NULL,
    username_key    TEXT     NOT NULL,
    email           TEXT     NOT NULL,
    email_key       TEXT     NOT NULL,
    email_verified  BOOLEAN  NOT NULL,
    disabled        BOOLEAN  NOT NULL,
    password_hash   TEXT     NOT NULL,
    stamp           TEXT     NOT NULL,
    created_at      DATETIME NULL,
    deleted         BOOLEAN  NOT NULL,
    version_epoch   INTEGER  NOT NULL,
    version_counter INTEGER  NOT NULL
);
CREATE INDEX accounts_by_version ON accounts (version_epoch, version_counter);

CREATE TABLE profiles (
    account_id   TEXT NOT NULL PRIMARY KEY,
    display_name TEXT NOT NULL,
    bio          TEXT NOT NULL,
    website      TEXT NOT NULL
);

CREATE TABLE control (
    id              INTEGER NOT NULL PRIMARY KEY,
    format          INTEGER NOT NULL,
    installation    TEXT    NOT NULL,
    epoch           INTEGER NOT NULL,
    applied_epoch   INTEGER NOT NULL,
    applied_counter INTEGER NOT NULL,
    written         INTEGER NOT NULL,
    refill_cursor   INTEGER NOT NULL
);

INSERT INTO control VALUES (1, 1, '', 0, 0, 0, 0, 0);
