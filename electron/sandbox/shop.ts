import { setTimeout as sleep } from 'node:timers/promises';
import { Schema, type PulsarClient } from '../pulsar-client/index.ts';
import { PAYMENT_SCHEMA, shopEvents, type Payment } from './shop-events.ts';

const NAMESPACE = 'public/shop';
export const ORDERS = `topic://${NAMESPACE}/orders`;
const PAYMENTS = `topic://${NAMESPACE}/payments`;
const SHIPMENTS = `persistent://${NAMESPACE}/shipments`;
const AUDIT_LOG = `persistent://${NAMESPACE}/audit-log`;

const EVENTS_PER_LAYOUT = 1500;
/** Small bursts make small batches, so that a backlog is more than a handful of entries. */
const EVENTS_PER_BURST = 50;
const TRICKLE_INTERVAL_MS = 100;

/** Runs until the signal aborts, and never rejects. A consumer of the shop's topics would be another of these. */
export type Activity = (signal: AbortSignal) => Promise<void>;

async function createTopics({ admin }: PulsarClient): Promise<void> {
  await admin.createNamespace(NAMESPACE);
  // At this trickle the broker would soon merge away the layout that the demo is there to show.
  const body = { enabled: false };
  await admin.request('POST', `/admin/v2/namespaces/${NAMESPACE}/scalableTopicAutoScalePolicy`, { body });
  await admin.createScalableTopic(ORDERS, { segments: 2, properties: { team: 'checkout' } });
  await admin.createScalableTopic(PAYMENTS);
  await admin.createClassicTopic(SHIPMENTS, { partitions: 4 });
  await admin.createClassicTopic(AUDIT_LOG);
  await admin.createSubscription(ORDERS, 'billing', 'STREAM');
  await admin.createSubscription(ORDERS, 'fulfilment', 'QUEUE');
  await admin.createSubscription(PAYMENTS, 'ledger', 'STREAM');
  await admin.request('PUT', `/admin/v2/persistent/${NAMESPACE}/shipments/subscription/tracking`);
}

/** Gives a function that writes the shop's next event to every topic that it concerns. */
async function openWriter(client: PulsarClient): Promise<() => Promise<unknown>> {
  const [orders, payments, shipments, auditLog] = await Promise.all([
    client.createProducer({ topic: ORDERS, name: 'checkout' }),
    client.createProducer({ topic: PAYMENTS, name: 'payment-gateway', schema: Schema.avro<Payment>(PAYMENT_SCHEMA) }),
    client.createProducer({ topic: SHIPMENTS, name: 'warehouse' }),
    client.createProducer({ topic: AUDIT_LOG, name: 'back-office', schema: Schema.string() }),
  ]);
  const events = shopEvents();
  return () => {
    const { order, payment, shipment, audit } = events.next().value;
    return Promise.all([
      orders.send(order),
      payment && payments.send(payment),
      shipment && shipments.send(shipment),
      audit && auditLog.send(audit),
    ]);
  };
}

/** Creates the shop's topics, gives them a history, and returns what keeps them alive. */
export async function openShop(client: PulsarClient, onProgress: (text: string) => void): Promise<Activity[]> {
  onProgress(`Creating the topics of ${NAMESPACE}`);
  await createTopics(client);
  const writeEvent = await openWriter(client);
  const { admin } = client;
  // The broker numbers segments in the order in which it creates them.
  const history: [what: string, change: () => Promise<void>][] = [
    ['splitting segment 0', () => admin.split(ORDERS, 0)],
    ['splitting segment 1', () => admin.split(ORDERS, 1)],
    ['merging segments 3 and 4', () => admin.merge(ORDERS, 3, 4)],
    ['letting billing catch up', () => admin.skipBacklog(ORDERS, 'billing')],
    ['rebucketing segment 5', () => admin.rebucket(ORDERS, 5, 8)],
    ['splitting segment 2', () => admin.split(ORDERS, 2)],
  ];
  async function writeForAWhile(): Promise<void> {
    for (let written = 0; written < EVENTS_PER_LAYOUT; written += EVENTS_PER_BURST) {
      await Promise.all(Array.from({ length: EVENTS_PER_BURST }, writeEvent));
    }
  }
  for (const [what, change] of history) {
    onProgress(`Writing orders, then ${what}`);
    await writeForAWhile();
    await change();
  }
  await writeForAWhile();

  const trickle: Activity = async (signal) => {
    while (!signal.aborted) {
      // The sandbox is for experiments: a topic that the user has deleted must not stop the others.
      await Promise.allSettled([writeEvent(), sleep(TRICKLE_INTERVAL_MS, undefined, { signal })]);
    }
  };
  return [trickle];
}
