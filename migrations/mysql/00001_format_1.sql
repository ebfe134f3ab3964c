-- MySQL commits each DDL statement by itself, so every one is safe to repeat.

-- +goose Up

-- The id is the only unique key. With a second one, an upsert could overwrite
-- another person's row.
CREATE TABLE IF NOT EXISTS accounts (
    id              VARCHAR(64)   CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
    username        VARCHAR(512)  NOT NULL,
    username_key    VARCHAR(32)   NOT NULL,
    email           VARCHAR(254)  NOT NULL,
    email_key       VARCHAR(254)  NOT NULL,
    email_verified  BOOLEAN       NOT NULL,
    disabled        BOOLEAN       NOT NULL,
    password_hash   VARCHAR(1024) NOT NULL,
    stamp           VARCHAR(32)   NOT NULL,
    created_at      DATETIME(3)   NULL,
    deleted         BOOLEAN       NOT NULL,
    version_epoch   BIGINT        NOT NULL,
    version_counter BIGINT        NOT NULL,
    KEY accounts_by_version (version_epoch, version_counter)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS profiles (
    account_id   VARCHAR(64)   CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
    display_name VARCHAR(80)   NOT NULL,
    bio          VARCHAR(1000) NOT NULL,
    website      VARCHAR(2000) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS control (
    id              INT         NOT NULL PRIMARY KEY,
    format          INT         NOT NULL,
    installation    VARCHAR(64) NOT NULL,
    epoch           BIGINT      NOT NULL,
    applied_epoch   BIGINT      NOT NULL,
    applied_counter BIGINT      NOT NULL,
    written         BIGINT      NOT NULL,
    refill_cursor   BIGINT      NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT IGNORE INTO control VALUES (1, 1, '', 0, 0, 0, 0, 0);
