import type { WriteName } from '../../../../shared/contract/api.ts';
import type { Resumer } from '../../writes/planner.ts';
import type { HandlerContext } from './types.ts';

/** One for each operation whose change has `saveInput`. */
export const resumers: Partial<Record<WriteName, Resumer<HandlerContext>>> = {};
