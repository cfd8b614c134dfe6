// A stream is known by when it was created. Many servers change that time, though: after a restart they give that of
// the restart before, if the stream was updated in between, or in a cluster that of the last repeated request to create it.

import type { TopicFingerprint } from '../../../shared/model/cluster.ts';
import type { TopicIdentity } from '../topic-identity.ts';
import type { StreamInfo } from './client/stream.ts';

/** It holds a message from before its creation time, which is therefore not the true one. A mirror's keep their origin's times. */
export function isRedated({ created, config, state }: StreamInfo): boolean {
  return !config.mirror && state.messages > 0 && Date.parse(state.first_ts) < Date.parse(created);
}

/** The instance is the creation time, and the time of the newest message. */
export function streamIdentity(info: StreamInfo): TopicIdentity {
  const { created, state } = info;
  return {
    instance: `${created} ${state.last_ts}`,
    replaces(earlier) {
      const [createdThen = created, newestThen = ''] = earlier?.split(' ') ?? [];
      if (createdThen === created) return false;
      // A stream that had a message by then was there then, and two never share a name.
      return !(isRedated(info) && Date.parse(state.first_ts) <= Date.parse(newestThen));
    },
  };
}

/** A changed time is still the stream's own, and so a mark. It no longer shows that another stream is not this one. */
export function streamFingerprint(info: StreamInfo): TopicFingerprint {
  const { created, state } = info;
  if (isRedated(info)) return { origin: null, marks: [created], createdAt: Date.parse(state.first_ts) };
  return { origin: created, marks: [created], createdAt: Date.parse(created) };
}
