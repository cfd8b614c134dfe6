import type { ClusterCapabilities } from '../adapter.ts';
import { ordinaryScratchTopics } from '../ordinary-scratch-topics.ts';
import type { ClusterContext } from './context.ts';
import { CONVENTIONS } from './conventions.ts';
import { kafkaCreation } from './management.ts';
import { openTopic } from './topic.ts';

export function kafkaClusterCapabilities(context: ClusterContext): ClusterCapabilities {
  const { cluster } = context;
  const creation = kafkaCreation(cluster);
  return {
    creation,
    scratchTopics: ordinaryScratchTopics(creation, (name, signal) => openTopic(context, name, signal)),
    consuming: { absent: 'Weir never joins a consumer group, so a probe reads its records with plain fetches.' },
    topicChanges: { absent: 'Kafka does not announce new or deleted topics, so Weir polls for them.' },
    advertisedEndpoints: { list: async (signal) => (await cluster.metadata([], signal)).brokers },
    queueNames: { conventions: CONVENTIONS },
    separateQueues: { absent: 'On Kafka a dead-letter queue is an ordinary topic.' },
    letterCapture: {
      absent: 'Kafka sends no notices of failed records to capture. They go straight to a topic, or nowhere.',
    },
    requests: { absent: 'Kafka has no request-reply of its own.' },
  };
}
