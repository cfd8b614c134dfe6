import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { describeLaterKey } from '../../../shared/model/keys.ts';
import type { Head, HeadsQuery, KeyHistory, KeyLoad } from '../../../shared/model/keys.ts';
import { showTime } from '../../../shared/model/message.ts';
import type { Message } from '../../../shared/model/message.ts';
import {
  DEFAULT_POLL_SIZE,
  javaHash,
  simulateWorkers,
  usefulWorkers,
  workerOf,
} from '../../../shared/model/workers.ts';
import { toJsonLine } from '../../engine/scan/export/formats.ts';
import { headsHeader } from '../../engine/keys/head-formats.ts';
import { EXACT_ADVICE, holeReporter, nothingFound, reportHoles, reportUnsearched } from '../coverage.ts';
import { collectOldGarbageEarly, keepHeapSmall } from '../heap.ts';
import { wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { settlePlace } from '../places.ts';
import { Table } from '../table.ts';
import { count, inert, inertJson, note, print, printJson, showKey, showProgress } from '../terminal.ts';
import { delayReporter, showValue } from './read.ts';
import { EXACT_HELP } from './search-options.ts';
import { brokerWords } from '../vocabulary.ts';

const AT_HELP = 'as it was at this time or message';
const RANK_HEADINGS = ['SCHEMA VERSION', 'RANK'];
const MAX_WORKERS = 10_000;

interface HeadsOptions extends Partial<Pick<HeadsQuery, 'contains' | 'sort' | 'descending'>> {
  deleted?: boolean;
  at?: string;
  exact?: boolean;
  follow?: boolean;
  fullSpeed?: boolean;
  csv?: boolean;
}

interface KeyOptions {
  at?: string;
  exact?: boolean;
  base64?: boolean;
  quick?: boolean;
  limit?: number;
}

function hasRanks(messages: Message[]): boolean {
  return messages.some(({ rank }) => rank !== undefined);
}

function rankCells({ schemaVersion, rank }: Message): string[] {
  return [schemaVersion ?? '-', rank ?? '-'];
}

function headValue(head: Head): string {
  if (!head.deleted) return showValue(head);
  return head.resurrects ? '(deleted; a compacted read brings it back)' : '(deleted)';
}

async function printHeads(run: Invocation, topic: string, options: HeadsOptions): Promise<void> {
  const { json } = run.options;
  const { deleted, contains, sort, descending, at, exact, follow, fullSpeed, csv } = options;
  if (json && csv) throw new WeirError('INVALID_INPUT', 'Choose --json or --csv, not both.');
  const query = { show: deleted ? ('all' as const) : ('live' as const), contains, sort, descending };
  const format = json ? 'jsonl' : csv ? 'csv' : undefined;
  const input: InputOf<'heads.read'> = {
    connection: await run.connection(),
    topic,
    query,
    at: await settlePlace(run, topic, at),
    exact,
    follow,
    fullSpeed,
    format,
  };
  let table: Table | undefined;
  let isRanked = false;
  const safe = json
    ? inertJson
    : process.stdout.isTTY
      ? (line: string): string => `${inert(line.trimEnd())}\n`
      : String;
  const reportDelays = delayReporter(run);
  const tellHoles = holeReporter(run, EXACT_ADVICE);
  let coverage: Coverage | undefined;
  collectOldGarbageEarly();
  let counted = 0;
  let isListing = false;
  let printed = 0;
  for await (const { heads, lines, status } of run.api.stream('heads.read', input, run.signal)) {
    reportDelays(status.progress);
    keepHeapSmall(status.progress.scanned - counted);
    counted = status.progress.scanned;
    if (status.state === 'reading') {
      const { scanned, fraction } = status.progress;
      showProgress(
        `Read ${count(scanned, 'message')}${fraction === null ? '' : ` (about ${Math.floor(fraction * 100)}%)`}`,
      );
      continue;
    }
    ({ coverage } = status.progress);
    tellHoles(coverage);
    if (!isListing) {
      showProgress(null);
      reportUnsearched(run, coverage.unsearched);
      for (const caveat of status.caveats) run.warn('HEADS_CAVEAT', caveat);
      const { resurrecting } = status;
      if (resurrecting > 0) {
        run.warn(
          'RESURRECTS',
          `A compacted read would bring back ${count(resurrecting, 'deleted key')}. --deleted marks them.`,
          { resurrecting },
        );
      }
      if (csv) await print(safe(headsHeader('csv')));
    }
    isListing = true;
    printed += heads.length + lines.length;
    await print(json ? safe(lines.join('')) : lines.map((line) => safe(line)).join(''));
    if (heads.length === 0) continue;
    isRanked ||= !table && hasRanks(heads);
    table ??= new Table([
      'KEY',
      ...(isRanked ? RANK_HEADINGS : ['VERSIONS']),
      'PUBLISHED (UTC)',
      (await brokerWords(run)).position.toUpperCase(),
      'VALUE',
    ]);
    await table.print(
      heads.map((head) => [
        showKey(head),
        ...(isRanked ? rankCells(head) : [String(head.versions ?? '-')]),
        showTime(head.publishedAt),
        head.position,
        headValue(head),
      ]),
    );
  }
  showProgress(null);
  if (run.signal.aborted && !follow) run.status = 4;
  else if (printed === 0 && !json) note(nothingFound('keys', coverage));
}

/** `head` is given where the broker names it, and it need not be the newest. */
function messagePrinter(
  run: Invocation,
): (messages: Message[], tombstones?: string[], head?: string | null) => Promise<void> {
  let table: Table | undefined;
  let isRanked = false;
  return async (messages, tombstones = [], head) => {
    if (messages.length === 0) return;
    const marked = messages.map((message) => ({
      ...message,
      deleted: tombstones.includes(message.position),
      ...(head !== undefined && { head: message.position === head }),
    }));
    if (run.options.json) return print(inertJson(marked.map(toJsonLine).join('')));
    isRanked ||= !table && hasRanks(messages);
    table ??= new Table([
      'PUBLISHED (UTC)',
      (await brokerWords(run)).position.toUpperCase(),
      ...(isRanked ? RANK_HEADINGS : []),
      'VALUE',
    ]);
    return table.print(
      marked.map((one) => [
        showTime(one.publishedAt),
        isRanked && one.head ? `${one.position} (head)` : one.position,
        ...(isRanked ? rankCells(one) : []),
        one.deleted ? '(deleted)' : showValue(one),
      ]),
    );
  };
}

function withinRange(text: string): number {
  const number = wholeNumber(text);
  if (number < 1 || number > MAX_WORKERS) throw new InvalidArgumentError(`It must be from 1 to ${MAX_WORKERS}.`);
  return number;
}

function percent(part: number, whole: number): string {
  return `${((100 * part) / Math.max(1, whole)).toFixed(1)}%`;
}

async function printWorkers(
  run: Invocation,
  load: KeyLoad,
  { workers, poll, key }: { workers: number; poll: number; key?: string },
): Promise<void> {
  const simulation = simulateWorkers(load.hashes, workers, poll);
  const {
    messages,
    keyless,
    tombstones,
    busiest: [hottest],
  } = load;
  const useful = usefulWorkers(load.hashes.length, hottest?.messages ?? 0);
  const worker = key === undefined ? undefined : workerOf(javaHash(key), workers);
  if (run.options.json)
    return printJson([{ ...simulation, messages, keyless, tombstones, hottest, usefulWorkers: useful, worker }]);
  const lines = [
    `Of the newest ${count(messages, 'message')}, with ${count(workers, 'worker')}:`,
    `  The busiest worker gets ${percent(Math.max(...simulation.loads), load.hashes.length)}, ${simulation.imbalance.toFixed(2)} times an even share.`,
    `  About ${simulation.speedUp.toFixed(1)} times as fast as one worker, in polls of ${poll}.`,
    hottest && `  The hottest key, ${showKey(hottest)}, stops any gain beyond ${count(useful, 'worker')}.`,
    worker !== undefined && `  The key ${key} goes to worker ${worker}.`,
    keyless + tombstones + simulation.misrouted > 0 &&
      `  These can stop such a consumer: ${keyless} without a key, ${tombstones} tombstones, ${simulation.misrouted} with a negative worker.`,
  ];
  await print(lines.flatMap((line) => (line ? [`${inert(line)}\n`] : [])).join(''));
}

export function addKeyCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;

  program
    .command('heads')
    .description("print every key's current value, in key order")
    .argument('<topic>')
    .option('--deleted', 'include deleted keys')
    .option('--contains <text>', 'only keys with this text in the key or the current value')
    .addOption(new Option('--sort <by>', 'the order').choices(['key', 'versions', 'time']))
    .option('--descending', 'turn the order round')
    .option('--at <x>', AT_HELP)
    .option('--exact', EXACT_HELP)
    .option('-f, --follow', 'go on with each head that changes, deletes included')
    .option('--full-speed', 'do not slow down to keep the broker from splitting a segment')
    .option('--csv', 'print CSV')
    .action((topic: string, options: HeadsOptions) => printHeads(run, topic, options));

  const group = program.commands.find((command) => command.name() === 'key') ?? program.command('key');
  const onKey = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .argument('<topic>')
      .argument('<key>')
      .option('--at <x>', AT_HELP)
      .option('--exact', EXACT_HELP)
      .option('--base64', 'the key is binary, and given in base64')
      .option('--quick', 'read only the partition that most producers would choose');
  const keyInput = async (
    topic: string,
    key: string,
    { at, exact, base64, quick }: KeyOptions,
  ): Promise<InputOf<'key.get'>> => ({
    connection: await run.connection(),
    topic,
    key: base64 ? { base64: key } : key,
    at: await settlePlace(run, topic, at),
    exact,
    quick,
  });
  const reportUnread = (caveat: string | undefined, { holes, unsearched }: Coverage): void => {
    if (caveat) run.warn('ONE_PART_READ', `${caveat} Leave out --quick to read the rest.`);
    reportHoles(run, { holes: holes.filter(({ message }) => message !== caveat) }, EXACT_ADVICE);
    reportUnsearched(run, unsearched);
  };

  onKey('get', "print a key's current value").action(async (topic: string, key: string, options: KeyOptions) => {
    const { caveat, coverage, ...head } = await api.call('key.get', await keyInput(topic, key, options), signal);
    reportUnread(caveat, coverage);
    await messagePrinter(run)([head]);
  });

  onKey('messages', "print a key's history, newest first")
    .option('--limit <n>', 'stop after n messages', wholeNumber)
    .action(async (topic: string, key: string, options: KeyOptions) => {
      const printMessages = messagePrinter(run);
      const reportDelays = delayReporter(run);
      const input = { ...(await keyInput(topic, key, options)), limit: options.limit };
      let printed = 0;
      let latest: KeyHistory | undefined;
      for await (const update of api.stream('key.messages', input, signal)) {
        reportDelays(update.progress);
        await printMessages(update.messages, update.tombstones, update.head);
        printed += update.messages.length;
        latest = update;
      }
      if (latest) reportUnread(latest.caveat, latest.progress.coverage);
      if (signal.aborted) run.status = 4;
      else if (printed === 0 && !run.options.json) {
        const later = latest?.firstLater;
        note(
          later
            ? `The key ${describeLaterKey(later.position, later.publishedAt)}.`
            : nothingFound('messages', latest?.progress.coverage),
        );
      }
    });

  const onSample = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .argument('<topic>')
      .option('--last <n>', 'look at the newest n messages (default: 10,000)', wholeNumber)
      .option('--part <id>', 'only this segment or partition');
  const sample = async (topic: string, { last, part }: { last?: number; part?: string }): Promise<KeyLoad> => {
    const load = await api.call('keys.load', { connection: await run.connection(), topic, last, part }, signal);
    reportHoles(run, load.coverage);
    return load;
  };

  onSample('busiest', 'show the keys with the most recent messages').action(
    async (topic: string, options: { last?: number }) => {
      const load = await sample(topic, options);
      await run.list(
        load.busiest.map((one) => ({ ...one, of: load.messages })),
        {
          KEY: showKey,
          MESSAGES: ({ messages }) => String(messages),
          SHARE: ({ messages, of }) => percent(messages, of),
        },
        nothingFound('keys', load.coverage),
      );
    },
  );

  onSample('workers', 'simulate a consumer that routes keys to workers by abs(key.hashCode()) % n')
    .requiredOption('--workers <n>', 'how many', withinRange)
    .option('--poll <n>', 'messages in one poll', withinRange, DEFAULT_POLL_SIZE)
    .option('--key <key>', 'also say which worker gets this key')
    .action(async (topic: string, options: { last?: number; workers: number; poll: number }) =>
      printWorkers(run, await sample(topic, options), options),
    );
}
