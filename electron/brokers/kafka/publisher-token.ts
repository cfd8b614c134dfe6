import { z } from 'zod';

const tokenSchema = z.object({
  /** Another cluster hands out the same producer ids, but never the same topic id. */
  topicId: z.string().optional(),
  producerId: z.number(),
  transactionalId: z.string().optional(),
});

export type KafkaToken = z.infer<typeof tokenSchema>;

export function formatToken(token: KafkaToken): string {
  return JSON.stringify(tokenSchema.parse(token));
}

/** Undefined for another broker's token. */
export function parseToken(text: string): KafkaToken | undefined {
  return text.startsWith('{') ? tokenSchema.safeParse(JSON.parse(text)).data : undefined;
}
