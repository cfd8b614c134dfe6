import type { Command } from 'commander';
import type { InputOf } from '../../../shared/contract/api.ts';
import { asSentence, WeirError } from '../../../shared/model/errors.ts';
import { showTime } from '../../../shared/model/message.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { ScanProgress, Search } from '../../../shared/model/search.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { exportHeader } from '../../engine/scan/export/formats.ts';
import { OUTAGE_MS } from '../../engine/scan/retry-budget.ts';
import { EXACT_ADVICE, holeReporter, nothingFound, reportUnsearched } from '../coverage.ts';
import { keepHeapSmall } from '../heap.ts';
import { duration, wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { settleRange } from '../places.ts';
import { Table } from '../table.ts';
import { count, inert, note, print, printAndFree, showBytes, showKey, showProgress } from '../terminal.ts';
import { brokerWords } from '../vocabulary.ts';
import { addSearchOptions, toSearch } from './search-options.ts';
import type { SearchOptions } from './search-options.ts';

const PROGRESS_EVERY_MS = 100;
const TYPICAL_LINE_BYTES = 500;
const ADVICE = { ...EXACT_ADVICE, uncommitted: 'Add --uncommitted to include it.' };

export interface OutputOptions {
  last?: number;
  limit?: number;
  csv?: boolean;
  uncommitted?: boolean;
  resume?: string;
  wait?: number;
}

type Printer = (found: { messages: Message[]; lines: string[]; bytes?: Uint8Array<ArrayBuffer> }) => Promise<void>;

export function addOutputOptions(command: Command): Command {
  return command
    .option('--last <n>', 'only the newest n that match, still oldest first', wholeNumber)
    .option('--limit <n>', 'stop after n messages', wholeNumber)
    .option('--uncommitted', 'also aborted and open messages, and those that an open transaction holds back')
    .option(
      '--wait <duration>',
      'how long to wait for a segment or partition that does not answer (default: 60s)',
      duration,
    )
    .option('--csv', 'print CSV')
    .option('--resume <token>', 'continue a read that was stopped');
}

export function showValue({ value, decodedValue, decodeError, unreadable, schemaVersion }: Message): string {
  if (unreadable !== undefined) return `(unreadable) ${unreadable}`;
  const version = schemaVersion === undefined ? '' : ` by schema version ${schemaVersion}`;
  if (decodeError !== undefined) return `(undecodable${version}: ${decodeError}) ${showBytes(value)}`;
  return decodedValue ?? showBytes(value);
}

function tablePrinter({ topics, columns }: Search, withState: boolean, words: Vocabulary): Printer {
  const several = topics.length > 1;
  const table = new Table([
    ...(several ? [words.topic.toUpperCase()] : []),
    'PUBLISHED (UTC)',
    words.position.toUpperCase(),
    ...(withState ? ['STATE'] : []),
    'KEY',
    ...columns,
    'VALUE',
  ]);
  return ({ messages }) =>
    table.print(
      messages.map((message) => [
        ...(several ? [message.topic] : []),
        showTime(message.publishedAt),
        message.position,
        ...(withState ? [message.state] : []),
        showKey(message),
        ...(message.cells ?? []).map((cell) => cell ?? '-'),
        showValue(message),
      ]),
    );
}

function csvPrinter({ columns }: Search): Printer {
  const onTerminal = (lines: string[]): string => lines.map((line) => line && `${inert(line.trimEnd())}\n`).join('');
  let header = exportHeader('csv', columns);
  return ({ lines }) => {
    const all = [header, ...lines];
    header = '';
    return print(process.stdout.isTTY ? onTerminal(all) : all.join(''));
  };
}

const printBytes: Printer = async ({ bytes }) => bytes && printAndFree(bytes);

function describeProgress({ scanned, matched, messagesPerSecond, fraction, secondsLeft }: ScanProgress): string {
  const share = fraction === null ? '' : ` (about ${Math.floor(fraction * 100)}%)`;
  const left = secondsLeft === null ? '' : `, about ${Math.ceil(secondsLeft)} s left`;
  const rate = `${messagesPerSecond.toLocaleString('en')} a second`;
  return `Read ${count(scanned, 'message')}${share}, ${count(matched, 'match', 'matches')}, ${rate}${left}`;
}

/** Says once, and not on every update, why the read is slow or waiting. */
export function delayReporter(run: Invocation, retrying: string = 'Trying again.'): (progress: ScanProgress) => void {
  let throttleTold = false;
  let staleTold = false;
  return ({ throttled, stale }) => {
    if (throttled && !throttleTold) run.warn('THROTTLED', `${throttled} Reading more slowly.`);
    if (stale && !staleTold) run.warn(stale.code, `${asSentence(stale.message)} ${retrying}`);
    throttleTold ||= throttled !== null;
    staleTold = stale !== null;
  };
}

function describeWait(waitMs: number = OUTAGE_MS): string {
  return `Trying again for up to ${Math.ceil(waitMs / 1000)} s, and then reading what answers. --wait sets how long.`;
}

function reportProblems(
  run: Invocation,
  { undecodable, filterErrors, coverage }: ScanProgress,
  opaqueTold: number,
): void {
  const opaque = coverage.unsearched?.opaque ?? 0;
  if (opaque > opaqueTold) reportUnsearched(run, { opaque });
  if (undecodable > 0)
    run.warn('UNDECODABLE', `${count(undecodable, 'message')} could not be decoded.`, { undecodable });
  if (filterErrors > 0) {
    const message = `The filter failed on ${count(filterErrors, 'message')}, as when a field is missing or has another type.`;
    run.warn('FILTER_ERRORS', message, { filterErrors });
  }
}

function reportStop(run: Invocation, { scanned, parts }: ScanProgress, resume: string, words: Vocabulary): void {
  const covered = `${count(scanned, 'message')}; ${parts.filter(({ done }) => done).length} of ${count(parts.length, 'range')} finished`;
  run.warn('STOPPED', `Stopped after ${covered}.`, { scanned, parts, resume });
  if (run.options.json) return;
  for (const { part, done, coveredTo } of parts) {
    if (!done && coveredTo !== null)
      note(`  ${capitalised(words.anyPart)} ${part} was read up to ${new Date(coveredTo).toISOString()}.`);
  }
  note(`To continue, give the same topics and filters with: --resume ${resume}`);
}

export async function printSearch(run: Invocation, search: Search, options: OutputOptions): Promise<void> {
  const { json } = run.options;
  if (json && options.csv) throw new WeirError('INVALID_INPUT', 'Choose --json or --csv, not both.');
  const { last, limit, uncommitted = search.uncommitted, resume: token } = options;
  const format = json ? 'jsonBytes' : options.csv ? 'csv' : undefined;
  const words = await brokerWords(run);
  const printer = json
    ? printBytes
    : options.csv
      ? csvPrinter(search)
      : tablePrinter(search, uncommitted ?? false, words);
  const follow = search.order === 'live';
  const connection = await run.connection();
  const input: InputOf<'messages.read'> = {
    ...(await settleRange(run, search)),
    connection,
    last,
    limit,
    follow,
    format,
    uncommitted,
    resume: token,
    waitMs: options.wait,
  };
  const reportDelays = delayReporter(run, follow ? undefined : describeWait(options.wait));
  const reportHoles = holeReporter(run, ADVICE);
  let latest: ScanProgress | undefined;
  let printed = 0;
  let opaqueTold = 0;
  let resumeToken: string | undefined;
  let shownAt = Date.now();
  try {
    for await (const { progress, resume, ...found } of run.api.stream('messages.read', input, run.signal)) {
      // Bytes count as the lines that they would about be.
      const arrived = found.messages.length + found.lines.length + (found.bytes?.length ?? 0) / TYPICAL_LINE_BYTES;
      if (arrived > 0) showProgress(null);
      keepHeapSmall(arrived);
      await printer(found);
      printed += arrived;
      latest = progress;
      resumeToken ??= resume;
      reportDelays(progress);
      // A follower has no end at which to tell of its holes.
      if (follow) reportHoles(progress.coverage);
      if (follow && opaqueTold === 0 && progress.coverage.unsearched?.opaque) {
        opaqueTold = progress.coverage.unsearched.opaque;
        reportUnsearched(run, { opaque: opaqueTold });
      }
      if (process.stderr.isTTY && resume === undefined && Date.now() - shownAt >= PROGRESS_EVERY_MS) {
        shownAt = Date.now();
        showProgress(describeProgress(progress));
      }
    }
  } finally {
    showProgress(null);
    if (latest && !follow) reportHoles(latest.coverage);
    if (latest && resumeToken !== undefined && (run.signal.aborted || latest.scanned > 0)) {
      reportStop(run, latest, resumeToken, words);
    }
  }
  if (latest) reportProblems(run, latest, opaqueTold);
  if (run.signal.aborted && !follow) {
    run.status = 4;
    if (resumeToken === undefined) run.warn('STOPPED', 'Stopped too early to be continued. Run it again.');
  } else if (printed === 0 && !json) {
    note(nothingFound('messages', latest?.coverage));
  }
}

export function addReadCommand(program: Command, run: Invocation): void {
  const read = program.command('read').description('print or search messages, oldest first').argument('<topics...>');
  addOutputOptions(addSearchOptions(read)).action((topics: string[], options: SearchOptions & OutputOptions) =>
    printSearch(run, toSearch(topics, options), options),
  );
}
