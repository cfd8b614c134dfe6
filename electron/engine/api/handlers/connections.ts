import { brokerKinds } from '../../../brokers/registry.ts';
import { watchConnectionList } from '../../connections/watch-list.ts';
import { visibleConnections, visibleSettings } from '../visible.ts';
import type { Handlers } from './types.ts';

export const connectionHandlers = {
  'settings.get': async (_, { store, session }) => visibleSettings(session.policy, await store.settings.get()),
  async 'settings.set'(changes, { store }) {
    await store.settings.set(changes);
    return store.settings.get();
  },

  'brokers.list': () => Promise.resolve(brokerKinds()),
  'connections.list': async (_, { connections, session }) =>
    visibleConnections(session.policy, await connections.list()),
  async *'connections.watchList'(_, { connections, session, signal }) {
    for await (const listing of watchConnectionList(connections, signal)) {
      const visible = visibleConnections(session.policy, listing.connections);
      const edits = visible.map(({ name }) => [name, listing.editsElsewhere[name] ?? 0] as const);
      yield { connections: visible, editsElsewhere: Object.fromEntries(edits) };
    }
  },
  'connections.save': (draft, { connections }) => connections.save(draft),
  'connections.attach': (draft, { connections }) => connections.attach(draft),
  'connections.remove': ({ connection }, { connections }) => connections.remove(connection).then(() => null),
  'connections.test': (draft, { connections, signal }) => connections.test(draft, signal),
  'connections.read': async ({ file, servers }, { session }) =>
    (await import('../../connections/transfer.ts')).readConnections(session.files.pathOf(file, 'read'), servers),
  'connections.import': ({ profiles }, { connections }) => connections.import(profiles),
  async 'connections.export'({ names, file }, { connections, session }) {
    const path = file && session.files.pathOf(file, 'write');
    const { exportConnections } = await import('../../connections/transfer.ts');
    return exportConnections(await connections.savedProfiles(), { names, file: path });
  },
  async *'connections.watch'({ connection }, { connections, signal }) {
    yield* (await connections.open(connection)).watchStatus(signal);
  },
  'costs.watch': (_, { connections, signal }) => connections.costs.watch(signal),
  'secrets.keychain': async (_, { connections }) => ({ available: await connections.secrets.hasKeychain() }),

  'sandbox.start': (_, { sandbox, signal }) => sandbox.start(signal),
  'sandbox.stop': (_, { sandbox }) => sandbox.stop().then(() => null),
} satisfies Partial<Handlers>;
