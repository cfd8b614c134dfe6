import { setTimeout as sleep } from 'node:timers/promises';
import { retry } from '../pulsar-client/core/retry.ts';
import { Schema, type Producer, type ProducerOptions, type PulsarClient } from '../pulsar-client/index.ts';
import type { Activity } from './activity.ts';
import { billing, fulfilment } from './shop-consumers.ts';
import { PAYMENT_SCHEMA, shopEvents, type Payment } from './shop-events.ts';
import { reshaping } from './shop-reshaping.ts';
import { AUDIT_LOG, INVOICES, NAMESPACE, ORDERS, PAYMENTS, REFUNDS, RETURNS, SHIPMENTS, STOCK } from './shop-topics.ts';
import { slowSettlement } from './shop-transactions.ts';

/** How long any one step of opening the shop may take. */
export const PATIENCE_MS = 5 * 60_000;
const EVENTS_PER_LAYOUT = 1500;
/** Small bursts make small batches, so that a backlog is more than a handful of entries. */
const EVENTS_PER_BURST = 50;
const TRICKLE_INTERVAL_MS = 100;

async function createTopics({ admin }: PulsarClient): Promise<void> {
  await admin.createNamespace(NAMESPACE);
  // At this trickle the broker would soon merge away the layout that the demo is there to show.
  const body = { enabled: false };
  await admin.request('POST', `/admin/v2/namespaces/${NAMESPACE}/scalableTopicAutoScalePolicy`, { body });
  await admin.createScalableTopic(ORDERS, { segments: 2, properties: { team: 'checkout' } });
  await Promise.all([
    ...[PAYMENTS, STOCK, REFUNDS, RETURNS].map((topic) => admin.createScalableTopic(topic)),
    ...[AUDIT_LOG, INVOICES].map((topic) => admin.createClassicTopic(topic)),
    admin.createClassicTopic(SHIPMENTS, { partitions: 4 }),
  ]);
  await admin.createSubscription(ORDERS, 'billing', 'STREAM');
  await Promise.all([
    admin.createSubscription(ORDERS, 'fulfilment', 'QUEUE'),
    admin.createSubscription(PAYMENTS, 'ledger', 'STREAM'),
    admin.request('PUT', `/admin/v2/persistent/${NAMESPACE}/shipments/subscription/tracking`),
  ]);
}

/** The client alone gives a broker that is still loading a topic only seconds. */
function openProducer<T>(client: PulsarClient, signal: AbortSignal, options: ProducerOptions<T>): Promise<Producer<T>> {
  const open = (): Promise<Producer<T>> => client.createProducer({ ...options, sendTimeoutMs: PATIENCE_MS });
  return retry(open, { signal, backoff: undefined, forMs: PATIENCE_MS });
}

/** Gives a function that writes the shop's next event to every topic that it concerns. */
async function openWriter(client: PulsarClient, signal: AbortSignal): Promise<() => Promise<unknown>> {
  const [orders, payments, shipments, auditLog, stockTable] = await Promise.all([
    openProducer(client, signal, { topic: ORDERS, name: 'checkout' }),
    openProducer(client, signal, {
      topic: PAYMENTS,
      name: 'payment-gateway',
      schema: Schema.avro<Payment>(PAYMENT_SCHEMA),
    }),
    openProducer(client, signal, { topic: SHIPMENTS, name: 'warehouse' }),
    openProducer(client, signal, { topic: AUDIT_LOG, name: 'back-office', schema: Schema.string() }),
    openProducer(client, signal, { topic: STOCK, name: 'inventory' }),
  ]);
  const events = shopEvents();
  return () => {
    const { order, payment, shipment, audit, stock } = events.next().value;
    return Promise.all([
      orders.send(order),
      payment && payments.send(payment),
      shipment && shipments.send(shipment),
      audit && auditLog.send(audit),
      stock && stockTable.send(stock),
    ]);
  };
}

/** Java's Queue consumer subscribes to segments only, so a split while it is away leaves the children without it. */
async function strandRestocking(client: PulsarClient, signal: AbortSignal): Promise<void> {
  await client.admin.request('PUT', `/admin/v2/segments/${NAMESPACE}/returns/0000-ffff-0/subscription/restocking`);
  await client.admin.split(RETURNS, 0);
  await using producer = await openProducer(client, signal, { topic: RETURNS, name: 'service-desk' });
  const orders = Array.from({ length: 12 }, (_, index) => `order-${1003 + index * 11}`);
  await producer.sendAll(orders.map((order) => ({ key: order, value: JSON.stringify({ order, reason: 'damaged' }) })));
}

/** Creates the shop's topics, gives them a history, and returns what keeps them alive. */
export async function openShop(
  client: PulsarClient,
  onProgress: (text: string) => void,
  opening: AbortSignal,
): Promise<Activity[]> {
  onProgress(`Creating the topics of ${NAMESPACE}`);
  await createTopics(client);
  const [writeEvent] = await Promise.all([openWriter(client, opening), strandRestocking(client, opening)]);
  const { admin } = client;
  // The broker numbers segments in the order in which it creates them.
  const history: [what: string, change: () => Promise<unknown>][] = [
    ['splitting segment 0', () => admin.split(ORDERS, 0)],
    ['splitting segment 1', () => admin.split(ORDERS, 1)],
    ['merging segments 3 and 4', () => Promise.all([admin.merge(ORDERS, 3, 4), admin.split(STOCK, 0)])],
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
      // A topic that the user has deleted must not stop the others.
      await Promise.allSettled([writeEvent(), sleep(TRICKLE_INTERVAL_MS, undefined, { signal })]);
    }
  };
  return [
    trickle,
    billing(client),
    fulfilment(client),
    reshaping(client),
    slowSettlement(client, REFUNDS, 'refund'),
    slowSettlement(client, INVOICES, 'invoice'),
  ];
}
