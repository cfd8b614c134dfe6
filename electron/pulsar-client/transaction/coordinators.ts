import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { cancelled } from '../../net/abort.ts';
import type { ClientContext } from '../context.ts';
import { BrokerError } from '../core/broker-errors.ts';
import type { Connection } from '../core/connection.ts';
import { retry } from '../core/retry.ts';
import { partitionName } from '../core/topic-name.ts';
import { pushesOf } from '../core/watches.ts';
import type { Push, Requests } from '../wire/commands.ts';

type CoordinatorRequest = 'newTxn' | 'addPartitionToTxn' | 'addSubscriptionToTxn' | 'endTxn';
type Assignments = NonNullable<NonNullable<Push['watchTcAssignmentsUpdate']>['snapshot']>;

/** A classic coordinator lives with its partition of this topic. */
const CLASSIC_ASSIGNMENTS = 'persistent://pulsar/system/transaction_coordinator_assign';

async function fetchAssignments({ session }: ClientContext): Promise<Assignments> {
  const connection = await session.scalableConnection(session.signal, '');
  if (!connection.features.supportsTcMetadataDiscovery) throw disabled();
  const pushes = pushesOf(
    connection,
    session.signal,
    (watchId) => connection.send('watchTcAssignments', { watchId }),
    (watchId) => connection.send('watchTcAssignmentsClose', { watchId }),
  );
  for await (const { watchTcAssignmentsUpdate: update } of pushes) {
    if (update?.snapshot) return update.snapshot;
    if (update) throw new BrokerError(update, 'Transactions');
  }
  throw cancelled(session.signal);
}

function disabled(): WeirError {
  return new WeirError('UNSUPPORTED', 'This cluster has no transaction coordinator for that kind of topic', {
    hint: 'Start its brokers with transactionCoordinatorEnabled=true.',
  });
}

/** One transaction coordinator, found again whenever it moves. */
export class Coordinator {
  readonly id: number;
  readonly scalable: boolean;
  readonly #context: ClientContext;
  #connection: Promise<Connection> | undefined;

  private constructor(context: ClientContext, id: number, scalable: boolean) {
    this.#context = context;
    this.id = id;
    this.scalable = scalable;
  }

  /** Any one will do: clients spread the load by choosing differently. */
  static async choose(context: ClientContext, scalable: boolean): Promise<Coordinator> {
    const count = scalable
      ? (await fetchAssignments(context)).parallelism
      : await context.session.partitionCount(CLASSIC_ASSIGNMENTS).catch((error: unknown) => {
          throw hasCode(error, 'TOPIC_NOT_FOUND', 'NAMESPACE_NOT_FOUND') ? disabled() : error;
        });
    if (count === 0) throw disabled();
    return new Coordinator(context, Math.floor(Math.random() * count), scalable);
  }

  request<Name extends CoordinatorRequest>(name: Name, question: Requests[Name][0]): Promise<Requests[Name][1]> {
    const { session, backoff, operationTimeoutMs: forMs } = this.#context;
    const attempt = async (): Promise<Requests[Name][1]> => {
      try {
        return await (await (this.#connection ??= this.#connect())).request(name, question);
      } catch (error) {
        this.#connection = undefined;
        throw error;
      }
    };
    return retry(attempt, { signal: session.signal, backoff, forMs });
  }

  async #connect(): Promise<Connection> {
    const { session } = this.#context;
    let connection: Connection;
    if (this.scalable) {
      const owner = (await fetchAssignments(this.#context)).assignments.find(({ tcId }) => tcId === this.id);
      if (!owner) throw new WeirError('BROKER_UNAVAILABLE', `The transaction coordinator ${this.id} has no broker yet`);
      connection = await session.brokerConnection(owner, `the transaction coordinator ${this.id}`);
    } else {
      const topic = partitionName(CLASSIC_ASSIGNMENTS, this.id);
      session.forgetOwner(topic);
      connection = await session.ownerConnection(topic);
    }
    await connection.request('tcClientConnectRequest', { tcId: this.id, scalable: this.scalable });
    return connection;
  }
}
