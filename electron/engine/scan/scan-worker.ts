import { parentPort, workerData } from 'node:worker_threads';
import { toFailure } from '../../../shared/model/errors.ts';
import { unpackerFor } from '../../brokers/registry.ts';
import { KEY_SHAPES } from '../sift/fold.ts';
import { PACKED_FORMAT, unpackPacked } from '../sift/packed.ts';
import { sift } from '../sift/sift.ts';
import type { SiftReply, SiftTask } from './task.ts';

const heartbeat = workerData as Int32Array;

function beat(): void {
  heartbeat[0] = ((heartbeat[0] ?? 0) % 0x7fff_ffff) + 1;
}

async function answer(task: SiftTask): Promise<void> {
  // Zero tells the watchdog that the thread is loading code, which may take as long as it takes.
  heartbeat[0] = 0;
  const { buffer } = task.block.bytes;
  try {
    const unpack = task.blockFormat === PACKED_FORMAT ? unpackPacked : await unpackerFor(task.blockFormat);
    const run = await (KEY_SHAPES[task.selection.shape] ?? sift)(task, unpack, beat);
    parentPort?.postMessage({ run, buffer } satisfies SiftReply, [buffer]);
  } catch (error) {
    parentPort?.postMessage({ failure: toFailure(error) } satisfies SiftReply);
  }
}

parentPort?.on('message', (task: SiftTask) => void answer(task));
