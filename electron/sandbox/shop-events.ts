import { stringify } from 'lossless-json';
import type { OutgoingMessage } from '../pulsar-client/index.ts';

export interface Payment {
  orderId: bigint;
  method: string;
  amountCents: number;
  declineReason: string | null;
}

export const PAYMENT_SCHEMA = {
  type: 'record',
  name: 'Payment',
  namespace: 'shop',
  fields: [
    { name: 'orderId', type: 'long' },
    { name: 'method', type: { type: 'enum', name: 'Method', symbols: ['CARD', 'TRANSFER', 'WALLET'] } },
    { name: 'amountCents', type: 'int' },
    { name: 'declineReason', type: ['null', 'string'], default: null },
  ],
};

/** What one step of one order writes to each topic. */
export interface ShopEvent {
  order: OutgoingMessage<string>;
  payment?: OutgoingMessage<Payment>;
  shipment?: OutgoingMessage<string>;
  audit?: OutgoingMessage<string>;
  stock?: OutgoingMessage<string>;
}

type OrderStatus = 'amended' | 'created' | 'paid' | 'packed' | 'shipped' | 'delivered' | 'payment_failed' | 'cancelled';

interface Order {
  number: number;
  customer: { id: string; name: string; city: string; country: string };
  items: { sku: string; name: string; quantity: number; priceCents: number }[];
  stepsLeft: OrderStatus[];
}

/** Above 2^53, where a tool that reads JSON numbers as doubles shows another id. */
const FIRST_ORDER_ID = 9_007_199_254_740_993n;
const FIRST_ORDER_NUMBER = 1001;
const OPEN_ORDERS = 40;
/** One event in this many amends a wholesaler's standing order, which makes its key hot. */
const AMENDMENT_EVERY = 5;
/** One change of stock in this many deletes the key, as a shelf is cleared. */
const CLEARANCE_EVERY = 11;
const SHELVES = 8;

const NAMES = [
  'Amara Okafor',
  'Jonas Lindqvist',
  'Mei Tanaka',
  'Inês Carvalho',
  'Ravi Menon',
  'Zoë Dubois',
  'Omar Haddad',
];
const PLACES = [
  { city: 'Lisbon', country: 'PT' },
  { city: 'Malmö', country: 'SE' },
  { city: 'Lyon', country: 'FR' },
  { city: 'Kraków', country: 'PL' },
  { city: 'Utrecht', country: 'NL' },
];
const PRODUCTS = [
  { sku: 'KET-204', name: 'Gooseneck kettle', priceCents: 6490 },
  { sku: 'GRD-117', name: 'Burr grinder', priceCents: 18900 },
  { sku: 'MUG-031', name: 'Stoneware mug', priceCents: 1450 },
  { sku: 'FLT-002', name: 'Paper filters', priceCents: 590 },
  { sku: 'BEA-550', name: 'Ethiopian beans, 1 kg', priceCents: 2875 },
  { sku: 'ESP-900', name: 'Espresso machine', priceCents: 74900 },
];
const HAPPY_PATH: OrderStatus[] = ['created', 'paid', 'packed', 'shipped', 'delivered'];
const DECLINED_PATH: OrderStatus[] = ['created', 'payment_failed', 'cancelled'];

/** Gives whole numbers below a bound, the same ones in every run, so that examples can name a key. */
function seededRandom(): (bound: number) => number {
  let state = 1;
  return (bound) => (state = (state * 48_271) % 2_147_483_647) % bound;
}

function stockChange({ items, customer, number }: Order): OutgoingMessage<string> {
  const { sku, name } = items[0]!;
  const shelf = `${customer.country}-${1 + (number % SHELVES)}`;
  const level = JSON.stringify({ sku, name, shelf, onHand: (number * 31) % 90, lastOrder: `order-${number}` });
  return { key: `${sku}@${shelf}`, value: number % CLEARANCE_EVERY === 0 ? null : level };
}

function describe(order: Order, status: OrderStatus, random: (bound: number) => number): ShopEvent {
  const { customer, items, number } = order;
  const key = `order-${number}`;
  const orderId = FIRST_ORDER_ID + BigInt(number - FIRST_ORDER_NUMBER);
  const amountCents = items.reduce((sum, item) => sum + item.quantity * item.priceCents, 0);
  const properties = {
    'content-type': 'application/json',
    'event-type': `order.${status}`,
    'trace-id': [0, 1]
      .map(() =>
        random(2 ** 31)
          .toString(16)
          .padStart(8, '0'),
      )
      .join(''),
  };
  const lines = items.map(({ priceCents, ...item }) => ({ ...item, price: priceCents / 100 }));
  const value = stringify({ id: orderId, status, amount: amountCents / 100, currency: 'EUR', customer, items: lines });
  const event: ShopEvent = { order: { key, value: value ?? '', properties, eventTime: Date.now() - random(2000) } };
  if (status === 'paid' || status === 'payment_failed') {
    const method = ['CARD', 'TRANSFER', 'WALLET'][number % 3] as string;
    const declineReason = status === 'paid' ? null : 'insufficient funds';
    event.payment = { key, value: { orderId, method, amountCents, declineReason } };
  }
  if (status === 'packed') event.stock = stockChange(order);
  if (status === 'shipped' || status === 'delivered') {
    event.shipment = {
      key,
      value: JSON.stringify({ order: key, status, to: customer.city, pendingSends: items.length }),
    };
  }
  if (status === 'created' || status === 'cancelled') {
    event.audit = { value: `${key} ${status} for ${customer.name} (${customer.id})` };
  }
  return event;
}

/** Orders without end, each moving through its statuses among the others. */
export function* shopEvents(): Generator<ShopEvent, never> {
  const random = seededRandom();
  const pick = <T>(options: T[]): T => options[random(options.length)] as T;
  let nextNumber = FIRST_ORDER_NUMBER;
  const newOrder = (): Order => ({
    number: nextNumber++,
    customer: { id: `c-${1000 + random(9000)}`, name: pick(NAMES), ...pick(PLACES) },
    items: Array.from({ length: 1 + random(3) }, () => ({ ...pick(PRODUCTS), quantity: 1 + random(3) })),
    stepsLeft: [...(random(12) === 0 ? DECLINED_PATH : HAPPY_PATH)],
  });
  const open = Array.from({ length: OPEN_ORDERS }, newOrder);
  const amendmentRandom = seededRandom();
  const standingOrder = (): Order => ({
    number: FIRST_ORDER_NUMBER - 1,
    customer: { id: 'c-0007', name: 'Café Central', city: 'Vienna', country: 'AT' },
    items: [{ ...PRODUCTS[4]!, quantity: 10 + amendmentRandom(40) }],
    stepsLeft: [],
  });
  for (let count = 1; ;) {
    const order = pick(open);
    const status = order.stepsLeft.shift();
    if (!status) {
      open[open.indexOf(order)] = newOrder();
      continue;
    }
    yield describe(order, status, random);
    if (count++ % (AMENDMENT_EVERY - 1) === 0) yield describe(standingOrder(), 'amended', amendmentRandom);
  }
}
