import { Log } from '../../log/log.ts';
import { abortable } from '../../net/abort.ts';
import type { ClientContext } from '../context.ts';
import { BrokerError } from '../core/broker-errors.ts';
import { type PulsarConnection, nextId } from '../core/connection.ts';
import { retry } from '../core/retry.ts';
import { fetchLayout } from '../core/watches.ts';
import type { SegmentAssignment, Requests } from '../wire/commands.ts';

const log = new Log('pulsar');

export type AssignedSegment = SegmentAssignment['segments'][number];

export interface GroupMember extends Omit<Requests['scalableTopicSubscribe'][0], 'consumerId'> {
  onAssignment(segments: AssignedSegment[]): void;
  onEnd(error: unknown): void;
}

/**
 * The layout names the controller only by its plain internal URL, so over TLS or a listener a lookup has to find it:
 * that of a segment which it owns. If it owns none, attempts alternate between the topic's owner and the URL's broker.
 */
async function controllerConnection(
  { session }: ClientContext,
  topic: string,
  attempt: number,
  signal: AbortSignal,
): Promise<PulsarConnection> {
  const { controller, segments } = await fetchLayout(session, topic, signal);
  if (!controller) return session.scalableConnection(signal);
  if (!session.usesTls && !session.listenerName)
    return session.brokerConnection({ brokerServiceUrl: controller }, topic, signal);
  const own = segments.find(({ ownerUrl }) => ownerUrl === controller);
  if (!own && attempt % 2 === 1) return session.scalableConnection(signal);
  const name = own?.topic ?? topic;
  session.forgetOwner(name);
  return session.ownerConnection(name, signal);
}

/**
 * Registers a consumer with a topic's controller, and again after each lost connection, until the signal aborts.
 * Resolves after the first assignment, with a promise of the moment when the controller knows that it has left.
 */
export async function joinGroup(
  context: ClientContext,
  member: GroupMember,
  signal: AbortSignal,
  retryForMs: number | undefined,
): Promise<{ left: Promise<void> }> {
  const { topic, subscription, consumerName, consumerType } = member;
  const consumerId = nextId();
  let connection: PulsarConnection | undefined;
  let epoch = -1;
  let attempts = 0;
  const accept = (assignment: SegmentAssignment | undefined): void => {
    if (!assignment || assignment.layoutEpoch < epoch || signal.aborted) return;
    epoch = assignment.layoutEpoch;
    member.onAssignment(assignment.segments);
  };
  const register = async (): Promise<void> => {
    connection?.unlisten(consumerId);
    connection = await controllerConnection(context, topic, attempts++, signal);
    // An update can overtake the answer, and is then the newer of the two.
    let updated = false;
    connection.listen(consumerId, {
      onLost: () => undefined,
      onPush({ scalableTopicAssignmentUpdate: update }) {
        updated ||= update !== undefined;
        accept(update?.assignment);
      },
    });
    const question = { topic, subscription, consumerName, consumerId, consumerType };
    const { assignment } = await connection.request('scalableTopicSubscribe', question);
    if (!updated || (assignment?.layoutEpoch ?? -1) > epoch) accept(assignment);
  };
  // A broker that is not the controller, or not yet, refuses with a general error.
  const alsoWhen = (error: unknown): boolean => error instanceof BrokerError && error.serverError === 'UnknownError';
  const registerWithin = (forMs?: number): Promise<void> =>
    retry(register, { signal, backoff: context.backoff, forMs, alsoWhen });
  const leave = async (): Promise<void> => {
    connection?.unlisten(consumerId);
    await connection
      ?.request('scalableTopicUnsubscribe', { consumerId })
      .catch(log.drop('Could not leave a consumer group'));
  };
  const stay = async (): Promise<void> => {
    for (;;) {
      await abortable(connection!.closed, signal);
      await registerWithin();
    }
  };
  await registerWithin(retryForMs).catch(async (error: unknown) => {
    await leave();
    throw error;
  });
  return {
    left: stay()
      .catch((error: unknown) => signal.aborted || member.onEnd(error))
      .then(leave),
  };
}
