import type { StoreDamage } from '../model/store.ts';
import { nothing } from './inputs.ts';
import { call, stream } from './operation.ts';
import { everything } from './resources.ts';

export const storeOperations = {
  /** The damage that nobody has acknowledged yet. Until someone does, nothing is saved and no plan is applied. */
  'store.watch': stream<StoreDamage | null>()({ needs: 'inspect', on: everything, host: 'none' }, nothing),
  'store.acknowledge': call<null>()({ needs: 'configure', on: everything, host: 'none' }, nothing),
};
