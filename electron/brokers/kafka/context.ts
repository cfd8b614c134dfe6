import type { FinishedPublishers } from '../publish.ts';
import type { Cluster } from './client/cluster.ts';
import type { KafkaFetcher } from './client/fetcher.ts';
import type { Bounds } from './client/offsets.ts';
import type { GroupDirectory } from './group-directory.ts';
import type { LagMeter } from './lag.ts';
import type { PartitionSource } from './partition-log.ts';
import type { RegistryClient } from './registry/client.ts';

export interface ReadSettings {
  at: number;
  bounds: Map<number, Bounds>;
}

/** What all the topics of a connection share. */
export interface ClusterContext {
  cluster: Cluster;
  fetcher: KafkaFetcher;
  groups: GroupDirectory;
  registry: RegistryClient | undefined;
  publishers: FinishedPublishers | undefined;
  /** By topic, the last few samples of its offsets. */
  readings: Map<string, ReadSettings[]>;
}

export interface TopicContext extends ClusterContext, PartitionSource {
  lag: LagMeter;
}
