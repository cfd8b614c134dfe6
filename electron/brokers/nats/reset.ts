import { describeAmount } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import type { Consequences, Reset } from '../positions.ts';
import { staleReplicas } from './client/cluster-info.ts';
import { callConsumer, consumerInfo, filtersOf } from './client/consumers.ts';
import type { ConsumerInfo } from './client/consumers.ts';
import { ALL } from './client/stream.ts';
import type { StreamInfo } from './client/stream.ts';
import type { StreamContext } from './context.ts';
import { backlogOf, nextFor } from './positions.ts';
import { StreamLog } from './stream-log.ts';

const log = new Log('nats');

const PLENTY = { bytes: 8 * 1024 * 1024, messages: 10_000 };

/** How many messages match from a sequence on. The server has a short answer for most cases; the rest are counted. */
async function countFrom(
  context: StreamContext,
  { config, state, cluster }: StreamInfo,
  filter: string,
  from: number,
  signal: AbortSignal,
): Promise<number> {
  const { stream } = context;
  const end = state.last_seq + 1;
  if (from >= end) return 0;
  if (filter === ALL && from <= state.first_seq) return state.messages;
  if (filter === ALL && state.messages === end - state.first_seq) return end - from;
  // A replica that is behind would count too few.
  const query = { seq: Math.max(1, from), next_by_subj: filter, batch: 1 };
  const batch = staleReplicas(cluster).length === 0 && (await stream.batch(config, query, signal));
  if (batch) return batch.messages.length + batch.pending;
  const counted = async (start: number, stop: number): Promise<number> => {
    let count = 0;
    const blocks = new StreamLog(context, {}, filter).read(String(start), String(stop), () => PLENTY, signal);
    for await (const { messages } of blocks) count += messages;
    return count;
  };
  if (end - from <= from - state.first_seq) return counted(from, end);
  const total = (await stream.subjects(filter, signal)).reduce((sum, [, messages]) => sum + messages, 0);
  return total - (await counted(0, from));
}

async function backlogAt(
  context: StreamContext,
  filters: string[],
  from: number,
  signal: AbortSignal,
): Promise<number> {
  const info = await context.stream.info(signal);
  const counts = await Promise.all(filters.map((filter) => countFrom(context, info, filter, from, signal)));
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The earliest sequence that the server lets it move to. */
async function startOf(context: StreamContext, { name, config }: ConsumerInfo, signal: AbortSignal): Promise<number> {
  const policy = config.deliver_policy;
  if (policy === 'all') return 1;
  if (policy === 'by_start_sequence') return config.opt_start_seq ?? 1;
  if (policy === 'by_start_time') {
    const query = { start_time: config.opt_start_time };
    const { stream } = context;
    const found = await stream.client
      .call<{ message: { seq: number } }>(`STREAM.MSG.GET.${stream.name}`, query, signal)
      .catch(log.drop("The server did not find a consumer's start, so Weir searches for it"));
    const time = Date.parse(query.start_time ?? '');
    return found?.message.seq ?? Number(await new StreamLog(context, {}, ALL).offsetAt(time + 1, signal));
  }
  throw new WeirError('UNSUPPORTED', `NATS does not reset ${name}, because its deliver policy is "${policy}".`, {
    hint: 'It can only be made again. On an interest stream, create the new one first: deleting the last empties it.',
  });
}

async function consequences(
  context: StreamContext,
  name: string,
  cut: number,
  signal: AbortSignal,
): Promise<Consequences> {
  const { stream } = context;
  const [consumer, { config }] = await Promise.all([consumerInfo(stream, name, signal), stream.info(signal)]);
  const filters = filtersOf(consumer);
  const next = await nextFor(stream, consumer, signal);
  const [fromNext, fromCut] = await Promise.all([next, cut].map((from) => backlogAt(context, filters, from, signal)));
  const passed = Math.min(backlogOf(consumer), fromNext! - fromCut!);
  const amount = describeAmount(passed, 'messages');
  const warnings: (string | false)[] = [
    passed > 0 &&
      config.retention === 'interest' &&
      `This DELETES up to ${amount}: an interest stream removes those that no other consumer still needs, and a restore cannot bring them back.`,
    passed > 0 &&
      config.retention === 'workqueue' &&
      `This strands ${amount}: they stay in the work queue, where no other consumer may take them, until ${name} is moved back or a limit removes them.`,
    cut < next &&
      config.retention !== 'limits' &&
      'This stream removes messages once they are acknowledged, so only those that it still has come again.',
    consumer.num_ack_pending > 0 &&
      `It forgets the ${describeAmount(consumer.num_ack_pending, 'messages')} in flight. Everything from the new position on is delivered, acknowledged or not.`,
  ];
  return {
    warnings: warnings.filter((warning) => warning !== false),
    discards: passed > 0 && config.retention !== 'limits',
  };
}

export function natsReset(context: StreamContext): Reset {
  const { stream } = context;
  const moveTo = async (name: string, seq: number, signal: AbortSignal): Promise<void> => {
    // Zero would mean the ack floor.
    await callConsumer(stream, 'RESET', name, { seq: Math.max(1, seq) }, signal);
  };
  return {
    toMessage: null,
    warnings: () => [],
    consequences: ({ name }, [move], signal) => consequences(context, name, Number(move?.cut), signal),
    async landing({ cut, subscription }, _, signal) {
      const consumer = subscription === undefined ? undefined : await consumerInfo(stream, subscription, signal);
      const start = consumer ? await startOf(context, consumer, signal) : 1;
      // Past the end it would pass over messages that are yet to come.
      const end = (await stream.info(signal)).state.last_seq + 1;
      return String(Math.max(start, Math.min(Number(cut), end)));
    },
    async backlogAt({ cut, subscription }, signal) {
      const filters = subscription === undefined ? [ALL] : filtersOf(await consumerInfo(stream, subscription, signal));
      return backlogAt(context, filters, Number(cut), signal);
    },
    move: (name, [move], _, signal) => moveTo(name, Number(move?.cut), signal),
    skip: {
      async prepare(name, { cut }, signal) {
        const consumer = await consumerInfo(stream, name, signal);
        await startOf(context, consumer, signal);
        if ((await nextFor(stream, consumer, signal)) !== Number(cut)) {
          throw new WeirError('INVALID_INPUT', `${name} can skip only the oldest message that it waits for.`);
        }
        const after = Number(cut) + 1;
        return {
          ...(await consequences(context, name, after, signal)),
          apply: (applying) => moveTo(name, after, applying),
        };
      },
    },
  };
}
