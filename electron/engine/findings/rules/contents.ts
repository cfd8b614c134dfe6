// Findings about what a topic holds. Their sentences never quote a key.

import type { Finding } from '../../../../shared/model/finding.ts';
import type { Message } from '../../../../shared/model/message.ts';
import { capitalised, counted } from '../../text/words.ts';
import type { Letters } from '../observation.ts';
import { rule } from '../rule.ts';
import { percent, rows } from '../words.ts';

const LEAST_SAMPLE = 100;
const HOT_SHARE = { info: 0.25, warning: 0.4 };
/** Among three or four keys, each has a large share and none is hot. */
const TIMES_THE_AVERAGE = 3;

function qualifierOf({ exact, atLeast }: Letters): string {
  return exact ? '' : atLeast ? 'at least ' : 'about ';
}

function howCounted({ exact, atLeast, gap }: Letters): string {
  if (gap) return 'in only some of the queue';
  return exact ? 'by reading the queue' : `without reading the queue${atLeast ? ', each batch as one' : ''}`;
}

export const deadLetters = rule('dead-letters', ['letters'], ({ letters, subscriptions, protection }) => {
  const { waiting, source } = letters;
  if (waiting === 0) return [];
  const reader = subscriptions?.find(
    ({ name, caughtUp, members }) => caughtUp && members.length > 0 && !protection?.readers?.includes(name),
  );
  const amount = capitalised(`${qualifierOf(letters)}${counted(waiting, 'dead letter')}`);
  return [
    {
      severity: reader ? 'info' : 'warning',
      message: `${amount} ${waiting === 1 ? 'has' : 'have'} been neither replayed nor discarded${reader ? `, though ${reader.name} reads the queue` : ''}.`,
      fix: 'Find what they have in common, mend that, and replay them.',
      evidence: [
        ['Source', source ?? 'unknown'],
        ['Counted', howCounted(letters)],
      ],
      view: { kind: 'letters' },
    },
  ];
});

export const dlqUnprotected = rule('dlq-unprotected', ['protection'], ({ protection, letters, vocabulary }) => {
  const { risk, canProtect, subscriptions } = protection;
  const helps = canProtect && subscriptions.length === 0;
  if (risk === null || (letters?.waiting === 0 && !helps)) return [];
  return [
    {
      severity: letters?.waiting === 0 ? 'info' : 'warning',
      message: risk,
      fix: helps
        ? `Give the queue a ${vocabulary.subscription} that keeps its letters.`
        : "Lift the queue's limits, or deal with letters in time.",
      plan: helps ? { label: 'Keep the letters', operation: 'queues.protect', input: {} } : null,
      evidence: [
        [capitalised(`${vocabulary.subscription}s`), subscriptions.join(', ') || 'none'],
        ['Letters at risk', letters ? `${qualifierOf(letters)}${letters.waiting.toLocaleString('en')}` : 'unknown'],
      ],
      view: { kind: 'letters' },
    },
  ];
});

function evidenceOf(found: Pick<Message, 'key' | 'decodedKey'>[]): Pick<Finding, 'keys' | 'decodedKeys'> {
  const decodedKeys = found.map(({ decodedKey }) => decodedKey ?? null);
  return { keys: found.map(({ key }) => key), ...(decodedKeys.some(Boolean) && { decodedKeys }) };
}

export const hotKey = rule('hot-key', ['keyLoad'], ({ keyLoad, partNoun }) => {
  const { messages, keyless, distinctKeys, busiest, parts } = keyLoad;
  const [top] = busiest;
  if (!top || messages < LEAST_SAMPLE) return [];
  const share = top.messages / messages;
  const averageOfOthers = (messages - keyless - top.messages) / Math.max(1, distinctKeys - 1);
  if (share < HOT_SHARE.info || top.messages < averageOfOthers * TIMES_THE_AVERAGE) return [];
  const partsWithKey = parts.flatMap((part) => {
    const own = part.busiest.find(({ key }) => JSON.stringify(key) === JSON.stringify(top.key));
    return own ? [{ id: part.id, share: own.messages / part.messages }] : [];
  });
  return [
    {
      severity: share >= HOT_SHARE.warning ? 'warning' : 'info',
      message: `One key carries ${percent(share)} of the newest ${counted(messages, 'message')}, and more ${partNoun}s or consumers will not spread it.`,
      fix: 'Have the producer use a finer key, if those messages need not stay in one order.',
      evidence: [
        ['Its messages', top.messages.toLocaleString('en')],
        ['Keys in the sample', distinctKeys.toLocaleString('en')],
        ...rows(partsWithKey, (part) => [
          `${capitalised(partNoun)} ${part.id}`,
          `${percent(part.share)} of its messages`,
        ]),
      ],
      view: { kind: 'key-load' },
      ...evidenceOf([top]),
    },
  ];
});

export const compactionRevivesKey = rule(
  'compaction-revives-key',
  ['revived'],
  ({ revived: { count, keys }, partNoun }) => {
    if (count === 0) return [];
    return [
      {
        severity: 'warning',
        message: `Compaction brings back ${counted(count, 'deleted key')}: it erases the delete, and keeps the old value in an earlier ${partNoun}.`,
        fix: `Have readers take the raw log and not the compacted one until the earlier ${partNoun} is pruned, or write each key again with a value that means deleted.`,
        evidence: [['Keys', count.toLocaleString('en')]],
        view: { kind: 'keys' },
        ...evidenceOf(keys),
      },
    ];
  },
);
