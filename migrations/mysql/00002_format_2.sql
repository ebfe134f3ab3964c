-- This only adds, so a running release 1 works on until the first recovery sets
-- control.format. MySQL commits each DDL statement by itself, so every one is
-- safe to repeat.

-- +goose Up

-- One row for each change, in the order of the changes. The type is '' for a
-- change that is not shown. Deleting an account erases its rows' address and data.
CREATE TABLE IF NOT EXISTS events (
    version_epoch   BIGINT       NOT NULL,
    version_counter BIGINT       NOT NULL,
    id              VARCHAR(72)  CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
    type            VARCHAR(64)  NOT NULL,
    account_id      VARCHAR(64)  CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
    actor           VARCHAR(128) NOT NULL,
    address         VARCHAR(64)  NOT NULL,
    occurred_at     DATETIME(3)  NOT NULL,
    data            MEDIUMTEXT   NULL,
    PRIMARY KEY (version_epoch, version_counter),
    KEY events_by_account (account_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- One row: how far the webhooks have got, and who sends them. See internal/webhooks.
CREATE TABLE IF NOT EXISTS webhook (
    id        INT          NOT NULL PRIMARY KEY,
    delivered VARCHAR(128) NOT NULL,
    sender    VARCHAR(64)  NOT NULL,
    heartbeat BIGINT       NOT NULL,
    failure   VARCHAR(255) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT IGNORE INTO webhook VALUES (1, '', '', 0, '');

-- MySQL's ALTER TABLE has no IF NOT EXISTS. The details are JSON, kept as text:
-- the JSON type would reorder and rewrite them.
SET @ddl = IF(EXISTS(SELECT 1 FROM information_schema.columns
        WHERE table_schema = DATABASE() AND table_name = 'accounts' AND column_name = 'details'),
    'DO 0', 'ALTER TABLE accounts ADD COLUMN details MEDIUMTEXT NULL');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

-- This is a statement of its own, because together they would copy the whole table.
SET @ddl = IF(EXISTS(SELECT 1 FROM information_schema.statistics
        WHERE table_schema = DATABASE() AND table_name = 'accounts' AND index_name = 'accounts_by_email'),
    'DO 0', 'ALTER TABLE accounts ADD KEY accounts_by_name (username_key, created_at),
        ADD KEY accounts_by_email (email_key, created_at), ADD KEY accounts_by_age (created_at)');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

-- store/backup/control.go explains these columns.
SET @ddl = IF(EXISTS(SELECT 1 FROM information_schema.columns
        WHERE table_schema = DATABASE() AND table_name = 'control' AND column_name = 'applied_id'),
    'DO 0', 'ALTER TABLE control
        ADD COLUMN applied_id     VARCHAR(72)  NOT NULL DEFAULT '''',
        ADD COLUMN holder         VARCHAR(64)  NOT NULL DEFAULT '''',
        ADD COLUMN heartbeat      BIGINT       NOT NULL DEFAULT 0,
        ADD COLUMN replicas       BIGINT       NOT NULL DEFAULT 0,
        ADD COLUMN refill_phase   VARCHAR(16)  NOT NULL DEFAULT '''',
        ADD COLUMN refill_from    VARCHAR(128) NOT NULL DEFAULT '''',
        ADD COLUMN refill_until   VARCHAR(128) NOT NULL DEFAULT '''',
        ADD COLUMN feed_from      VARCHAR(128) NOT NULL DEFAULT '''',
        ADD COLUMN blocked_by     VARCHAR(128) NOT NULL DEFAULT '''',
        ADD COLUMN blocked_reason VARCHAR(600) NOT NULL DEFAULT ''''');
PREPARE ddl FROM @ddl;
EXECUTE ddl;
DEALLOCATE PREPARE ddl;
