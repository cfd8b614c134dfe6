import { z } from 'zod';
import type { ItemResult } from './change.ts';
import type { Bytes } from './message.ts';
import { draftSchema } from './produce.ts';

export const requestSchema = z.object({
  subject: z.string().min(1, 'A request needs a subject').max(4096),
  value: draftSchema.shape.value,
  headers: draftSchema.shape.headers,
  timeoutMs: z.number().int().min(1).max(600_000).default(5000),
});

export interface RequestAnswer {
  value: Bytes;
  headers: [name: string, value: Bytes][];
  milliseconds: number;
}

export interface ReplyResult extends ItemResult {
  reply: RequestAnswer;
}

export function isReplyResult(result: ItemResult): result is ReplyResult {
  return 'reply' in result;
}
