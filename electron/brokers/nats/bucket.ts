import { hasCode } from '../../../shared/model/errors.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi, SourceConfig, StreamInfo } from './client/stream.ts';

export const BUCKET_PREFIX = 'KV_';
const KEY_PREFIX = /^\$KV\.[\w-]+\./;

function prefixOfBucket(stream: string): string {
  return stream.startsWith(BUCKET_PREFIX) ? `$KV.${stream.slice(BUCKET_PREFIX.length)}.` : '';
}

function prefixIn(subject: string): string {
  return KEY_PREFIX.exec(subject)?.[0] ?? '';
}

/** A copy keeps the subjects of its origin, unless it transforms them. */
function prefixesFrom({ name, subject_transforms: transforms }: SourceConfig): string[] {
  if (!transforms?.length) return [prefixOfBucket(name)];
  return transforms.map(({ dest }) => (dest ? prefixIn(dest) : prefixOfBucket(name)));
}

/** The origin may be a mirror too, so only a message tells which bucket the subjects are of. */
async function mirroredPrefix(
  stream: JetStreamApi,
  info: StreamInfo,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (info.state.messages === 0 || !info.cluster?.leader) return undefined;
  try {
    const last = await stream.last(ALL, signal);
    return last ? prefixIn(last.subject.toString()) : undefined;
  } catch (error) {
    // A user who may not get messages goes by the stream's settings.
    if (hasCode(error, 'NOT_ALLOWED')) return undefined;
    throw error;
  }
}

/** What precedes the key in every subject of a bucket. Empty for a stream whose subjects have no such start in common. */
export async function keyPrefixOf(stream: JetStreamApi, info: StreamInfo, signal: AbortSignal): Promise<string> {
  const { name, mirror, sources = [], subjects = [], subject_transform: transform } = info.config;
  const own = prefixOfBucket(name);
  if (!mirror && subjects.join() !== `${own}>`) return '';
  const prefixes = new Set(mirror ? prefixesFrom(mirror) : [own, ...sources.flatMap(prefixesFrom)]);
  if (transform) prefixes.add(prefixIn(transform.dest));
  const [prefix = ''] = prefixes;
  if (prefixes.size > 1 || prefix === '') return '';
  return (mirror && (await mirroredPrefix(stream, info, signal))) ?? prefix;
}
