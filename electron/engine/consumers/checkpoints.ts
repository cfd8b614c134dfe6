import type { ResolvedPlace } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { formatPosition, START } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import { required } from '../connections/capabilities.ts';
import { cursorAt } from '../scan/cursors.ts';
import type { ScanScope } from '../scan/cursors.ts';
import type { ScanContext } from '../scan/context.ts';
import { isEmpty } from '../scan/part-range.ts';
import { rangesBetween } from '../scan/plan.ts';
import { resolvePlace } from '../scan/resolve-place.ts';
import { firstHitOfEach, PARTS_AT_ONCE } from './position.ts';

function decode(text: string): Buffer {
  const compact = text.replace(/\s/g, '');
  if (/^(0x)?([\da-f]{2})+$/i.test(compact)) return Buffer.from(compact.replace(/^0x/i, ''), 'hex');
  if (/^[\w+/-]+={0,2}$/.test(compact)) return Buffer.from(compact, 'base64');
  throw new WeirError('INVALID_INPUT', 'That is neither hex nor base64.');
}

export async function readCheckpoint(
  scanContext: ScanContext,
  scanScope: ScanScope,
  text: string,
  signal: AbortSignal,
): Promise<ResolvedPlace> {
  const { topic, layout } = scanScope;
  const checkpoints = required(topic, 'checkpoints');
  const parsed = checkpoints.parse(decode(text));
  const last = 'message' in parsed ? { [parsed.message.part]: parsed.message.offset } : parsed.last;
  const cuts = async (): Promise<Record<string, string>> => {
    if (!('message' in parsed))
      return parsed.cuts === 'latest'
        ? cursorAt(scanContext, scanScope, { kind: 'latest' }, 'after', signal)
        : parsed.cuts;
    const { part, offset, cut } = parsed.message;
    const place = { kind: 'message' as const, part, offset, text: formatPosition(part, offset) };
    return { ...(await cursorAt(scanContext, scanScope, place, 'after', signal)), [part]: cut };
  };
  const cursor = await cuts();
  const parts = await mapLimited(layout.parts, PARTS_AT_ONCE, async (part) => {
    const log = topic.log(part);
    const range = { from: cursor[part.id] ?? START, to: await log.end(signal) };
    const offset = last[part.id];
    return {
      id: part.id,
      position: offset === undefined ? null : formatPosition(part.id, offset),
      backlog: isEmpty(range) ? 0 : await log.measure(range.from, range.to, signal),
    };
  });
  const unknownParts = Object.keys(last).filter((id) => !layout.parts.some((part) => part.id === id));
  return { kind: parsed.kind, cursor, unit: checkpoints.unit, parts, unknownParts };
}

export async function makeCheckpoint(
  scanContext: ScanContext,
  scanScope: ScanScope,
  at: string,
  signal: AbortSignal,
): Promise<Buffer> {
  const checkpoints = required(scanScope.topic, 'checkpoints');
  const cursor = await cursorAt(
    scanContext,
    scanScope,
    await resolvePlace(scanContext, scanScope, at, signal),
    'before',
    signal,
  );
  const last = await firstHitOfEach(scanContext, rangesBetween(scanScope, {}, cursor), 'backward', signal);
  return checkpoints.format(Object.fromEntries(last.map(({ message, offset }) => [message.part, offset])));
}
