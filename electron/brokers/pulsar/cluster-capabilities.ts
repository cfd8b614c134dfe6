import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { Adapter, ClusterCapabilities } from '../adapter.ts';
import { ordinaryScratchTopics } from '../ordinary-scratch-topics.ts';
import { scalableTopics } from './catalog.ts';
import { pulsarConsuming } from './consuming.ts';
import { advertisedEndpoints } from './endpoints.ts';
import { letterConventions } from './letter-conventions.ts';
import { topicCreation } from './management/creation.ts';

export async function pulsarClusterCapabilities(
  session: PulsarSession,
  openTopic: Adapter['openTopic'],
  signal: AbortSignal,
): Promise<ClusterCapabilities> {
  await session.connect(signal);
  const { withoutScalableTopics } = session;
  const creation = topicCreation(session);
  return {
    creation,
    scratchTopics: ordinaryScratchTopics(creation, openTopic),
    consuming: withoutScalableTopics
      ? { absent: `A probe tries consumers on scalable topics only. ${withoutScalableTopics}` }
      : pulsarConsuming(session),
    topicChanges: withoutScalableTopics
      ? { absent: `Weir watches for scalable topics, and polls for the others. ${withoutScalableTopics}` }
      : { watch: (namespace, watching) => scalableTopics(session, namespace, watching) },
    advertisedEndpoints: { list: (asking) => advertisedEndpoints(session, asking) },
    queueNames: { conventions: letterConventions },
    separateQueues: { absent: 'On Pulsar a dead-letter queue is an ordinary topic.' },
    letterCapture: {
      absent: "Pulsar sends no notices of failed messages to capture. A consumer's dead-letter policy keeps them.",
    },
    requests: { absent: 'Pulsar has no request-reply of its own.' },
  };
}
