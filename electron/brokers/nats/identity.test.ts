import { expect, test, vi } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Client } from './client/client.ts';
import { natsIdentification } from './identity.ts';

test.each([
  ['is older than 2.10', false, 'TIMEOUT', 0],
  ['stays silent', true, 'TIMEOUT', 1],
  ['refuses', true, 'NOT_ALLOWED', 1],
] as const)(
  'a server that %s is described without an account, and not asked again',
  async (_, isRecent, code, asked) => {
    const socket = { request: vi.fn().mockRejectedValue(new WeirError(code, 'No account.')) };
    const client = { isAtLeast: async () => isRecent, connection: async () => socket, call: async () => ({}) };
    const identification = natsIdentification(client as unknown as Client, false);
    const { signal } = new AbortController();
    await identification.describe(signal);
    expect(await identification.describe(signal)).toMatchObject({ traits: { 'JetStream domain': '' }, marks: [] });
    expect(socket.request).toHaveBeenCalledTimes(asked);
  },
);
