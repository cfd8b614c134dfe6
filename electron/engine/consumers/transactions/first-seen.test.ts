import { expect, test, vi } from 'vitest';
import { WeirError } from '../../../../shared/model/errors.ts';
import { withFirstSeen } from './watch.ts';

test('the times at which transactions were first seen are not replaced after a failure to read them', async () => {
  const notes = {
    history: vi.fn().mockRejectedValueOnce(new WeirError('STORE_FAILED', 'It is locked.')).mockResolvedValue({}),
    setHistory: vi.fn().mockResolvedValue(undefined),
  };
  const connection = { notes, topics: { identityOf: async () => ({}) } };
  const state = { open: [{ part: '0', id: 'stuck', openedAt: null }], hidden: [] };
  const sample = () =>
    withFirstSeen(connection as never, { summary: { name: 't' } } as never, state as never, AbortSignal.any([]));
  await sample();
  expect(notes.setHistory).not.toHaveBeenCalled();
  await sample();
  expect(notes.setHistory).toHaveBeenCalledOnce();
});
