import type { Handlers } from './types.ts';

export const storeHandlers = {
  'store.watch': (_, { store, signal }) => store.watchDamage(signal),
  'store.acknowledge'(_, { store }) {
    store.acknowledgeDamage();
    return Promise.resolve(null);
  },
} satisfies Partial<Handlers>;
