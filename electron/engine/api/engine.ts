import type { Api, CallName, OperationName, ResultOf, StreamName } from '../../../shared/contract/api.ts';
import { operations } from '../../../shared/contract/operations.ts';
import { fromFailure, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { StoreDamage } from '../../../shared/model/store.ts';
import { scope } from '../../async/flow.ts';
import { Connections } from '../connections/connections.ts';
import type { BrokerFinder } from '../connections/connections.ts';
import { Costs } from '../connections/costs.ts';
import { SandboxHost } from '../connections/sandbox-host.ts';
import { Gate } from '../writes/gate.ts';
import { changeHandlers } from './handlers/changes.ts';
import { checkHandlers } from './handlers/checks.ts';
import { connectionHandlers } from './handlers/connections.ts';
import { findingHandlers } from './handlers/findings.ts';
import { gateHandlers } from './handlers/gate.ts';
import { letterHandlers } from './handlers/letters.ts';
import { messageHandlers } from './handlers/messages.ts';
import { positionHandlers } from './handlers/positions.ts';
import { requestHandlers } from './handlers/requests.ts';
import { schemaHandlers } from './handlers/schemas.ts';
import { storeHandlers } from './handlers/store.ts';
import { topicHandlers } from './handlers/topics.ts';
import type { HandlerContext, Handlers, EngineServices } from './handlers/types.ts';
import type { MessageSet } from '../dead-letters/message-set.ts';
import { WorkerPool } from '../scan/worker-pool.ts';
import type { OpenSearch } from '../messages/search/open-search.ts';
import { defaultHome, Store } from '../store/store.ts';

/** One caller of the engine, such as a window. Closing it ends all that it began. */
export interface EngineClient extends Api<AbortSignal> {
  close(): Promise<void>;
}

export interface Engine {
  client(): EngineClient;
  close(): Promise<void>;
}

export interface EngineOptions {
  /** The folder of the store. */
  home?: string | undefined;
  /** Stands in for the registry of brokers. */
  findBroker?: BrokerFinder;
  onStoreDamage?: (damage: StoreDamage) => void;
  /** Hears of each cost that `costs.watch` lists, before it begins. */
  onCost?: (message: string) => void;
}

const handlers: Handlers = {
  ...connectionHandlers,
  ...gateHandlers,
  ...positionHandlers,
  ...changeHandlers,
  ...checkHandlers,
  ...topicHandlers,
  ...messageHandlers,
  ...letterHandlers,
  ...findingHandlers,
  ...requestHandlers,
  ...schemaHandlers,
  ...storeHandlers,
};

/** Names and input come over IPC, so neither is taken on trust. */
function invoke(kind: 'call' | 'stream', name: OperationName, input: unknown, context: HandlerContext): unknown {
  if (!Object.hasOwn(operations, name) || operations[name].kind !== kind) {
    throw new WeirError('INVALID_INPUT', `There is no ${kind} named "${name}".`);
  }
  const parsed = operations[name].input.safeParse(input);
  if (!parsed.success) {
    const causes = parsed.error.issues.map(({ path, message }) => [path.at(-1), message].filter(Boolean).join(': '));
    throw new WeirError('INVALID_INPUT', `${causes.join('; ')}.`);
  }
  return handlers[name](parsed.data as never, context);
}

function asWeirError(error: unknown): WeirError {
  return error instanceof WeirError ? error : Object.assign(fromFailure(toFailure(error)), { cause: error });
}

function createClient(services: EngineServices, onClosed: () => void): EngineClient {
  const closing = new AbortController();
  const searches = new Map<string, OpenSearch>();
  const messageSets = new Map<string, MessageSet>();
  const lifetime = (signal: AbortSignal | undefined): ReturnType<typeof scope> =>
    scope(AbortSignal.any(signal ? [signal, closing.signal] : [closing.signal]));
  return {
    async call<Name extends CallName>(name: Name, input: unknown, signal?: AbortSignal): Promise<ResultOf<Name>> {
      using running = lifetime(signal);
      try {
        running.signal.throwIfAborted();
        return (await invoke('call', name, input, {
          ...services,
          searches,
          messageSets,
          signal: running.signal,
        })) as ResultOf<Name>;
      } catch (error) {
        throw running.signal.aborted ? new WeirError('CANCELLED', 'Cancelled.') : asWeirError(error);
      }
    },
    async *stream<Name extends StreamName>(
      name: Name,
      input: unknown,
      signal?: AbortSignal,
    ): AsyncGenerator<ResultOf<Name>> {
      using running = lifetime(signal);
      try {
        running.signal.throwIfAborted();
        const context = { ...services, searches, messageSets, signal: running.signal };
        yield* invoke('stream', name, input, context) as AsyncIterable<ResultOf<Name>>;
      } catch (error) {
        if (!running.signal.aborted) throw asWeirError(error);
      }
    },
    async close() {
      closing.abort();
      onClosed();
      const open = [...searches.values(), ...messageSets.values()];
      messageSets.clear();
      searches.clear();
      await Promise.all(open.map((search) => search.close()));
    },
  };
}

/** Cheap: no file is opened and no thread is started until an operation needs it. */
export function createEngine({ home = defaultHome(), findBroker, onStoreDamage, onCost }: EngineOptions = {}): Engine {
  const store = new Store(home, onStoreDamage);
  const connections = new Connections(store, findBroker, new Costs(onCost));
  const gate = new Gate(store, connections);
  const services: EngineServices = {
    gate,
    store,
    connections,
    pool: new WorkerPool(),
    sandbox: new SandboxHost(connections),
  };
  const clients = new Set<EngineClient>();
  return {
    client() {
      const client = createClient(services, () => clients.delete(client));
      clients.add(client);
      return client;
    },
    async close() {
      await Promise.all([...clients].map((client) => client.close()));
      await gate.close();
      await services.sandbox.stop();
      await Promise.all([connections.close(), services.pool.close(), store.close()]);
    },
  };
}
