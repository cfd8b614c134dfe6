import { sleep } from '../async/flow.ts';
import { Log } from '../log/log.ts';
import type { PulsarClient } from '../pulsar-client/index.ts';
import type { Activity } from './activity.ts';
import { ORDERS } from './shop-topics.ts';

const log = new Log('sandbox');

/** Slower than orders arrive. */
const BILLING_MS_PER_ORDER = 140;
/** Beyond this it hurries, so that it is always behind but never hopelessly. */
const BILLING_MAX_LAG_MS = 10 * 60_000;

interface OrderEvent {
  status: string;
  amount: number;
  customer: { id: string; city: string };
  items: { sku: string; quantity: number }[];
}

const onError = log.drop('A consumer of the sample shop met an error');

export function billing(client: PulsarClient): Activity {
  return async (signal) => {
    const options = { topic: ORDERS, subscription: 'billing', name: 'billing-1', prefetch: 50, onError };
    await using consumer = await client.createStreamConsumer(options);
    for await (const message of consumer.messages({ signal })) {
      if (Date.now() - Number(message.publishTime) < BILLING_MAX_LAG_MS) await sleep(BILLING_MS_PER_ORDER, signal);
      consumer.acknowledgeCumulative(message);
    }
  };
}

/** Why fulfilment gives an order up at once, if it does. It throws for one that it keeps failing on. */
function rejectionOf({ status, amount, customer, items }: OrderEvent): string | undefined {
  const scarce = items.find(({ sku, quantity }) => sku === 'ESP-900' && quantity === 3);
  if (status === 'packed' && scarce) return `Out of stock: ${scarce.sku} has ${Math.round(amount) % 3} left, 3 wanted`;
  if (status === 'paid' && amount > 2600) return `Fraud check failed for customer ${customer.id}: ${amount} EUR`;
  if (status === 'shipped' && customer.city === 'Kraków' && items.length === 3)
    throw new Error('The carrier is silent');
  return undefined;
}

/** Some of its dead letters name a reason. The others ran out of redeliveries, and like Java's name none. */
export function fulfilment(client: PulsarClient): Activity {
  return async (signal) => {
    await using consumer = await client.createQueueConsumer({
      topic: ORDERS,
      subscription: 'fulfilment',
      name: 'fulfilment-1',
      negativeAckBackoff: { initialMs: 200, maxMs: 1000 },
      deadLetter: { maxRedeliveries: 2 },
      onError,
    });
    for await (const message of consumer.messages({ signal })) {
      try {
        const reason = rejectionOf(JSON.parse(String(message.value)) as OrderEvent);
        if (reason === undefined) consumer.acknowledge(message);
        else await consumer.deadLetter(message, { reason });
      } catch {
        // The shop fails on some orders on purpose, so that there are dead letters to look at.
        consumer.negativeAcknowledge(message);
      }
    }
  };
}
