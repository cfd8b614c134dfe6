import type { EngineClient } from '../../electron/engine/engine.ts';
import type { Subscription } from '../../shared/model/consumers.ts';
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
