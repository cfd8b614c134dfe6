import { createHash, createHmac } from 'node:crypto';

export interface KnownKey {
  /** Such as `ssh-ed25519`. */
  type: string;
  key: Buffer;
  revoked: boolean;
}

/** As `ssh-keygen -l` prints it. */
export function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

/** A key on the wire starts with the name of its type. */
export function typeOfKey(key: Buffer): string {
  return key.length < 4 ? '' : key.toString('latin1', 4, 4 + key.readUInt32BE());
}

function matchesPattern(pattern: string, name: string): boolean {
  const source = pattern
    .replace(/[^\w*?]/g, '\\$&')
    .replaceAll('?', '.')
    .replace(/\*+/g, '.*');
  return new RegExp(`^${source}$`, 'i').test(name);
}

function matchesHosts(hosts: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(hosts) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const matching = hosts.split(',').filter((pattern) => matchesPattern(pattern.replace(/^!/, ''), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** The keys that a known_hosts file lists for a server. Certificate authorities are passed over. */
export function knownKeys(knownHosts: string, host: string, port: number): KnownKey[] {
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  return knownHosts.split(/[\r\n]+/).flatMap((line) => {
    const words = line.trim().split(/\s+/);
    const revoked = words[0] === '@revoked';
    const [hosts = '', type, key] = revoked ? words.slice(1) : words;
    if (!type || !key || /^[#@]/.test(hosts) || !matchesHosts(hosts, name)) return [];
    return [{ type, key: Buffer.from(key, 'base64'), revoked }];
  });
}
