import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { HeadsQuery } from '../../../shared/model/keys.ts';
import type { ExportProgress } from '../../../shared/model/search.ts';
import { abortable } from '../../net/abort.ts';
import { exportToFile } from '../scan/export/export-file.ts';
import type { ScanContext } from '../scan/context.ts';
import { headLine, headsHeader, parseHead, toHeadRow } from './head-formats.ts';
import { HeadScan } from './head-scan.ts';
import { HeadTable } from './head-table.ts';
import type { SortedView } from './head-table.ts';

/** While the table changes, ordering it again may take this share of the time at most. */
const ARRANGE_SHARE = 0.25;

interface OpenTable {
  table: HeadTable;
  scan: HeadScan;
  revision: number;
  isFilling: boolean;
  arranged?: { query: HeadsQuery; revision: number; goodUntil: number; view: SortedView };
  /** One request for rows at a time, so that none loses its view to another. */
  turn: Promise<unknown>;
}

/** One session's tables, by id. Each is here for as long as the stream that fills it. */
export type OpenTables = Map<string, OpenTable>;

function tableOf(tables: OpenTables, tableId: string): OpenTable {
  const open = tables.get(tableId);
  if (!open) throw new WeirError('NOT_FOUND', 'That table of keys has been closed.');
  return open;
}

export async function* watchHeads(
  scanContext: ScanContext,
  tables: OpenTables,
  input: ParsedInputOf<'heads.watch'>,
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'heads.watch'>> {
  await using table = new HeadTable();
  const tableId = randomUUID();
  const scan = new HeadScan(scanContext, table, input);
  const open: OpenTable = { table, scan, revision: 0, isFilling: true, turn: Promise.resolve() };
  tables.set(tableId, open);
  try {
    try {
      for await (const { status } of scan.run(true, signal)) {
        Object.assign(open, { revision: status.revision, isFilling: status.state === 'reading' });
        yield { ...status, tableId };
      }
    } catch (error) {
      // What has been read stays of use.
      if (signal.aborted || open.revision === 0) throw error;
      open.isFilling = false;
      yield { ...scan.status('failed'), failure: toFailure(error), tableId };
    }
    await abortable(new Promise(() => undefined), signal);
  } finally {
    tables.delete(tableId);
  }
}

async function currentView(open: OpenTable, query: HeadsQuery): Promise<SortedView> {
  const { arranged, table, revision } = open;
  const isFresh = arranged?.revision === revision || (open.isFilling && Date.now() < (arranged?.goodUntil ?? 0));
  if (arranged && isFresh && isDeepStrictEqual(arranged.query, query)) return arranged.view;
  const began = Date.now();
  const view = await table.arrange(query);
  if (arranged) table.drop(arranged.view);
  open.arranged = { query, revision, view, goodUntil: began + (Date.now() - began) / ARRANGE_SHARE };
  return view;
}

export function headRows(
  tables: OpenTables,
  { tableId, query, start, count }: ParsedInputOf<'heads.rows'>,
  signal: AbortSignal,
): Promise<ResultOf<'heads.rows'>> {
  const open = tableOf(tables, tableId);
  const answer = open.turn.then(async () => {
    signal.throwIfAborted();
    const view = await currentView(open, query);
    const pages = await Array.fromAsync(open.table.pages(view, start, start + count), (page) => page.map(toHeadRow));
    return { total: view.total, rows: pages.flat(), unsearched: view.unsearched };
  });
  // The caller gets the failure through `answer`. The next turn runs either way.
  open.turn = answer.catch(() => undefined);
  return answer;
}

export async function headPosition(
  tables: OpenTables,
  { tableId, key }: ParsedInputOf<'heads.position'>,
): Promise<string | null> {
  // The table holds each byte of a key as one character.
  const keys = [(typeof key === 'string' ? Buffer.from(key) : Buffer.from(key.base64, 'base64')).toString('latin1')];
  const [head] = await tableOf(tables, tableId).table.call('lookUp', { keys, contains: undefined });
  return head === undefined ? null : parseHead(head).position;
}

export function exportHeads(
  tables: OpenTables,
  { tableId, query, format }: ParsedInputOf<'heads.export'>,
  path: string,
  signal: AbortSignal,
): AsyncGenerator<ExportProgress> {
  async function* lines(): AsyncGenerator<{ message: string }[]> {
    for await (const page of tableOf(tables, tableId).table.all(query)) {
      signal.throwIfAborted();
      yield page.map((json) => ({ message: headLine(format, json) }));
    }
  }
  // As it is when the rows are taken, and not when they have been written.
  const coverage = tableOf(tables, tableId).scan.coverage();
  return exportToFile(lines(), headsHeader(format), path, { coverage: () => coverage });
}

export async function* readHeads(
  scanContext: ScanContext,
  input: ParsedInputOf<'heads.read'>,
  signal: AbortSignal,
): AsyncGenerator<ResultOf<'heads.read'>> {
  const { query, format } = input;
  await using table = new HeadTable();
  const present = (page: string[]): Pick<ResultOf<'heads.read'>, 'heads' | 'lines'> =>
    format
      ? { heads: [], lines: page.map((json) => headLine(format, json)) }
      : { heads: page.map(parseHead), lines: [] };
  let isListed = false;
  for await (const { status, changed } of new HeadScan(scanContext, table, input).run(false, signal)) {
    const page = changed.length > 0 ? await table.call('lookUp', { keys: changed, contains: query.contains }) : [];
    const view = isListed || status.state === 'reading' ? undefined : await table.arrange(query);
    if (view?.unsearched) status.progress.coverage.unsearched = view.unsearched;
    yield { ...present(page), status };
    if (!view) continue;
    isListed = true;
    for await (const heads of table.pages(view)) {
      signal.throwIfAborted();
      yield { ...present(heads), status };
    }
    table.drop(view);
  }
}
