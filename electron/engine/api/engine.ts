import type { Api } from '../../../shared/contract/api.ts';
import type { Job } from '../../../shared/model/change.ts';
import type { FileUse, GrantedFile } from '../../../shared/model/granted-file.ts';
import type { StoreDamage } from '../../../shared/model/store.ts';
import { Connections } from '../connections/connections.ts';
import type { BrokerFinder } from '../connections/connections.ts';
import { Costs } from '../connections/costs.ts';
import { SandboxHost } from '../connections/sandbox-host.ts';
import { Monitors } from '../findings/monitor.ts';
import { WorkerPool } from '../scan/worker-pool.ts';
import { defaultHome, Store } from '../store/store.ts';
import { RateHistories } from '../topics/watch-stats.ts';
import { Gate } from '../writes/gate.ts';
import { authoriseHost } from './authorise.ts';
import { handlers } from './handlers/all.ts';
import type { EngineServices } from './handlers/types.ts';
import { invokeCall, invokeStream } from './invoke.ts';
import { localCaller, Session } from './session.ts';
import type { Caller } from './session.ts';

/** A session as its caller holds it. Closing it ends all that it began, except its jobs. */
export interface EngineClient extends Api<AbortSignal> {
  /** Call it only with a path that the user gave to this program itself, as in a file dialog or an argument. */
  grantFile(path: string, use: FileUse): GrantedFile;
  close(): Promise<void>;
}

export interface Engine {
  /** Opens a session for the person at this computer, with every permission. */
  client(): EngineClient;
  clientFor(caller: Caller): EngineClient;
  /** The jobs of this process that are running or paused. Closing the engine interrupts them. */
  runningJobs(): Job[];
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

/** Cheap: no file is opened and no thread is started until an operation needs it. */
export function createEngine({ home = defaultHome(), findBroker, onStoreDamage, onCost }: EngineOptions = {}): Engine {
  const store = new Store(home, onStoreDamage);
  const connections = new Connections(store, findBroker, new Costs(onCost));
  const gate = new Gate(store, connections);
  const services: EngineServices = {
    home,
    gate,
    store,
    connections,
    pool: new WorkerPool(),
    sandbox: new SandboxHost(connections),
    monitors: new Monitors(),
    rateHistories: new RateHistories(),
  };
  const sessions = new Set<Session>();
  let opened = 0;
  const clientFor = (caller: Caller): EngineClient => {
    const session = new Session(++opened, caller, gate);
    const environment = { handlers, services, session };
    sessions.add(session);
    return {
      call: (name, input, signal) => invokeCall(environment, name, input, signal) as Promise<never>,
      stream: (name, input, signal) => invokeStream(environment, name, input, signal) as AsyncIterable<never>,
      grantFile(path, use) {
        authoriseHost(session, 'handles');
        return session.files.grant(path, use);
      },
      close: () => session.close().finally(() => sessions.delete(session)),
    };
  };
  return {
    client: () => clientFor(localCaller()),
    clientFor,
    runningJobs: () => gate.runningJobs(),
    async close() {
      await Promise.all([...sessions].map((session) => session.close()));
      await gate.close();
      await services.sandbox.stop();
      await Promise.all([connections.close(), services.pool.close(), store.close()]);
    },
  };
}
