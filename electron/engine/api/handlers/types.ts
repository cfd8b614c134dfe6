import type { CallName, OperationName, ParsedInputOf, ResultOf } from '../../../../shared/contract/api.ts';
import type { NamedResource } from '../../../../shared/contract/resources.ts';
import type { Permission, Resource } from '../../../../shared/model/access.ts';
import type { Connections } from '../../connections/connections.ts';
import type { SandboxHost } from '../../connections/sandbox-host.ts';
import type { Gate } from '../../writes/gate.ts';
import type { Monitors } from '../../findings/monitor.ts';
import type { WorkerPool } from '../../scan/worker-pool.ts';
import type { Store } from '../../store/store.ts';
import type { RateHistories } from '../../topics/watch-stats.ts';
import type { Session } from '../session.ts';

/** What all sessions of an engine share. */
export interface EngineServices {
  /** Weir's data folder. */
  home: string;
  store: Store;
  connections: Connections;
  gate: Gate;
  pool: WorkerPool;
  sandbox: SandboxHost;
  monitors: Monitors;
  rateHistories: RateHistories;
}

export interface HandlerContext extends EngineServices {
  signal: AbortSignal;
  session: Session;
  /** What the input names. The session is allowed all of it. */
  named: NamedResource[];
  /** For topics that the input does not name, and that the handler comes upon. Throws NOT_ALLOWED. */
  authorise: (permission: Permission, resources: Resource[]) => Promise<void>;
}

export type Handler<Name extends OperationName> = (
  input: ParsedInputOf<Name>,
  context: HandlerContext,
) => Name extends CallName ? Promise<ResultOf<Name>> : AsyncIterable<ResultOf<Name>>;

export type Handlers = { [Name in OperationName]: Handler<Name> };
