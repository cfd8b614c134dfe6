import type { CallName, OperationName, ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import type { Connections } from '../connections/connections.ts';
import type { SandboxHost } from '../connections/sandbox-host.ts';
import type { Gate } from '../gate/gate.ts';
import type { Pile } from '../letters/pile.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import type { WorkerPool } from '../scan/worker-pool.ts';
import type { OpenSearch } from '../search/open-search.ts';
import type { Store } from '../store/store.ts';

/** What all callers of an engine share. */
export interface Services {
  store: Store;
  connections: Connections;
  gate: Gate;
  pool: WorkerPool;
  sandbox: SandboxHost;
}

export interface Context extends Services {
  signal: AbortSignal;
  /** This caller's own; they are closed with it. */
  searches: Map<string, OpenSearch>;
  piles: Map<string, Pile>;
}

export type Handler<Name extends OperationName> = (
  input: ParsedInputOf<Name>,
  context: Context,
) => Name extends CallName ? Promise<ResultOf<Name>> : AsyncIterable<ResultOf<Name>>;

export type Handlers = { [Name in OperationName]: Handler<Name> };

export async function workbench({ connection }: { connection: string }, context: Context): Promise<Workbench> {
  return { connection: await context.connections.open(connection), pool: context.pool };
}
