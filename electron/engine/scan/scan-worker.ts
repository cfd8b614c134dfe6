import { parentPort, workerData } from 'node:worker_threads';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import { unpackerFor } from '../../brokers/registry.ts';
import { Log } from '../../log/log.ts';
import { startWorkerLog } from '../../log/start.ts';
import { cached } from './filter/cached.ts';
import { shareClock } from './filter/filter-clock.ts';
import { KEY_SHAPES } from './filter/fold.ts';
import { PACKED_FORMAT, unpackPacked } from './filter/packed.ts';
import { filterBlock } from './filter/filter-block.ts';
import type { FilterReply, FilterTask, WorkerRequest } from './task.ts';

const log = new Log('scan');

startWorkerLog();
shareClock(workerData as Int32Array);

/** Cached, because importing even a loaded module takes longer than filtering a small block. */
const loadUnpacker = cached(async (format: string) => (format === PACKED_FORMAT ? unpackPacked : unpackerFor(format)));
/** Loaded on first use, so that a search does not pay for the encoders. */
let mending: Promise<{ mendBlock: typeof filterBlock }> | undefined;

async function replyTo(task: FilterTask): Promise<FilterReply> {
  try {
    const unpack = await loadUnpacker(task.blockFormat);
    const { shape } = task.selection;
    const mender = shape === 'mended' ? await (mending ??= import('./filter/mend-block.ts')) : undefined;
    const run = await (mender?.mendBlock ?? KEY_SHAPES[shape] ?? filterBlock)(task, unpack);
    return { run, buffer: task.block.bytes.buffer };
  } catch (error) {
    // Only the failure crosses to the main thread, so its stack is logged here.
    log[error instanceof WeirError ? 'debug' : 'error']('Could not filter a block', { error });
    return { failure: toFailure(error) };
  }
}

function buffersOf(reply: FilterReply): ArrayBuffer[] {
  if ('failure' in reply) return [];
  const { lines } = reply.run;
  return lines ? [reply.buffer, lines.bytes.buffer, lines.times.buffer] : [reply.buffer];
}

async function answer(tasks: FilterTask[]): Promise<void> {
  const replies: FilterReply[] = [];
  for (const task of tasks) replies.push(await replyTo(task));
  try {
    parentPort?.postMessage(replies, replies.flatMap(buffersOf));
  } catch (error) {
    parentPort?.postMessage(tasks.map((): FilterReply => ({ failure: toFailure(error) })));
  }
}

async function prepare(blockFormat: string): Promise<void> {
  await loadUnpacker(blockFormat).catch(log.drop('Could not load an unpacker ahead of its blocks'));
  parentPort?.postMessage([]);
}

parentPort?.on('message', (request: WorkerRequest) => {
  void (Array.isArray(request) ? answer(request) : prepare(request.blockFormat));
});
