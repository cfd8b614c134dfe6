/** Step N takes a store from version N to N + 1. A released step never changes. */
export const MIGRATIONS: string[] = [
  `CREATE TABLE connections (name TEXT PRIMARY KEY, profile TEXT NOT NULL, secret_id TEXT) STRICT;
   CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
   CREATE TABLE searches (name TEXT PRIMARY KEY, search TEXT NOT NULL) STRICT;
   CREATE TABLE topic_notes (
     cluster TEXT NOT NULL, topic TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL,
     PRIMARY KEY (cluster, topic, kind)
   ) STRICT;`,
  `CREATE TABLE jobs (
     id TEXT PRIMARY KEY, cluster TEXT NOT NULL, lease TEXT, host TEXT NOT NULL, pid INTEGER NOT NULL,
     expires INTEGER NOT NULL, request TEXT, job TEXT NOT NULL, UNIQUE (cluster, lease)
   ) STRICT;
   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, job TEXT NOT NULL, action TEXT NOT NULL, cluster TEXT NOT NULL, topic TEXT NOT NULL,
     entry TEXT NOT NULL
   ) STRICT;`,
  `CREATE TABLE replay_journal (
     id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, topic TEXT NOT NULL, state TEXT NOT NULL,
     entry TEXT NOT NULL
   ) STRICT;
   CREATE INDEX replay_journal_by_topic ON replay_journal (cluster, topic);`,
  `CREATE TABLE mutes (
     cluster TEXT NOT NULL, topic TEXT NOT NULL, code TEXT NOT NULL, subject TEXT NOT NULL, until INTEGER,
     PRIMARY KEY (cluster, topic, code, subject)
   ) STRICT;`,
  `ALTER TABLE replay_journal ADD COLUMN topic_instance TEXT;
   ALTER TABLE audit ADD COLUMN topic_instance TEXT;
   ALTER TABLE topic_notes ADD COLUMN topic_instance TEXT;

   CREATE TABLE cluster_facts (
     cluster TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (cluster, kind, value)
   ) STRICT;
   CREATE TABLE cluster_topics (
     cluster TEXT NOT NULL, topic TEXT NOT NULL, fingerprint TEXT, seen INTEGER NOT NULL, PRIMARY KEY (cluster, topic)
   ) STRICT;
   CREATE TABLE legacy_connections (profile TEXT NOT NULL) STRICT;
   INSERT INTO legacy_connections SELECT profile FROM connections;

   -- Format 4 named a cluster by its address. Two connections there may have reached two clusters, so the rows of each
   -- become a record of their own. Mutes, notes and discards never named their connection.
   ALTER TABLE audit ADD COLUMN address TEXT NOT NULL DEFAULT '';
   ALTER TABLE replay_journal ADD COLUMN via TEXT;
   UPDATE audit SET address = cluster;
   UPDATE replay_journal
     SET via = iif(entry ->> '$.fact.target.cluster' = cluster, entry ->> '$.fact.target.connection', NULL);
   CREATE TEMP TABLE uses AS
     SELECT cluster AS address, entry ->> '$.connection' AS via, topic, entry ->> '$.event' != 'refused' AS wrote,
       CAST(round(unixepoch(entry ->> '$.at', 'subsec') * 1000) AS INTEGER) AS at FROM audit
     UNION SELECT cluster, via, topic, 1, entry ->> '$.fact.at' FROM replay_journal
     UNION SELECT cluster, NULL, topic, 0, NULL FROM mutes
     UNION SELECT cluster, NULL, topic, 0, NULL FROM topic_notes;
   CREATE TEMP TABLE records AS
     SELECT 'old-' || row_number() OVER (ORDER BY address, via) AS id, address, via, max(wrote) AS wrote
     FROM uses GROUP BY address, via;
   INSERT INTO cluster_facts
     SELECT id, 'address', address FROM records UNION ALL SELECT id, 'connection', via FROM records WHERE via NOT NULL AND wrote;
   INSERT INTO cluster_topics
     SELECT id, topic, NULL, coalesce(at, unixepoch() * 1000 + 1000)
     FROM (SELECT DISTINCT address, via, topic FROM uses) used
     JOIN (SELECT address, topic, max(at) AS at FROM uses GROUP BY address, topic) USING (address, topic)
     JOIN records ON records.address = used.address AND records.via IS used.via;
   UPDATE audit SET cluster = records.id FROM records
     WHERE records.address = audit.address AND records.via IS entry ->> '$.connection';
   UPDATE replay_journal SET cluster = records.id FROM records WHERE address = cluster AND records.via IS replay_journal.via;
   UPDATE mutes SET cluster = records.id FROM records WHERE address = cluster AND via IS NULL;
   UPDATE topic_notes SET cluster = records.id FROM records WHERE address = cluster AND via IS NULL;
   ALTER TABLE replay_journal DROP COLUMN via;
   DROP TABLE uses;
   DROP TABLE records;

   DROP INDEX replay_journal_by_topic;
   CREATE INDEX replay_journal_by_topic ON replay_journal (topic, cluster);
   CREATE INDEX topic_notes_by_topic ON topic_notes (topic, kind);`,
  `CREATE TABLE finished_publishers (token TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT;

   CREATE TABLE letter_edits (
     topic TEXT NOT NULL, cluster TEXT NOT NULL, letter TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL,
     topic_instance TEXT, PRIMARY KEY (topic, cluster, letter)
   ) STRICT;

   CREATE TABLE plans (id TEXT PRIMARY KEY, owner TEXT NOT NULL, expires INTEGER NOT NULL, plan TEXT NOT NULL) STRICT;
   CREATE TABLE job_inputs (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
   CREATE TABLE lease_holders (
     job TEXT PRIMARY KEY, token TEXT NOT NULL, title TEXT NOT NULL, host TEXT NOT NULL, pid INTEGER NOT NULL,
     expires INTEGER NOT NULL, request TEXT
   ) STRICT;
   CREATE TABLE leases (
     job TEXT NOT NULL, cluster TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, topic TEXT, mode TEXT NOT NULL
   ) STRICT;
   CREATE INDEX leases_by_resource ON leases (name, kind, cluster);
   CREATE VIEW lease_guard (token) AS SELECT NULL;
   CREATE TRIGGER lease_is_held INSTEAD OF INSERT ON lease_guard
     WHEN NEW.token NOT IN (SELECT token FROM lease_holders)
     BEGIN SELECT RAISE(ABORT, 'the job has lost its lease'); END;

   -- A job that was live keeps a holder, so that it gets the audit entry of an interrupted one. It may have
   -- no lease, since that was freed before its end was written.
   INSERT INTO lease_holders SELECT id, id, job ->> '$.title', host, pid, expires, NULL FROM jobs
     WHERE job ->> '$.state' IN ('running', 'paused');
   ALTER TABLE jobs RENAME TO format_5_jobs;
   CREATE TABLE jobs (
     id TEXT PRIMARY KEY, job TEXT NOT NULL, checkpoint TEXT NOT NULL DEFAULT 'null', plan TEXT NOT NULL DEFAULT 'null'
   ) STRICT;
   INSERT INTO jobs (id, job) SELECT id, json_set(job, '$.run', 1) FROM format_5_jobs ORDER BY rowid;
   DROP TABLE format_5_jobs;`,
];
