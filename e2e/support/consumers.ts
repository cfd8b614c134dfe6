import { expect } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { BacklogUnit } from '../../shared/model/backlog.ts';
import { describeAmount } from '../../shared/model/consumers.ts';
import type { Subscription } from '../../shared/model/consumers.ts';
import { resultOf } from '../checks/support.ts';
import { connection } from './engine.ts';

export interface Listed {
  subscriptions: Subscription[];
  incomplete: string[];
}

/** Of one topic, or of all. */
export async function listConsumers(api: EngineClient, topic?: string): Promise<Listed> {
  const steps = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
  return {
    subscriptions: steps.flatMap(({ subscriptions }) => subscriptions),
    incomplete: steps.flatMap(({ incomplete }) => incomplete),
  };
}

/** Both the listing and a check of the backlog must tell what retention took from a subscription. */
export async function expectLoss(
  api: EngineClient,
  topic: string,
  subscription: string,
  { backlog, lost, unit }: { backlog: number; lost: number; unit: BacklogUnit },
): Promise<void> {
  expect((await listConsumers(api, topic)).subscriptions).toMatchObject([
    { name: subscription, backlog, caughtUp: false, expired: { lost, unit, parts: { 0: lost } } },
  ]);
  const { detail } = await resultOf(api, { check: 'backlog', topic, subscription, max: backlog });
  const { vocabulary } = await api.call('topic.describe', { connection, topic });
  expect(detail).toContain(
    `The ${vocabulary.cursor} of ${subscription} has expired: the broker dropped ${describeAmount(lost, unit)}`,
  );
}
