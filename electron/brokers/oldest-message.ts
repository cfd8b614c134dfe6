import { createHash } from 'node:crypto';
import { compareOffsets } from '../../shared/model/offset.ts';
import type { Topic } from './adapter.ts';
import type { Block, Unpacker } from './block.ts';

const ONE_MESSAGE = (): { bytes: number; messages: number } => ({ bytes: 64 * 1024, messages: 1 });
const PARTS_TRIED = 4;

function digestOfFirst(block: Block, unpack: Unpacker): string | undefined {
  for (const batch of unpack(block)) {
    for (const { offset, publishedAt, key, value } of batch.records()) {
      const hash = createHash('sha256').update(`${offset} ${publishedAt} `);
      return hash
        .update(key ?? '')
        .update(value ?? '')
        .digest('base64url');
    }
  }
  return undefined;
}

/** For a topic whose broker does not say when it was made: a digest of its oldest message, with its place and time. */
export async function oldestMessageMarks(topic: Topic, unpack: Unpacker, signal: AbortSignal): Promise<string[]> {
  for (const part of (await topic.layout(signal)).parts.slice(0, PARTS_TRIED)) {
    const log = topic.log(part);
    const { start, end } = await log.extent(signal);
    if (compareOffsets(start, end) >= 0) continue;
    for await (const block of log.read(start, end, ONE_MESSAGE, signal)) {
      const digest = digestOfFirst(block, unpack);
      if (digest !== undefined) return [`message ${part.id} ${digest}`];
    }
  }
  return [];
}
