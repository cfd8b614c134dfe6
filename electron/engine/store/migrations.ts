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
   ALTER TABLE topic_notes ADD COLUMN topic_instance TEXT;`,
];
