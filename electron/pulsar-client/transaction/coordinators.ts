import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { cancelled } from '../../net/abort.ts';
import type { ClientContext } from '../context.ts';
import { BrokerError } from '../core/broker-errors.ts';
import type { PulsarConnection } from '../core/connection.ts';
import { retry } from '../core/retry.ts';
import { partitionName } from '../core/topic-name.ts';
import { pushesOf } from '../core/watches.ts';
import type { Push, Requests } from '../wire/commands.ts';

type CoordinatorRequest = 'newTxn' | 'addPartitionToTxn' | 'addSubscriptionToTxn' | 'endTxn';
type Assignments = NonNullable<NonNullable<Push['watchTcAssignmentsUpdate']>['snapshot']>;

/** A classic coordinator lives with its partition of this topic. */
const CLASSIC_ASSIGNMENTS = 'persistent://pulsar/system/transaction_coordinator_assign';
const LOOKUPS_TO_MEET_BROKERS = 16;

async function fetchAssignments({ session }: ClientContext): Promise<Assignments> {
  const connection = await session.scalableConnection(session.signal);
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
  #connection: Promise<PulsarConnection> | undefined;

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
    context.session.hasClassicTransactions ||= !scalable;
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

  async #connect(): Promise<PulsarConnection> {
    const { session } = this.#context;
    const topic = partitionName(CLASSIC_ASSIGNMENTS, this.id);
    if (this.scalable && session.listenerName) return this.#askEachBroker();
    let connection: PulsarConnection;
    if (this.scalable) {
      const owner = (await fetchAssignments(this.#context)).assignments.find(({ tcId }) => tcId === this.id);
      if (!owner) throw new WeirError('BROKER_UNAVAILABLE', `The transaction coordinator ${this.id} has no broker yet`);
      connection = await session.brokerConnection(owner, topic);
    } else {
      session.forgetOwner(topic);
      connection = await session.ownerConnection(topic);
    }
    return this.#greet(connection);
  }

  async #greet(connection: PulsarConnection): Promise<PulsarConnection> {
    await connection.request('tcClientConnectRequest', { tcId: this.id, scalable: this.scalable });
    return connection;
  }

  /** Assignments name a broker only by its internal address, while lookups name brokers on the listener. */
  async #askEachBroker(): Promise<PulsarConnection> {
    const { session } = this.#context;
    const lookups = Array.from({ length: LOOKUPS_TO_MEET_BROKERS }, (_, index) =>
      session.ownerConnection(partitionName(CLASSIC_ASSIGNMENTS, index)),
    );
    const met = await Promise.allSettled([session.scalableConnection(), ...lookups]);
    const brokers = new Set(met.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : [])));
    return Promise.any([...brokers].map((broker) => this.#greet(broker))).catch((cause: unknown) => {
      const message = `No broker on the listener ${session.listenerName} has the transaction coordinator ${this.id}`;
      throw new WeirError('BROKER_UNAVAILABLE', message, { cause });
    });
  }
}
