import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { sleep } from '../../../async/flow.ts';
import { Log } from '../../../log/log.ts';
import type { Admin } from '../../../pulsar-client/core/admin.ts';
import { parseTopicName } from '../../../pulsar-client/core/topic-name.ts';

const log = new Log('pulsar');

const ATTEMPTS = 3;
/** Lets the listing of another broker catch up with the deletion. */
const SETTLE_MS = 200;

type Topics = Pick<Admin, 'scalableTopics' | 'createScalableTopic' | 'deleteScalableTopic'>;

/**
 * A segment's load report that lands during its topic's deletion keeps the name listed for good, though nothing can
 * open or delete it. Creating the topic and deleting it again takes the report away.
 */
export async function clearLingeringName(admin: Topics, topic: string, signal: AbortSignal): Promise<void> {
  const { namespace } = parseTopicName(topic);
  // The deletion has succeeded, so a role that may not list must not see it fail.
  const isListed = (): Promise<boolean> =>
    admin
      .scalableTopics(namespace, { signal })
      .then(
        (names) => names.includes(topic),
        log.fallBack('Could not tell whether a deleted topic is still listed', false, { topic }),
      );
  for (let attempt = 0; await isListed(); attempt++) {
    await sleep(SETTLE_MS, signal);
    if (!(await isListed())) return;
    if (attempt === ATTEMPTS) throw new WeirError('BROKER_REFUSED', `The broker deleted ${topic}, but still lists it.`);
    try {
      await admin.createScalableTopic(topic, { segments: 1, signal });
    } catch (error) {
      // A client has made a new topic of this name, which is not the one that was to be deleted.
      if (hasCode(error, 'ALREADY_EXISTS')) return;
      throw error;
    }
    await admin.deleteScalableTopic(topic, { signal });
  }
}
