import { parentPort, workerData } from 'node:worker_threads';
import { toFailure } from '../../../shared/model/errors.ts';
import { unpackerFor } from '../../brokers/registry.ts';
import { shareClock } from '../sift/filter-clock.ts';
import { KEY_SHAPES } from '../sift/fold.ts';
import { PACKED_FORMAT, unpackPacked } from '../sift/packed.ts';
import { sift } from '../sift/sift.ts';
import type { SiftReply, SiftTask } from './task.ts';

shareClock(workerData as Int32Array);

async function answer(task: SiftTask): Promise<void> {
  const { buffer } = task.block.bytes;
  try {
    const unpack = task.blockFormat === PACKED_FORMAT ? unpackPacked : await unpackerFor(task.blockFormat);
    const run = await (KEY_SHAPES[task.selection.shape] ?? sift)(task, unpack);
    parentPort?.postMessage({ run, buffer } satisfies SiftReply, [buffer]);
  } catch (error) {
    parentPort?.postMessage({ failure: toFailure(error) } satisfies SiftReply);
  }
}

parentPort?.on('message', (task: SiftTask) => void answer(task));
