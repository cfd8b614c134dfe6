import { parsePosition } from '../../../../shared/model/offset.ts';
import type { ConsumerType, Consuming, TrialConsumer } from '../../../brokers/probing.ts';
import { required } from '../../connections/capabilities.ts';
import { send } from './probe-run.ts';
import type { ProbeAction, ProbeRun } from './probe-run.ts';

const KEYS = 16;
const ROUNDS_ON_EACH_SIDE = 5;
const VALUE = /^order (\d+)$/;

/** Writes to every key in rounds, which go on while the first part is split. Gives how many rounds there were. */
async function splitMidStream({
  topic,
  publisher,
  signal,
  permit,
}: ProbeRun): Promise<{ rounds: number; parts: string[] }> {
  const parts = new Set<string>();
  let rounds = 0;
  async function writeRound(): Promise<void> {
    signal.throwIfAborted();
    const sends = Array.from({ length: KEYS }, (_, key) => send(publisher, `k${key}`, `order ${rounds}`));
    for (const position of await Promise.all(sends)) parts.add(parsePosition(position ?? '')?.part ?? '');
    rounds++;
  }
  const [parent] = (await topic.layout(signal)).parts.filter(({ state }) => state === 'active');
  while (rounds < ROUNDS_ON_EACH_SIDE) await writeRound();
  const split = { isOver: false };
  const splitting = required(topic, 'layoutChanges').apply({ kind: 'split', part: parent!.id }, signal, permit);
  // The failure is thrown below, where `splitting` is awaited.
  splitting.catch(() => undefined).finally(() => (split.isOver = true));
  while (!split.isOver) await writeRound();
  await splitting;
  for (const last = rounds + ROUNDS_ON_EACH_SIDE; rounds < last;) await writeRound();

  const { children = [] } = (await topic.layout(signal)).parts.find(({ id }) => id === parent!.id) ?? {};
  if (!children.some((id) => parts.has(id))) {
    throw new Error(`The broker accepted the split, but no message went to a new ${topic.partNoun}.`);
  }
  return { rounds, parts: [parent!.id, ...children] };
}

/** Delivery is at least once, so a repeat is counted and is no fault. */
async function consumeAll(
  consumer: TrialConsumer,
  { ordered }: ConsumerType,
  rounds: number,
  signal: AbortSignal,
): Promise<string> {
  const seen = new Map(Array.from({ length: KEYS }, (_, key) => [`k${key}`, new Set<number>()]));
  let repeats = 0;
  for (let missing = KEYS * rounds; missing > 0;) {
    const { key, value } = await consumer.receive(signal);
    const [own, round] = [seen.get(key ?? ''), Number(VALUE.exec(value ?? '')?.[1])];
    if (!own || Number.isNaN(round)) continue;
    if (own.has(round)) {
      repeats++;
    } else if (ordered && round !== own.size) {
      throw new Error(`Message ${round + 1} of the key ${key} came where message ${own.size + 1} was due.`);
    } else {
      own.add(round);
      missing--;
    }
  }
  const order = ordered ? ', each key in order' : '. This type promises no order';
  return `It got all ${(KEYS * rounds).toLocaleString('en')} messages${order}.${repeats > 0 ? ` ${repeats} came again.` : ''}`;
}

/** The consumers attach before the split and receive after it, so each has both sides of it to keep in order. */
export function orderingSteps(consuming: Consuming): ProbeAction[] {
  const consumers = new Map<ConsumerType, Promise<TrialConsumer>>();
  let rounds = 0;
  const split: ProbeAction = {
    name: 'split',
    async run(probeRun) {
      const { scratch, topic, signal, permit } = probeRun;
      for (const type of consuming.types) {
        consumers.set(type, scratch.keep(consuming.open(topic.summary.name, type.name, signal, permit)));
      }
      // A consumer that cannot attach fails its own step, not this one.
      await Promise.allSettled(consumers.values());
      const written = await splitMidStream(probeRun);
      const [parent, ...children] = written.parts;
      rounds = written.rounds;
      return `Split ${topic.partNoun} ${parent} into ${children.join(' and ')} while ${KEYS} keys were being written.`;
    },
  };
  const receiving = consuming.types.map((type): ProbeAction => ({
    name: `${type.name} consumer`,
    run: async ({ signal }) => consumeAll(await consumers.get(type)!, type, rounds, signal),
  }));
  return [split, ...receiving];
}
