import { DatabaseSync } from 'node:sqlite';
import { parentPort } from 'node:worker_threads';
import { messageOf } from '../../../shared/model/errors.ts';
import type { HeadCounts, HeadsQuery } from '../../../shared/model/keys.ts';
import { isSpelledAsNumber, looksBinary } from '../../codecs/binary.ts';
import type { Spill, TableCalls, TableReply, TableRequest } from './head-table.ts';

const CACHE_KIB = 32 * 1024;
const PAGE_CHARACTERS = 1024 * 1024;

// With no name, SQLite keeps the database in its cache, spills it to a file that it has unlinked, and never syncs.
const db = new DatabaseSync('');
db.exec(`PRAGMA page_size = 16384; PRAGMA cache_size = -${CACHE_KIB}; PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;
  CREATE TABLE heads (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, depth INTEGER, time REAL, part TEXT,
    versions INTEGER, deleted INTEGER, shadowed INTEGER, message TEXT
  );
  CREATE INDEX gone ON heads (shadowed) WHERE deleted`);

// Within a part the later spill wins. Across parts a descendant wins, and between unrelated parts the later message.
const NEWER = '(excluded.part = part OR (excluded.depth, excluded.time, excluded.part) > (depth, time, part))';
const REPLACED = ['depth', 'time', 'part', 'deleted', 'message'].map(
  (name) => `${name} = iif(${NEWER}, excluded.${name}, ${name})`,
);
const upsert = db.prepare(`INSERT INTO heads VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET
  versions = versions + excluded.versions, shadowed = shadowed OR excluded.shadowed OR (excluded.depth > depth AND NOT deleted), ${REPLACED.join(', ')}`);
const count = db.prepare(`SELECT (SELECT ifnull(max(id), 0) FROM heads) AS keys, count(*) AS deleted,
  ifnull(sum(shadowed), 0) AS resurrecting FROM heads WHERE deleted`);

const SHOWN: Record<HeadsQuery['show'], string> = {
  live: 'id NOT IN (SELECT id FROM heads WHERE deleted)',
  deleted: 'deleted',
  resurrecting: 'deleted AND shadowed',
  all: 'true',
};
const SEARCHED = ['key.text', 'decodedKey', 'value.text', 'decodedValue'];
const CONTAINS = SEARCHED.map((path) => `instr(lower(message ->> '$.${path}'), lower(?1))`).join(' OR ');
// It takes JSON, since Electron's SQLite hands a function text only up to its first NUL.
db.function('looks_binary', (json) =>
  Number(typeof json === 'string' && looksBinary(Buffer.from(JSON.parse(json) as string))),
);
const UNDECODABLE = "message ->> '$.decodeError' IS NOT NULL";
const [OPAQUE_KEY, OPAQUE_VALUE] = [
  ['key', 'decodedKey'],
  ['value', 'decodedValue'],
].map(
  ([stored, decoded]) => `message ->> '$.${decoded}' IS NULL
    AND (message ->> '$.${stored}.base64' IS NOT NULL OR looks_binary(message -> '$.${stored}.text'))`,
);
const HEAD = 'message, versions, deleted, deleted AND shadowed';

function toHeadJson([message, versions, deleted, resurrects]: unknown[]): string {
  const facts = `"deleted":${deleted === 1},"versions":${JSON.stringify(versions)},"resurrects":${resurrects === 1}`;
  return `${String(message).slice(0, -1)},${facts}}`;
}

function select(sql: string, ...values: (string | number)[]): Iterable<unknown[]> {
  const statement = db.prepare(sql);
  statement.setReturnArrays(true);
  return statement.iterate(...values) as Iterable<unknown> as Iterable<unknown[]>;
}

const calls: TableCalls = {
  put({ part, depth, keys, versions, times, deletes, shadowed, messages }: Spill): HeadCounts {
    db.exec('BEGIN');
    for (const [index, key] of keys.entries()) {
      upsert.run(
        key,
        depth,
        times[index] ?? 0,
        part,
        versions?.[index] ?? null,
        deletes[index] ? 1 : 0,
        shadowed[index] ? 1 : 0,
        messages[index] ?? '',
      );
    }
    db.exec('COMMIT');
    return { ...(count.get() as unknown as HeadCounts) };
  },

  lookUp({ keys, contains }) {
    const sql = `SELECT ${HEAD} FROM heads WHERE key = ?2 AND (?1 = '' OR deleted OR ${CONTAINS})`;
    return keys.flatMap((key) => Array.from(select(sql, contains ?? '', key), toHeadJson));
  },

  arrange({ view, query: { show, contains, sort, descending } }) {
    const order = `${sort}${descending ? ' DESC' : ''}${sort === 'key' ? '' : ', key'}`;
    db.exec(`CREATE TABLE view${view} (head INTEGER)`);
    const filter = contains === undefined ? SHOWN[show] : `${SHOWN[show]} AND (${CONTAINS})`;
    const fill = db.prepare(`INSERT INTO view${view} SELECT id FROM heads WHERE ${filter} ORDER BY ${order}`);
    return Number(fill.run(...(contains === undefined ? [] : [contains])).changes);
  },

  unsearched({ view, show, contains }) {
    const hides = isSpelledAsNumber(contains) ? `(${OPAQUE_VALUE} OR ${OPAQUE_KEY})` : OPAQUE_VALUE;
    const others = `${SHOWN[show]} AND id NOT IN (SELECT head FROM view${view})`;
    const sql = `SELECT count(*) FILTER (WHERE ${UNDECODABLE}), count(*) FILTER (WHERE NOT ${UNDECODABLE} AND ${hides}) FROM heads WHERE ${others}`;
    const [[undecodable, opaque] = []] = select(sql);
    return { undecodable: Number(undecodable), opaque: Number(opaque), filterErrors: 0 };
  },

  page({ view, start, count: wanted }) {
    const sql = `SELECT ${HEAD} FROM view${view} AS v CROSS JOIN heads ON id = head WHERE v.rowid BETWEEN ? AND ? ORDER BY v.rowid`;
    const heads: string[] = [];
    let size = 0;
    for (const row of select(sql, start + 1, start + wanted)) {
      const head = toHeadJson(row);
      heads.push(head);
      size += head.length;
      if (size > PAGE_CHARACTERS) break;
    }
    return heads;
  },

  drop({ view }) {
    db.exec(`DROP TABLE IF EXISTS view${view}`);
    return null;
  },
};

parentPort?.on('message', ({ name, input }: TableRequest) => {
  try {
    parentPort?.postMessage({ result: calls[name](input as never) } satisfies TableReply);
  } catch (error) {
    parentPort?.postMessage({ error: messageOf(error) } satisfies TableReply);
  }
});
