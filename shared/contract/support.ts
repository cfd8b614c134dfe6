import { z } from 'zod';
import { fileSchema } from '../model/granted-file.ts';
import type { SupportBundle } from '../model/support-bundle.ts';
import { call } from './operation.ts';
import { everything } from './resources.ts';

export const supportOperations = {
  /** It describes this computer, and its log tells of every session. With `file` it is also written there. */
  'support.bundle': call<SupportBundle>()(
    { needs: 'configure', on: everything, host: 'full' },
    z.object({ file: fileSchema.optional() }),
  ),
};
