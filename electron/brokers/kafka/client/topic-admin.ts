import { WeirError } from '../../../../shared/model/errors.ts';
import { sharedInSample } from '../../../async/sample.ts';
import { abortable } from '../../../net/abort.ts';
import { lackOf } from '../wire/acls.ts';
import { check, isError } from '../wire/errors.ts';
import { CreateTopics, DeleteTopics, DescribeConfigs, DescribeLogDirs } from '../wire/topic-apis.ts';
import type { Cluster } from './cluster.ts';
import type { Node, SendRequest } from './routing.ts';

const TOPIC_RESOURCE = 2;
const SET_ON_TOPIC = 1;
const CONTROLLER_WAIT_MS = 6000;

export interface TopicConfigEntry {
  name: string;
  /** Null where the broker keeps it secret. */
  value: string | null;
  /** Set on this topic, and not inherited from the broker. */
  own: boolean;
}

export interface KafkaTopicSpec {
  name: string;
  partitions: number;
  /** -1 takes the broker's default. */
  replicas: number;
}

/** Under ZooKeeper only the controller takes these requests. Under KRaft any broker passes them on. */
function onController(
  cluster: Cluster,
  work: (send: SendRequest) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  return cluster.retrying(async () => {
    const { controller, brokers } = await cluster.metadata([], signal);
    return work(cluster.sender(cluster.node(controller) ?? brokers[0]!, signal, 'admin'));
  }, signal);
}

export function createTopic(
  cluster: Cluster,
  topic: KafkaTopicSpec,
  validateOnly: boolean,
  signal: AbortSignal,
): Promise<void> {
  const request = { topics: [topic], timeoutMs: CONTROLLER_WAIT_MS, validateOnly };
  let attempts = 0;
  const create = async (send: SendRequest): Promise<void> => {
    attempts++;
    const outcome = (await send(CreateTopics, request)).topics[0]!;
    // An attempt that timed out or lost its answer has made it.
    if (attempts > 1 && !validateOnly && isError(outcome.error, 'TOPIC_ALREADY_EXISTS')) return;
    check(outcome, `create ${topic.name}`);
  };
  return onController(cluster, create, signal);
}

/** By id where it has one, since a client can make the topic again before a repeated request arrives. */
export function deleteTopic(
  cluster: Cluster,
  name: string,
  id: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const topics = [id === undefined ? { name } : { name: null, id: Buffer.from(id, 'base64url') }];
  let attempts = 0;
  const remove = async (send: SendRequest): Promise<void> => {
    attempts++;
    const outcome = (await send(DeleteTopics, { topics, names: [name], timeoutMs: CONTROLLER_WAIT_MS })).topics[0]!;
    if (!isError(outcome.error, 'UNKNOWN_TOPIC_ID')) return check(outcome, `delete ${name}`);
    if (attempts === 1)
      throw new WeirError('PLAN_STALE', `That topic ${name} has been deleted already.`, {
        hint: 'Nothing was changed.',
      });
  };
  return onController(cluster, remove, signal);
}

export function topicSettings(cluster: Cluster, name: string, signal: AbortSignal): Promise<TopicConfigEntry[]> {
  return sharedInSample(signal, cluster, `settings ${name}`, () => askSettings(cluster, name, signal));
}

function askSettings(cluster: Cluster, name: string, signal: AbortSignal): Promise<TopicConfigEntry[]> {
  return cluster.retrying(async () => {
    const asking = cluster.gatherer.ask(DescribeConfigs.name, { name }, async (topics) => {
      const resources = topics.map((topic) => ({ type: TOPIC_RESOURCE, name: topic.name }));
      return (await cluster.entry()).request(DescribeConfigs, { resources });
    });
    const result = (await abortable(asking, signal)).results.find((one) => one.name === name)!;
    check(result, `read the configuration of ${name}`);
    const settings = result.configs.map((one) => ({
      name: one.name,
      value: one.value,
      own: one.source === SET_ON_TOPIC,
    }));
    return settings.sort((one, other) => (one.name < other.name ? -1 : 1));
  }, signal);
}

export function settingOf(settings: TopicConfigEntry[], name: string): string {
  return settings.find((setting) => setting.name === name)?.value ?? '';
}

/** The bytes on each partition's leader. */
export async function partitionSizes(
  cluster: Cluster,
  name: string,
  partitions: number[],
  signal: AbortSignal,
): Promise<Map<number, number>> {
  const ask = async (leader: Node, own: number[]): Promise<[number, number][]> => {
    const { folders } = await cluster.askTogether(DescribeLogDirs, leader, { name, partitions: own }, signal);
    // These versions have no field for an error, and a broker has at least one folder.
    if (folders.length === 0) {
      const { reason, hint } = lackOf('Describe', 'cluster');
      throw new WeirError('NOT_ALLOWED', `Cannot read the sizes of partitions: ${reason}.`, { hint });
    }
    const logs = folders
      .flatMap(({ topics }) => topics)
      .flatMap((topic) => (topic.name === name ? topic.partitions : []));
    return logs.filter(({ future }) => !future).map(({ partition, size }) => [partition, size]);
  };
  return new Map((await cluster.onLeaders(name, partitions, ask, signal)).flat());
}
