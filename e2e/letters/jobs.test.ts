import { sharedPulsar } from '../servers/pulsar.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { testDurableJobs } from './durable-jobs.ts';
import { namespace, witness } from './support.ts';

testDurableJobs({
  profile: { url: sharedPulsar().serviceUrl, adminUrl: sharedPulsar().adminUrl },
  createTopic: () => createTopic(namespace, 'scalable'),
  write: (topic, messages) => witness.produce({ topic, messages, batching: { maxMessages: 100 } }),
  read: async (topic, count) => (await witness.read({ topic, count })).map(({ text }) => text!),
});
