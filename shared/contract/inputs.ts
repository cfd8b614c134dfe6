import { z } from 'zod';
import { settingsSchema } from '../model/settings.ts';

export const name = z.string().min(1).max(4096);
export const nothing = z.object({});
export const onConnection = z.object({ connection: name });
export const onTopic = onConnection.extend({ topic: name });
/** The zone of a typed time that names none. The default is UTC. */
export const zone = settingsSchema.shape.timeZone.optional();
