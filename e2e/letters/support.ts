import { afterAll } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import type { ItemResult, Job, Plan } from '../../shared/model/change.ts';
import type { DeadLetter, LetterChoice } from '../../shared/model/dead-letter.ts';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { freshNamespace } from '../servers/pulsar.ts';
import { connection, testEngine } from '../support/engine.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { SeenMessage } from '../witnesses/pulsar.ts';

export const [api, witness, namespace] = await Promise.all([
  testEngine({ readOnly: false }),
  startWitness(),
  freshNamespace(),
]);
afterAll(() => witness.close());

export async function open(from: string | InputOf<'letters.open'>['from']): Promise<string> {
  const input = { connection, from: typeof from === 'string' ? { queue: from } : from };
  return (await Array.fromAsync(api.stream('letters.open', input))).at(-1)!.setId!;
}

export async function lettersOf(queue: string, choice: LetterChoice = {}): Promise<DeadLetter[]> {
  const updates = await Array.fromAsync(api.stream('letters.read', { setId: await open(queue), choice }));
  return updates.flatMap(({ letters }) => letters);
}

export async function planReplay(queue: string, options: Omit<InputOf<'letters.replay'>, 'setId'> = {}) {
  return api.call('letters.replay', { setId: await open(queue), ...options });
}

export async function apply(plan: Plan | Promise<Plan>, confirm?: string): Promise<Job & { results: ItemResult[] }> {
  const updates = await Array.fromAsync(api.stream('plan.apply', { planId: (await plan).id, confirm }));
  return { ...updates.at(-1)!.job, results: updates.flatMap(({ results }) => results) };
}

/** The replayed copies among the `total` messages that Java reads from a topic. */
export async function copiesIn(topic: string, total: number): Promise<SeenMessage[]> {
  return (await witness.read({ topic, count: total })).filter(({ properties }) => REPLAY_HEADER in properties);
}

export function textsByKey(messages: SeenMessage[]): Record<string, unknown> {
  const groups = Object.entries(Object.groupBy(messages, ({ key }) => String(key)));
  return Object.fromEntries(groups.map(([key, group = []]) => [key, group.map(({ text }) => text)]));
}
