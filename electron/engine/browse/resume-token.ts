import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Territory } from '../scan/cursors.ts';
import { isEmpty } from '../scan/lane.ts';
import type { Lane } from '../scan/lane.ts';
import { lanesBetween } from '../scan/plan.ts';
import type { Plan } from '../scan/plan.ts';

const MAX_TOKEN_BYTES = 16 * 1024 * 1024;
const cut = z.string().regex(/^(latest|\d{1,20}(:\d{1,20})*)$/);
const tokenSchema = z.object({
  lanes: z.array(z.tuple([z.string(), z.string(), cut, cut])),
  notBefore: z.number().optional(),
  notAfter: z.number().optional(),
});

/** What a stopped read has left to do, as one word for a command line. */
export function toResumeToken({ notBefore, notAfter }: Plan, remaining: Lane[]): string {
  const lanes = remaining
    .filter((lane) => !isEmpty(lane))
    .map(({ topic, part, from, to }) => [topic.summary.name, part.id, from, to]);
  // The letter names the format, and keeps the word from starting with a dash.
  return `r${deflateRawSync(JSON.stringify({ lanes, notBefore, notAfter })).toString('base64url')}`;
}

function readToken(token: string): z.infer<typeof tokenSchema> {
  try {
    const text = inflateRawSync(Buffer.from(token.slice(1), 'base64url'), { maxOutputLength: MAX_TOKEN_BYTES });
    return tokenSchema.parse(JSON.parse(text.toString()));
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', 'That is not a whole resume token.', { cause });
  }
}

export function planFromToken(token: string, territories: Territory[]): Plan {
  const { lanes, notBefore, notAfter } = readToken(token);
  const stranger = lanes.find(([name]) => !territories.some(({ topic }) => topic.summary.name === name));
  if (stranger) throw new WeirError('INVALID_INPUT', `That resume token is for ${stranger[0]}.`);
  const planned = territories.flatMap((territory) => {
    const own = lanes.filter(([name]) => name === territory.topic.summary.name);
    const from = Object.fromEntries(own.map(([, part, cutFrom]) => [part, cutFrom]));
    const to = Object.fromEntries(own.map(([, part, , cutTo]) => [part, cutTo]));
    return lanesBetween(territory, from, to);
  });
  return { territories, lanes: planned, notBefore, notAfter };
}
