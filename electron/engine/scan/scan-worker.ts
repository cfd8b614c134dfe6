import { parentPort, workerData } from 'node:worker_threads';
import { toFailure } from '../../../shared/model/errors.ts';
import { unpackerFor } from '../../brokers/registry.ts';
import { cached } from '../sift/cached.ts';
import { shareClock } from '../sift/filter-clock.ts';
import { KEY_SHAPES } from '../sift/fold.ts';
import { PACKED_FORMAT, unpackPacked } from '../sift/packed.ts';
import { sift } from '../sift/sift.ts';
import type { SiftReply, SiftTask } from './task.ts';

shareClock(workerData as Int32Array);

/** Even of a module that is loaded, an import takes longer than a small block does. */
const loadUnpacker = cached(unpackerFor);

async function replyTo(task: SiftTask): Promise<SiftReply> {
  try {
    const unpack = task.blockFormat === PACKED_FORMAT ? unpackPacked : await loadUnpacker(task.blockFormat);
    const run = await (KEY_SHAPES[task.selection.shape] ?? sift)(task, unpack);
    return { run, buffer: task.block.bytes.buffer };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}

function buffersOf(reply: SiftReply): ArrayBuffer[] {
  if ('failure' in reply) return [];
  return reply.run.lines ? [reply.buffer, reply.run.lines.bytes.buffer] : [reply.buffer];
}

async function answer(tasks: SiftTask[]): Promise<void> {
  const replies: SiftReply[] = [];
  for (const task of tasks) replies.push(await replyTo(task));
  try {
    parentPort?.postMessage(replies, replies.flatMap(buffersOf));
  } catch (error) {
    parentPort?.postMessage(tasks.map((): SiftReply => ({ failure: toFailure(error) })));
  }
}

parentPort?.on('message', (tasks: SiftTask[]) => void answer(tasks));
