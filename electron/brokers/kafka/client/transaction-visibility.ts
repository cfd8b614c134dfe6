// A list of transactions succeeds without the ids that no ACL shows, and without those whose coordinator is offline.

import { randomUUID } from 'node:crypto';
import { isTransient, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { check, isError } from '../wire/errors.ts';
import { DescribeConfigs } from '../wire/topic-apis.ts';
import { DescribeAcls, DescribeTransactions } from '../wire/transaction-apis.ts';
import type { Cluster } from './cluster.ts';
import type { Node } from './routing.ts';

const STATE_TOPIC = '__transaction_state';
const ACL = { any: 1, transactionalId: 5, literal: 3 };
const BROKER_RESOURCE = 4;
/** A coordinator aborts a transaction at its first round of checks after the timeout. */
const LIFE_SETTINGS = ['transaction.max.timeout.ms', 'transaction.abort.timed.out.transaction.cleanup.interval.ms'];
/** The broker logs each refusal, so rights are not tried with every sample. */
const RIGHTS_LIFE_MS = 60_000;
const UNLISTED = `Kafka lists only the transactional ids that this user may describe, so a producer may still be running it. Describe on every transactional id, on the cluster and on ${STATE_TOPIC} would tell.`;

/** Why a transaction that no coordinator lists may be running nevertheless. */
export interface HiddenTransactions {
  reason: string;
  longestLifeMs: number | null;
}

const refusals = new WeakMap<Cluster, { at: number; describesStateTopic: boolean; hidden: HiddenTransactions }>();

/** The ACLs that match an id decide whether it may be described, so one id for each ACL stands for all ids. */
async function describesEveryId(cluster: Cluster, signal: AbortSignal): Promise<boolean> {
  const connection = await cluster.entry(signal);
  if (connection.versionOf(DescribeAcls) === undefined) return false;
  const { any, transactionalId: type, literal } = ACL;
  const filter = { type, name: null, pattern: any, principal: null, host: null, operation: any, permission: any };
  const { error, resources } = await connection.request(DescribeAcls, filter);
  if (error !== 0) return isError(error, 'SECURITY_DISABLED');
  const madeUp = `weir-probe-${randomUUID()}`;
  const named = resources.map(({ name, pattern }) => (pattern === literal ? name : name + madeUp));
  for (const ids of [[madeUp], named]) {
    const { transactions } = await connection.request(DescribeTransactions, { ids });
    if (transactions.some((one) => isError(one.error, 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED'))) return false;
  }
  return true;
}

/** Any broker can be the coordinator, and each has its own settings. */
async function longestLifeMs(cluster: Cluster, signal: AbortSignal): Promise<number> {
  const ask = async (node: Node): Promise<number> => {
    const resources = [{ type: BROKER_RESOURCE, name: String(node.id), keys: LIFE_SETTINGS }];
    const result = (await cluster.sender(node, signal)(DescribeConfigs, { resources })).results[0]!;
    check(result, `read the configuration of broker ${node.id}`);
    const values = LIFE_SETTINGS.map((name) => Number(result.configs.find((one) => one.name === name)?.value ?? NaN));
    if (values.some(Number.isNaN)) throw new WeirError('UNSUPPORTED', `Broker ${node.id} does not tell it.`);
    return values.reduce((sum, value) => sum + value);
  };
  return Math.max(...(await Promise.all((await cluster.metadata([], signal)).brokers.map(ask))));
}

async function describeHidden(cluster: Cluster, signal: AbortSignal): Promise<HiddenTransactions> {
  try {
    return { reason: UNLISTED, longestLifeMs: await longestLifeMs(cluster, signal) };
  } catch (error) {
    if (isTransient(error) || signal.aborted) throw error;
    return {
      reason: `${UNLISTED} The brokers' transaction.max.timeout.ms is unknown. ${messageOf(error)}`,
      longestLifeMs: null,
    };
  }
}

/**
 * Undefined where the coordinators show this user every transaction. It throws while one of them is offline. Only a
 * refusal is remembered, since rights that were taken away must not make an orphan of a running transaction.
 */
export async function hiddenTransactions(
  cluster: Cluster,
  signal: AbortSignal,
): Promise<HiddenTransactions | undefined> {
  const last = refusals.get(cluster);
  const recent = last && Date.now() - last.at < RIGHTS_LIFE_MS ? last : undefined;
  if (recent && !recent.describesStateTopic) return recent.hidden;
  const { topics } = await cluster.metadata([STATE_TOPIC], signal);
  if (topics.some(({ partitions }) => partitions.some(({ leader }) => leader < 0)))
    throw new WeirError('BROKER_UNAVAILABLE', `A partition of ${STATE_TOPIC} has no leader.`);
  if (recent) return recent.hidden;
  const describesStateTopic = topics.every(({ error }) => !isError(error, 'TOPIC_AUTHORIZATION_FAILED'));
  if (describesStateTopic && (await describesEveryId(cluster, signal))) return undefined;
  const hidden = await describeHidden(cluster, signal);
  refusals.set(cluster, { at: Date.now(), describesStateTopic, hidden });
  return hidden;
}
