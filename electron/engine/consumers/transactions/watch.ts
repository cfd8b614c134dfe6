import { isAhead } from '../../../../shared/model/clock.ts';
import type { Watched } from '../../../../shared/model/topic.ts';
import type {
  TransactionSummary,
  TransactionsReport,
  BrokerTransactionState,
} from '../../../../shared/model/transactions.ts';
import { scope } from '../../../async/flow.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { unknownIdentity } from '../../../brokers/topic-identity.ts';
import { Log } from '../../../log/log.ts';
import type { Connection } from '../../connections/connection.ts';
import { askEachTopic } from '../../connections/each-topic.ts';
import { required } from '../../connections/capabilities.ts';
import { poll } from '../../connections/poll.ts';

const log = new Log('consumers');

const POLL_MS = { topic: 2000, connection: 10_000 };
const OPENS_AHEAD =
  "By the broker's clock a transaction opens in the future, so its age counts from when Weir first saw it.";
const NOTHING_TO_KEEP = unknownIdentity('It was not asked, since no transaction is open.');

type Seen = Omit<BrokerTransactionState, 'open'> & Pick<TransactionsReport, 'open'>;

function opensAhead({ openedAt }: TransactionSummary): boolean {
  return openedAt !== null && isAhead(openedAt);
}

/**
 * Adds the time at which Weir first saw each open transaction. That time is stored, since it is the only measure of age
 * where the broker hides it.
 */
export async function withFirstSeen(
  { notes, topics }: Connection,
  { summary: { name } }: Topic,
  state: BrokerTransactionState,
  signal: AbortSignal,
): Promise<Seen> {
  const identity = state.open.length > 0 ? await topics.identityOf(name, signal) : NOTHING_TO_KEEP;
  const kept = await notes
    .history(name, 'holds', identity)
    .catch(log.drop('Could not read when transactions were first seen'));
  const known = kept?.value ?? {};
  const marks = state.open.map(({ part, id, instance, startPosition }) => `${part} ${instance ?? id ?? startPosition}`);
  const since = Object.fromEntries(marks.map((mark) => [mark, known[mark] ?? Date.now()]));
  // After a failed read, a write would replace the earlier times and make a stuck transaction look new.
  if (kept && marks.join() !== Object.keys(known).join()) {
    await notes
      .setHistory(name, 'holds', identity, marks.length > 0 ? since : null)
      .catch(log.drop('Could not save when transactions were first seen'));
  }
  return {
    ...state,
    open: state.open.map((one, index) => ({
      ...one,
      openedAt: opensAhead(one) ? null : one.openedAt,
      seenSince: since[marks[index] ?? ''] ?? Date.now(),
    })),
    hidden: state.open.some(opensAhead) ? [...state.hidden, OPENS_AHEAD] : state.hidden,
  };
}

async function sample(
  connection: Connection,
  only: string | undefined,
  parent: AbortSignal,
): Promise<TransactionsReport> {
  using sampling = scope(parent);
  const { signal } = sampling;
  let whyAbsent: string | null = null;
  const ask = async (topic: Topic): Promise<Seen[]> => {
    const transactions = only === undefined ? topic.capabilities.transactions : required(topic, 'transactions');
    if (!('absent' in transactions))
      return [await withFirstSeen(connection, topic, await transactions.state(signal), signal)];
    whyAbsent ??= transactions.absent;
    return [];
  };
  const steps = await Array.fromAsync(askEachTopic(connection, only, ask, signal));
  const states = steps.flatMap(({ answers }) => answers);
  const coordinators = new Map(states.flatMap((state) => state.coordinators).map((one) => [one.id, one]));
  return {
    sampledAt: Date.now(),
    off: states.every(({ off }) => off !== null) ? (states[0]?.off ?? whyAbsent) : null,
    open: states.flatMap(({ open }) => open),
    counts: only === undefined ? [] : states.flatMap(({ counts }) => counts),
    coordinators: [...coordinators.values()],
    hidden: [...new Set(states.flatMap(({ hidden, open }) => (only !== undefined || open.length > 0 ? hidden : [])))],
    incomplete: [
      ...steps.flatMap(({ incomplete }) => incomplete),
      ...new Set(states.flatMap(({ unseen }) => unseen ?? [])),
    ],
  };
}

export function watchTransactions(
  connection: Connection,
  only: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Watched<TransactionsReport>> {
  return poll(() => sample(connection, only, signal), only === undefined ? POLL_MS.connection : POLL_MS.topic, signal);
}
