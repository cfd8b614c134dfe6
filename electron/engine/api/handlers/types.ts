import type { CallName, OperationName, ParsedInputOf, ResultOf } from '../../../../shared/contract/api.ts';
import type { Connections } from '../../connections/connections.ts';
import type { SandboxHost } from '../../connections/sandbox-host.ts';
import type { Gate } from '../../writes/gate.ts';
import type { MessageSet } from '../../dead-letters/message-set.ts';
import type { WorkerPool } from '../../scan/worker-pool.ts';
import type { OpenSearch } from '../../messages/search/open-search.ts';
import type { Store } from '../../store/store.ts';

/** What all callers of an engine share. */
export interface EngineServices {
  store: Store;
  connections: Connections;
  gate: Gate;
  pool: WorkerPool;
  sandbox: SandboxHost;
}

export interface HandlerContext extends EngineServices {
  signal: AbortSignal;
  /** This caller's own; they are closed with it. */
  searches: Map<string, OpenSearch>;
  messageSets: Map<string, MessageSet>;
}

export type Handler<Name extends OperationName> = (
  input: ParsedInputOf<Name>,
  context: HandlerContext,
) => Name extends CallName ? Promise<ResultOf<Name>> : AsyncIterable<ResultOf<Name>>;

export type Handlers = { [Name in OperationName]: Handler<Name> };
