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
  PRIMARY KEY (`id`),
  KEY `accounts_by_version` (`version_epoch`,`version_counter`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `accounts` VALUES ('06hawb00d1xsne26z67vdzzpnw','Ann','ann','Ann@Example.com','ann@example.com',0,0,'$argon2id$v=19$m=64,t=1,p=1$reKRd/TpurZrT6svnOfvKQ$yliA0O4Zyj2UkgyzLbbfyGzPYixZWjfEZaQW+EC450o','7P2X4MBBOM2N','2026-12-25 17:07:29.000',0,1,1);
INSERT INTO `accounts` VALUES ('06hawb00ksvp350kfkg7p82qsw','张伟','张伟','wei@例子.example','wei@xn--fsqu00a.example',1,0,'$argon2id$v=19$m=64,t=1,p=1$f3A5DzcKxVkRpAk1FWu0GA$43p4tON5M55D0eCyWwfxTZPQDp5Mc6aqzbVGmZlDGEc','DAAFYA5HWWS4','2026-12-25 17:07:29.054',0,1,6);
INSERT INTO `accounts` VALUES ('06hawb00nnsmd0r0thysgp4jfw','barred','barred','barred@example.com','barred@example.com',0,1,'$argon2id$v=19$m=64,t=1,p=1$SBdeDwTaS1uzg8zPYmi97g$5cMWp/PBn4GCMhoAp4eoz7aEenNvvEDz3VtJGAv39m8','YBNGI6NLSC3R','2026-12-25 17:07:29.069',0,1,7);
INSERT INTO `accounts` VALUES ('06hawb00q5tq51ermjs4541qcw','','gone','','',0,0,'','',NULL,1,1,5);
CREATE TABLE `control` (
  `id` int(11) NOT NULL,
  `format` int(11) NOT NULL,
  `installation` varchar(64) NOT NULL,
  `epoch` bigint(20) NOT NULL,
  `applied_epoch` bigint(20) NOT NULL,
  `applied_counter` bigint(20) NOT NULL,
  `written` bigint(20) NOT NULL,
  `refill_cursor` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `control` VALUES (1,1,'2BZSUHUGR7YXKARUDX3L2FKQVL',1,1,7,1,0);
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
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `schema_migrations` VALUES (1,0,1,'2026-12-25 17:07:27');
INSERT INTO `schema_migrations` VALUES (2,1,1,'2026-12-25 17:07:27');
