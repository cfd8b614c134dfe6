import { expect, onTestFinished, test, vi } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import { JetStreamApi } from './client/stream.ts';
import { openTopic } from './topic.ts';

test('a bucket is not reported missing when the question about it gets no answer', async () => {
  const info = vi
    .spyOn(JetStreamApi.prototype, 'infoFromAnyReplica')
    .mockRejectedValueOnce(new WeirError('TOPIC_NOT_FOUND', 'There is no such stream.'))
    .mockRejectedValueOnce(new WeirError('TIMEOUT', 'No answer.'));
  onTestFinished(() => info.mockRestore());
  const opening = openTopic({} as never, {} as never, 'settings', new AbortController().signal);
  await expect(opening).rejects.toMatchObject({ code: 'TIMEOUT' });
});
