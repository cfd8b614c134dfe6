import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import type { Endpoint } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import { abortable } from '../../net/abort.ts';

const log = new Log('writes');

const LOOKUP_TIMEOUT_MS = 2000;
const THIS_COMPUTER = /^(.+\.)?localhost$|^127\.\d+\.\d+\.\d+$|^0\.0\.0\.0$|^::1?$|^::ffff:7f[\da-f]{2}:/;

export type Resolver = (host: string) => Promise<string[]>;

async function resolveHost(host: string): Promise<string[]> {
  const found = await abortable(lookup(host, { all: true }), AbortSignal.timeout(LOOKUP_TIMEOUT_MS)).catch(
    log.fallBack('Could not resolve a host, so only its name is compared', [], { address: host }),
  );
  return found.map(({ address }) => address);
}

/** A URL's parser knows every spelling of an IP address. */
function canonical(host: string): string {
  const parsed = URL.parse(`http://${host.includes(':') ? `[${host}]` : host}`)?.hostname ?? host.toLowerCase();
  const bare = parsed.replace(/^\[|\]$|\.$/g, '');
  return THIS_COMPUTER.test(bare) ? 'localhost' : bare;
}

async function aliasesOf(host: string, resolve: Resolver): Promise<string[]> {
  const name = canonical(host);
  return name === 'localhost' || isIP(name) ? [name] : [name, ...(await resolve(name)).map(canonical)];
}

/** The first of `ours` that is also one of `theirs`, under any name for its host. */
export async function sharedEndpoint(
  ours: Endpoint[],
  theirs: Endpoint[],
  resolve: Resolver = resolveHost,
): Promise<Endpoint | undefined> {
  const pairs = ours.flatMap((one) => theirs.filter(({ port }) => port === one.port).map((other) => ({ one, other })));
  const plain = pairs.find(({ one, other }) => canonical(one.host) === canonical(other.host));
  if (plain) return plain.one;
  const hosts = [...new Set(pairs.flatMap(({ one, other }) => [one.host, other.host]))];
  const aliases = new Map(
    await Promise.all(hosts.map(async (host) => [host, await aliasesOf(host, resolve)] as const)),
  );
  const meet = (one: Endpoint, other: Endpoint): boolean =>
    aliases.get(one.host)?.some((alias) => aliases.get(other.host)?.includes(alias)) ?? false;
  return pairs.find(({ one, other }) => meet(one, other))?.one;
}
