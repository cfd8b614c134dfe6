import { glob, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { KAFKA_3, startKafka } from './kafka.ts';
import type { KafkaCluster } from './kafka.ts';

export const PASSWORD = 'secret';

/** Each record of such a topic leaves the broker's disk as soon as it can. */
export const TIERED_TOPIC = { 'remote.storage.enable': 'true', 'local.retention.ms': '1' };

export interface TieredKafka extends KafkaCluster {
  /** It takes the users' PLAIN logins. Whoever uses `url` is a super-user. */
  saslUrl: string;
  /** Removes a partition's files from tiered storage, without a word to the broker. */
  loseSegments(topic: string, partition: number): Promise<void>;
}

/** Kafka 3.7 with tiered storage and ACLs, which allow these users nothing yet. */
export async function startTieredKafka(users: string[]): Promise<TieredKafka> {
  const address = async (): Promise<string> => `${LOOPBACK}:${await freePort()}`;
  const [open, signed, controller] = [await address(), await address(), await address()];
  const listeners = `PLAINTEXT://${open},SASL_PLAINTEXT://${signed}`;
  const passwords = users.map((user) => `user_${user}="${PASSWORD}"`).join(' ');
  const settings = {
    listeners: `${listeners},CONTROLLER://${controller}`,
    'advertised.listeners': listeners,
    'controller.quorum.voters': `1@${controller}`,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT',
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.sasl_plaintext.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required ${passwords};`,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS',
    'remote.log.storage.system.enable': true,
    'remote.log.storage.manager.class.name': 'org.apache.kafka.server.log.remote.storage.LocalTieredStorage',
    'remote.log.manager.task.interval.ms': 100,
    'remote.log.metadata.manager.listener.name': 'PLAINTEXT',
    'rlmm.config.remote.log.metadata.topic.replication.factor': 1,
    'rlmm.config.remote.log.metadata.topic.num.partitions': 1,
    // Every segment is small, and would set aside 20 MB for its indexes.
    'log.index.size.max.bytes': 4096,
  };
  const cluster = await startKafka(1, settings, KAFKA_3);
  return {
    ...cluster,
    url: `kafka://${open}`,
    saslUrl: `kafka://${signed}`,
    async loseSegments(topic, partition) {
      // The storage keeps to the JVM's temporary folder, which is the one that has the broker's data.
      const pattern = join(cluster.nodes[0]!.dataFolder, `../kafka-tiered-storage*/**/${topic}-${partition}-*/*.log`);
      const files = await Array.fromAsync(glob(pattern));
      if (files.length === 0) throw new Error(`Nothing matches ${pattern}.`);
      await Promise.all(files.map((file) => rm(file)));
    },
  };
}
