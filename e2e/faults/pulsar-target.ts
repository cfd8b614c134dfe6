import type { PulsarServer } from '../servers/pulsar.ts';
import { createTopic, type Kind } from '../support/pulsar-topics.ts';
import type { Witness } from '../witnesses/pulsar.ts';
import type { Target } from './scenarios.ts';

export function pulsarTarget(server: PulsarServer, witness: Witness, namespace: string, kind: Kind, parts = 2): Target {
  return {
    profile: { url: server.serviceUrl, adminUrl: server.adminUrl },
    createTopic: () => createTopic(namespace, kind, { parts, server }),
    async write(topic, written) {
      const messages = written.map(({ key, value }) => ({ key, value }));
      await witness.produce({ topic, messages, batching: { maxMessages: 20 } });
    },
  };
}
