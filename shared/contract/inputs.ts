import { z } from 'zod';

export const name = z.string().min(1).max(4096);
export const nothing = z.object({});
export const onConnection = z.object({ connection: name });
export const onTopic = onConnection.extend({ topic: name });
