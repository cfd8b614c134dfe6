import type { StoreDamage } from '../model/store.ts';
import { nothing } from './inputs.ts';
import { call, stream } from './operation.ts';

export const storeOperations = {
  /** The damage that nobody has acknowledged yet. Until someone does, nothing is saved and no plan is applied. */
  'store.watch': stream<StoreDamage | null>()('read', nothing),
  'store.acknowledge': call<null>()('local', nothing),
};
