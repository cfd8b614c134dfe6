import { expect, test } from 'vitest';
import { toMarkdown } from './finding-report.ts';
import type { Finding } from './finding.ts';
import { NEUTRAL_VOCABULARY } from './vocabulary.ts';

test('the Markdown has no key, login or muted finding, and no name becomes markup', () => {
  const finding: Finding = {
    id: 'a',
    code: 'hot-key',
    severity: 'warning',
    topic: '[x](y)<b>\n# @all',
    namespace: '',
    subject: null,
    message: 'One key is hot.',
    fix: 'Spread it.',
    plan: null,
    evidence: [['Consumer', 'a|b']],
    view: { kind: 'key-load' },
    keys: [{ text: 'customer-7' }],
    since: 0,
    seenAt: 0,
    muted: false,
  };
  const text = toMarkdown(
    {
      at: 0,
      findings: [finding, { ...finding, message: 'Hushed.', muted: true }],
      omitted: 0,
      unchecked: [{ topic: 't', codes: ['no-consumers'], reason: 'Not allowed.', early: false }],
      coverage: { topics: 3, examined: 2, read: 0, toRead: 0, oldestAt: 0, incomplete: [] },
      throughput: {
        messagesInPerSecond: 1.25,
        messagesOutPerSecond: null,
        sizeBytes: null,
        partial: [],
        topics: 1,
        busiest: [],
      },
      backlogs: [],
      layoutChanges: [],
    },
    'nats://ann:hunter2@broker',
    NEUTRAL_VOCABULARY,
  );
  expect(text).not.toMatch(/customer-7|hunter2|Hushed/);
  expect(text).toContain(String.raw`on \[x\](y)\<b\> \# \@all: One key is hot.`);
  expect(text).toContain('1 warning; 1 muted. Examined 2 of 3 topics');
  expect(text).toContain('1.3 msg/s in, unknown out');
  expect(text).toContain('no-consumers could not run on t: Not allowed.');
});
