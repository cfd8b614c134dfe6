import { expect, test } from 'vitest';
import { WeirError } from '../../../../shared/model/errors.ts';
import { clearLingeringName } from './lingering-name.ts';

const topic = 'topic://public/shop/orders';

/** The race cannot be provoked at will, so this answers as Pulsar 5.0.1 does after it. */
async function cleared(state: 'gone' | 'lingering' | 'exists'): Promise<string[]> {
  const calls: string[] = [];
  const admin = {
    scalableTopics: async () => (state === 'gone' ? [] : [topic]),
    async createScalableTopic() {
      if (state === 'exists') throw new WeirError('ALREADY_EXISTS', 'It exists.');
      calls.push('create');
    },
    async deleteScalableTopic() {
      calls.push('delete');
      state = 'gone';
    },
  };
  await clearLingeringName(admin, topic, new AbortController().signal);
  return calls;
}

test('a deleted topic whose name is still listed is created and deleted again', async () => {
  expect(await cleared('lingering')).toEqual(['create', 'delete']);
});

test('nothing is done when the name is gone, or a client has made a new topic of it', async () => {
  expect([await cleared('gone'), await cleared('exists')]).toEqual([[], []]);
});
