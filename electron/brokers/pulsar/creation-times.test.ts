import { expect, onTestFinished, test, vi } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Dialer } from '../../net/dialer.ts';
import { Admin } from '../../pulsar-client/core/admin.ts';
import { CreationTimeReader } from './creation-times.ts';

const { signal } = new AbortController();
const topic = 'persistent://a/b/c';

/** Its dials get no answer, as behind a firewall that drops them. */
function droppedAdmin() {
  const dial = vi.fn<Dialer['dial']>(() => new Promise(() => undefined));
  const dialer = { dial } as unknown as Dialer;
  const admin = new Admin({ adminUrl: 'http://127.0.0.1:1', dialer, brokerHosts: new Set(), lookUp: async () => null });
  onTestFinished(() => admin.close());
  return { admin, dial };
}

test('an admin port that accepts no connection is waited for once, and not for the whole timeout', async () => {
  const { admin, dial } = droppedAdmin();
  const reader = new CreationTimeReader(admin);
  const failure = { code: 'TIMEOUT', message: expect.stringContaining('does not accept connections') };
  await expect(reader.read(topic, signal)).rejects.toMatchObject(failure);
  await expect(reader.read(`${topic}2`, signal)).rejects.toMatchObject(failure);
  expect(dial).toHaveBeenCalledOnce();
});

test('it asks for stats that lock no ledger, and one topic that times out does not silence the rest', async () => {
  const { admin } = droppedAdmin();
  const request = vi.spyOn(admin, 'request').mockResolvedValue({ topicCreationTimeStamp: 7 });
  const reader = new CreationTimeReader(admin);
  expect(await reader.read(topic, signal)).toBe(7);
  expect(request.mock.lastCall![2]).toMatchObject({ query: { subscriptionBacklogSize: false } });
  request.mockRejectedValueOnce(new WeirError('TIMEOUT', 'No answer.'));
  await expect(reader.read(topic, signal)).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(await reader.read(topic, signal)).toBe(7);
});
