import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import { describeNewTopic } from '../connections/topic-identity.ts';
import type { ScanScope } from '../scan/cursors.ts';
import type { Holes } from '../scan/holes.ts';
import { isEmpty, SEALED_END } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import { rangesBetween } from '../scan/plan.ts';
import type { ScanPlan } from '../scan/plan.ts';

const MAX_TOKEN_BYTES = 16 * 1024 * 1024;
const NEVER_CUT =
  'It did not answer when the read began, so its range is not known. Read it again without the resume token.';
const cut = z.string().regex(/^(latest|\d{1,20}(:\d{1,20})*)$/);
const tokenSchema = z.object({
  /** The ranges left, as topic, part, from and to. The key is part of the released format. */
  lanes: z.array(z.tuple([z.string(), z.string(), cut, cut])),
  notBefore: z.number().optional(),
  notAfter: z.number().optional(),
  /** By topic, its `TopicIdentity.instance`. The first release wrote none. */
  instances: z.record(z.string(), z.string()).optional(),
  /** The parts whose range is not known, as topic and id. */
  uncut: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** For each range, the epoch of its end. */
  epochs: z.array(z.number().int().nullable()).optional(),
});

/** What a stopped read has left to do, as one word for a command line. */
export function toResumeToken({ scanScopes, notBefore, notAfter }: ScanPlan, remaining: PartRange[]): string {
  const left = remaining.filter(({ from, to, isUncut }) => !isUncut && !isEmpty({ from, to }));
  const uncut = remaining.filter(({ isUncut }) => isUncut).map(({ topic, part }) => [topic.summary.name, part.id]);
  const partRanges = left.map(({ topic, part, from, to }) => [topic.summary.name, part.id, from, to]);
  const epochs = left.map(({ topic, part, to }) => topic.log(part).epochs?.at(to) ?? null);
  const instances = Object.fromEntries(
    scanScopes.map(({ topic, identity }) => [topic.summary.name, identity.instance ?? undefined]),
  );
  // The letter names the format, and keeps the word from starting with a dash.
  return `r${deflateRawSync(JSON.stringify({ lanes: partRanges, notBefore, notAfter, instances, epochs, uncut })).toString('base64url')}`;
}

function readToken(token: string): z.infer<typeof tokenSchema> {
  try {
    const text = inflateRawSync(Buffer.from(token.slice(1), 'base64url'), { maxOutputLength: MAX_TOKEN_BYTES });
    return tokenSchema.parse(JSON.parse(text.toString()));
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', 'That is not a whole resume token.', { cause });
  }
}

/** What the token names and the topics no longer have goes into `holes`. */
export function planFromToken(token: string, scanScopes: ScanScope[], holes: Holes): ScanPlan {
  const { lanes: partRanges, notBefore, notAfter, instances, epochs = [], uncut = [] } = readToken(token);
  const stranger = partRanges.find(([name]) => !scanScopes.some(({ topic }) => topic.summary.name === name));
  if (stranger) throw new WeirError('INVALID_INPUT', `That resume token is for ${stranger[0]}.`);
  const planned = scanScopes.flatMap((scanScope): PartRange[] => {
    const { topic, layout, identity } = scanScope;
    const isNew = identity.replaces(instances?.[topic.summary.name]);
    const parts = new Map(isNew ? [] : layout.parts.map((part) => [part.id, part]));
    for (const [index, [name, id, , to]] of partRanges.entries()) {
      const [part, epoch] = [name === topic.summary.name && parts.get(id), epochs[index]];
      if (part && typeof epoch === 'number') topic.log(part).epochs?.expect(to, epoch);
    }
    const own = partRanges.filter(([name]) => name === topic.summary.name);
    const cause = isNew
      ? describeNewTopic(topic.summary.name, 'the read began')
      : `The ${topic.vocabulary.topic} no longer has that ${topic.partNoun}.`;
    for (const [, id, from, to] of own.filter(([, part]) => !parts.has(part))) {
      holes.add({ topic, part: { id }, from, to, reason: 'removed', cause });
    }
    for (const [, id] of uncut.filter(([name]) => name === topic.summary.name)) {
      holes.add({ topic, part: { id }, from: null, to: null, reason: 'unreachable', cause: NEVER_CUT });
    }
    const kept = own.filter(([, part]) => parts.has(part));
    const from = Object.fromEntries(kept.map(([, part, cutFrom]) => [part, cutFrom]));
    const to = Object.fromEntries(kept.map(([, part, , cutTo]) => [part, cutTo]));
    // A range that is open at both ends was never looked at, and the first release fixed no start at all.
    return rangesBetween(scanScope, from, to).map((partRange) => ({
      ...partRange,
      fixed: partRange.from !== START || (partRange.to !== SEALED_END && instances !== undefined),
    }));
  });
  return { scanScopes, partRanges: planned, notBefore, notAfter };
}
