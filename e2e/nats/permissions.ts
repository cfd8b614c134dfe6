import { readFileSync } from 'node:fs';

export const PASSWORD = 'secret';
export const ADMIN = { user: 'admin', password: PASSWORD };
export const AS_ADMIN = { user: ADMIN.user, pass: PASSWORD };

const manual = readFileSync(new URL('../../docs/brokers/nats.md', import.meta.url), 'utf8');
const [, table = ''] = /\| To \| Publish to \|\n.*\n((?:\|.*\n)+)/.exec(manual) ?? [];

/** The manual's table of permissions: by what a user wants to do, the subjects to publish to. */
export const DOCUMENTED: Record<string, string[]> = Object.fromEntries(
  table
    .trim()
    .split('\n')
    .map((row) => [row.split('|')[1]!.trim(), [...row.matchAll(/`(\$.+?)`/g)].map(([, subject]) => subject!)]),
);

/** For a server's settings. An empty list would allow everything, so there is always one subject. */
export function userWith(user: string, publish: string[], subscribe = ['_INBOX.>']): object {
  return { user, password: PASSWORD, permissions: { publish: ['nothing', ...new Set(publish)], subscribe } };
}

export function urlFor(user: string, url: string): string {
  return url.replace('://', `://${user}:${PASSWORD}@`);
}
