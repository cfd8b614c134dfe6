import type { WriteName } from '../../../../shared/contract/api.ts';
import { resumeReplay } from '../../dead-letters/replay/resume.ts';
import { resumeSettling } from '../../dead-letters/replay/settle.ts';
import type { Resumer } from '../../writes/planner.ts';
import type { HandlerContext } from './types.ts';

/** One for each operation whose change has `saveInput`. */
export const resumers: Partial<Record<WriteName, Resumer<HandlerContext>>> = {
  'letters.replay': resumeReplay,
  'letters.acknowledge': resumeSettling,
  'letters.discard': resumeSettling,
  'messages.produce': async (stopped, context) =>
    (await import('../../produce/produce-job.ts')).resumeProduce(stopped, context),
};
