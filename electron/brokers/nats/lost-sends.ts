import { mapLimited } from '../../async/flow.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi, StreamInfo } from './client/stream.ts';
import { isControlHeader } from './control-headers.ts';
import type { PublishRequest } from './outgoing.ts';
import { parseHeaders } from './wire/headers.ts';
import type { StoredRecord } from './wire/stored.ts';
import { isLiteral } from './wire/subjects.ts';

/** Each takes a request of its own. */
const MAX_READ = 20_000;
const READS_AT_ONCE = 32;

export interface LostSendSearch {
  /** The sequences of the first sends, which are stored. */
  found: number[];
  /** The stream has none of the others. */
  isComplete: boolean;
}

function isCopy({ storedAs: subject, headers, body }: PublishRequest, record: StoredRecord): boolean {
  // A direct get leaves out the empty line that ends the headers.
  const sameHeaders = headers.toString('latin1').trimEnd() === record.headers.toString('latin1').trimEnd();
  return subject === record.subject.toString() && sameHeaders && record.body.equals(Buffer.from(body));
}

/**
 * Looks for sends that have no id among what the stream stored after the sequence `after`. The sends of one connection
 * are stored in order, so each message there is the next of them, one of the `confirmed`, or another client's.
 */
export async function findLostSends(
  stream: JetStreamApi,
  { state }: StreamInfo,
  { after, confirmed }: { after: number; confirmed: ReadonlySet<number> },
  requests: PublishRequest[],
  signal: AbortSignal,
): Promise<LostSendSearch> {
  const count = state.last_seq - after;
  const isRewritten = ({ headers, storedAs }: PublishRequest): boolean =>
    !isLiteral(storedAs) || parseHeaders(headers).some(([name]) => isControlHeader(name));
  if (count === 0) return { found: [], isComplete: true };
  if (count < 0 || count > MAX_READ || requests.some(isRewritten)) return { found: [], isComplete: false };
  const sequences = Array.from({ length: count }, (_, index) => after + 1 + index).filter((one) => !confirmed.has(one));
  // For each sequence, which of the sends it could be. Null for a message that has been removed.
  const bySubject = Map.groupBy(requests.keys(), (index) => requests[index]!.storedAs);
  const candidates = await mapLimited(sequences, READS_AT_ONCE, async (sequence) => {
    const record = await stream.next(sequence, ALL, signal);
    if (record?.sequence !== sequence) return null;
    return (bySubject.get(record.subject.toString()) ?? []).filter((index) => isCopy(requests[index]!, record));
  });
  const found: number[] = [];
  for (const [index, sends] of candidates.entries()) {
    if (found.length === requests.length) break;
    if (sends?.includes(found.length)) found.push(sequences[index]!);
    // It may have been the next send, or it is a later one and the stream has dropped one before it.
    else if (sends === null || sends.length > 0) return { found, isComplete: false };
  }
  return { found, isComplete: true };
}
