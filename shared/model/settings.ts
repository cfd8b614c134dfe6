import { z } from 'zod';

export function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    // The refusal is the answer: there is no such zone.
    return false;
  }
}

export const settingsSchema = z.object({
  theme: z.enum(['system', 'light', 'dark']),
  /** An IANA name. Every time in the window is shown in it. */
  timeZone: z.string().refine(isTimeZone, 'is not one that Weir knows'),
  lastConnection: z.string().nullable(),
  /** The mildest finding that raises a desktop notification. */
  notify: z.enum(['critical', 'warning', 'never']),
});
export type Settings = z.infer<typeof settingsSchema>;

export const DEFAULT_SETTINGS: Settings = {
  theme: 'system',
  timeZone: 'UTC',
  lastConnection: null,
  notify: 'critical',
};
