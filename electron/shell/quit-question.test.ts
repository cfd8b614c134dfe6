import { expect, test } from 'vitest';
import { quitQuestion } from './quit-question.ts';

test('the question says of each job whether it can be resumed, and lists first those that cannot', () => {
  const replay = { title: 'Replay', total: 3000, counts: { sent: 718 }, resumable: true };
  const compaction = { title: 'Compact orders', total: null, counts: {}, resumable: false };
  const { message, detail = '' } = quitQuestion([...Array.from({ length: 5 }, () => replay), compaction]);
  expect(message).toBe('6 jobs have not finished.');
  expect(detail).toMatch(/^Compact orders\nIt cannot be resumed.*\n\nReplay \(718 of 3,000\)\n.*you can resume it/);
  expect(detail).toMatch(/And 1 more\.$/);
});
