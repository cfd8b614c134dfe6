// A registry's contexts each number their schemas from 1, and a record does not say which context its id is of.

import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { RegistryClient } from './client.ts';

const DEFAULT_CONTEXT = '.';

/** Rights are granted by subject, and the registry refuses others whether or not they exist. */
function noneIfForbidden(error: unknown): number[] {
  if (hasCode(error, 'NOT_ALLOWED')) return [];
  throw error;
}

/**
 * What to put before a topic's subjects: `:.name:` for the context that has them, and nothing for the default one.
 * The default one wins, as it does for Confluent's deserialisers.
 */
export async function contextOf(registry: RegistryClient, topic: string, signal: AbortSignal): Promise<string> {
  const others = (await registry.contexts(signal)).filter((name) => name !== DEFAULT_CONTEXT);
  const hasTopic = async (prefix: string): Promise<boolean> => {
    const lists = ['key', 'value'].map((side) =>
      registry.versions(`${prefix}${topic}-${side}`, signal).catch(noneIfForbidden),
    );
    return (await Promise.all(lists)).some((versions) => versions.length > 0);
  };
  if (others.length === 0 || (await hasTopic(''))) return '';
  const found = (await mapLimited(others, 8, async (name) => ((await hasTopic(`:${name}:`)) ? [name] : []))).flat();
  if (found.length <= 1) return found.map((name) => `:${name}:`).join('');
  throw new WeirError(
    'INVALID_INPUT',
    `The registry has subjects for ${topic} in the contexts ${found.join(' and ')}. Choose one by ending the registry's URL in /contexts/${found[0]}.`,
  );
}
