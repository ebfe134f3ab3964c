CREATE TABLE `accounts` (
  `id` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `username` varchar(512) NOT NULL,
  `username_key` varchar(32) NOT NULL,
  `email` varchar(254) NOT NULL,
  `email_key` varchar(254) NOT NULL,
  `email_verified` tinyint(1) NOT NULL,
  `disabled` tinyint(1) NOT NULL,
  `password_hash` varchar(1024) NOT NULL,
  `stamp` varchar(32) NOT NULL,
  `created_at` datetime(3) DEFAULT NULL,
  `deleted` tinyint(1) NOT NULL,
  `version_epoch` bigint(20) NOT NULL,
  `version_counter` bigint(20) NOT NULL,
  `details` mediumtext DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `accounts_by_version` (`version_epoch`,`version_counter`),
  KEY `accounts_by_name` (`username_key`,`created_at`),
  KEY `accounts_by_email` (`email_key`,`created_at`),
  KEY `accounts_by_age` (`created_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `accounts` VALUES ('06hawb00d1xsne26z67vdzzpnw','Ann','ann','Ann@Example.com','ann@example.com',0,0,'$argon2id$v=19$m=64,t=1,p=1$reKRd/TpurZrT6svnOfvKQ$yliA0O4Zyj2UkgyzLbbfyGzPYixZWjfEZaQW+EC450o','7P2X4MBBOM2N','2026-12-25 17:07:29.000',0,1,1,'{\"from_a_later_release\":[1,\"two\"]}');
INSERT INTO `accounts` VALUES ('06hawb00ksvp350kfkg7p82qsw','张伟','张伟','wei@例子.example','wei@xn--fsqu00a.example',1,0,'$argon2id$v=19$m=64,t=1,p=1$f3A5DzcKxVkRpAk1FWu0GA$43p4tON5M55D0eCyWwfxTZPQDp5Mc6aqzbVGmZlDGEc','DAAFYA5HWWS4','2026-12-25 17:07:29.054',0,1,6,NULL);
INSERT INTO `accounts` VALUES ('06hawb00nnsmd0r0thysgp4jfw','barred','barred','barred@example.com','barred@example.com',0,1,'$argon2id$v=19$m=64,t=1,p=1$SBdeDwTaS1uzg8zPYmi97g$5cMWp/PBn4GCMhoAp4eoz7aEenNvvEDz3VtJGAv39m8','Q5N65M745BJT','2026-12-25 17:07:29.069',0,3,2,NULL);
INSERT INTO `accounts` VALUES ('06hawb00q5tq51ermjs4541qcw','','gone','','',0,0,'','',NULL,1,1,5,NULL);
CREATE TABLE `control` (
  `id` int(11) NOT NULL,
  `format` int(11) NOT NULL,
  `installation` varchar(64) NOT NULL,
  `epoch` bigint(20) NOT NULL,
  `applied_epoch` bigint(20) NOT NULL,
  `applied_counter` bigint(20) NOT NULL,
  `written` bigint(20) NOT NULL,
  `refill_cursor` bigint(20) NOT NULL,
  `applied_id` varchar(72) NOT NULL DEFAULT '',
  `holder` varchar(64) NOT NULL DEFAULT '',
  `heartbeat` bigint(20) NOT NULL DEFAULT 0,
  `replicas` bigint(20) NOT NULL DEFAULT 0,
  `refill_phase` varchar(16) NOT NULL DEFAULT '',
  `refill_from` varchar(128) NOT NULL DEFAULT '',
  `refill_until` varchar(128) NOT NULL DEFAULT '',
  `feed_from` varchar(128) NOT NULL DEFAULT '',
  `blocked_by` varchar(128) NOT NULL DEFAULT '',
  `blocked_reason` varchar(600) NOT NULL DEFAULT '',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `control` VALUES (1,2,'2BZSUHUGR7YXKARUDX3L2FKQVL',3,3,2,0,0,'MP2QFG7FK7ZNUN3O2D732RJ4QA','5b1f0c7e9a3d4c6288e0f1a7b9d2c4e6f8a0b1c3',12,0,'','','','0-0/','','');
CREATE TABLE `events` (
  `version_epoch` bigint(20) NOT NULL,
  `version_counter` bigint(20) NOT NULL,
  `id` varchar(72) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `type` varchar(64) NOT NULL,
  `account_id` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `actor` varchar(128) NOT NULL,
  `address` varchar(64) NOT NULL,
  `occurred_at` datetime(3) NOT NULL,
  `data` mediumtext DEFAULT NULL,
  PRIMARY KEY (`version_epoch`,`version_counter`),
  KEY `events_by_account` (`account_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `events` VALUES (3,1,'IQD24GB2RG5YRYOLTLV5PST2LI','account.enabled','06hawb00nnsmd0r0thysgp4jfw','operator','','2026-12-26 17:13:29.613','{\"username\":\"barred\",\"email\":\"barred@example.com\",\"email_verified\":false,\"disabled\":false}');
INSERT INTO `events` VALUES (3,2,'MP2QFG7FK7ZNUN3O2D732RJ4QA','account.disabled','06hawb00nnsmd0r0thysgp4jfw','operator','','2026-12-26 17:13:29.654','{\"username\":\"barred\",\"email\":\"barred@example.com\",\"email_verified\":false,\"disabled\":true}');
CREATE TABLE `profiles` (
  `account_id` varchar(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `display_name` varchar(80) NOT NULL,
  `bio` varchar(1000) NOT NULL,
  `website` varchar(2000) NOT NULL,
  PRIMARY KEY (`account_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `profiles` VALUES ('06hawb00d1xsne26z67vdzzpnw','Ann','Line one.\nLine two: 你好.','https://example.com/');
CREATE TABLE `schema_migrations` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `version_id` bigint(20) NOT NULL,
  `is_applied` tinyint(1) NOT NULL,
  `tstamp` datetime DEFAULT current_timestamp(),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `schema_migrations` VALUES (1,0,1,'2026-12-25 17:07:27');
INSERT INTO `schema_migrations` VALUES (2,1,1,'2026-12-25 17:07:27');
INSERT INTO `schema_migrations` VALUES (3,2,1,'2026-12-26 17:13:28');
CREATE TABLE `webhook` (
  `id` int(11) NOT NULL,
  `delivered` varchar(128) NOT NULL,
  `sender` varchar(64) NOT NULL,
  `heartbeat` bigint(20) NOT NULL,
  `failure` varchar(255) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `webhook` VALUES (1,'','',0,'');
