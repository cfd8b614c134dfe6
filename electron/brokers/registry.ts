import type { BrokerKind } from '../../shared/model/connection.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { Broker } from './adapter.ts';
import type { Unpacker } from './block.ts';
import { PULSAR_VOCABULARY } from './pulsar/vocabulary.ts';
import { KAFKA_VOCABULARY } from './kafka/vocabulary.ts';
import { NATS_VOCABULARY } from './nats/vocabulary.ts';
import { SQLSTREAMS_VOCABULARY } from './sqlstreams/vocabulary.ts';

interface Registration extends BrokerKind {
  name: string;
  broker(): Promise<{ broker: Broker }>;
  unpacker(): Promise<{ unpack: Unpacker }>;
}

// Loaded on first use, so that no command pays for a broker it does not talk to, and no worker for a client.
const registrations: Registration[] = [
  {
    name: 'pulsar',
    title: 'Pulsar',
    schemes: ['pulsar', 'pulsar+ssl'],
    exampleUrl: 'pulsar://localhost:6650',
    fields: ['adminUrl', 'listenerName', 'namespaces'],
    logins: ['token', 'oauth2'],
    vocabulary: PULSAR_VOCABULARY,
    broker: () => import('./pulsar/adapter.ts'),
    unpacker: () => import('./pulsar/unpack.ts'),
  },
  {
    name: 'kafka',
    title: 'Kafka',
    schemes: ['kafka', 'kafka+ssl'],
    exampleUrl: 'kafka://localhost:9092',
    fields: ['schemaRegistry', 'mechanism', 'saslExtensions'],
    logins: ['password', 'oauth2', 'token', 'aws-iam'],
    vocabulary: KAFKA_VOCABULARY,
    broker: () => import('./kafka/adapter.ts'),
    unpacker: () => import('./kafka/unpack.ts'),
  },
  {
    name: 'nats',
    title: 'NATS',
    schemes: ['nats', 'nats+tls', 'tls'],
    exampleUrl: 'nats://localhost:4222',
    fields: ['jetStream'],
    logins: ['password', 'token', 'nkey', 'creds'],
    vocabulary: NATS_VOCABULARY,
    broker: () => import('./nats/adapter.ts'),
    unpacker: () => import('./nats/unpack.ts'),
  },
  {
    name: 'sqlstreams',
    title: 'sqlstreams',
    schemes: ['postgres', 'postgresql'],
    exampleUrl: 'postgres://user@localhost:5432/database',
    fields: ['allowUnsupportedWrites'],
    logins: ['password'],
    vocabulary: SQLSTREAMS_VOCABULARY,
    broker: () => import('./sqlstreams/adapter.ts'),
    unpacker: () => import('./sqlstreams/unpack.ts'),
  },
];

export function brokerKinds(): BrokerKind[] {
  return registrations.map(({ title, schemes, exampleUrl, fields, logins, vocabulary }) => ({
    title,
    schemes,
    exampleUrl,
    fields,
    logins,
    vocabulary,
  }));
}

export async function brokerFor(url: string): Promise<Broker> {
  const scheme = /^([a-z][a-z\d+.-]*):\/\//i.exec(url)?.[1]?.toLowerCase();
  const registration = registrations.find(({ schemes }) => scheme !== undefined && schemes.includes(scheme));
  if (registration) return (await registration.broker()).broker;
  const known = registrations.flatMap(({ schemes }) => schemes.map((name) => `${name}://`)).join(' or ');
  const cause = scheme === undefined ? 'The URL has no scheme' : `Weir does not speak ${scheme}://`;
  throw new WeirError('INVALID_INPUT', `${cause}.`, { hint: `A broker's URL starts with ${known}.` });
}

export async function unpackerFor(blockFormat: string): Promise<Unpacker> {
  const registration = registrations.find(({ name }) => name === blockFormat);
  if (!registration) throw new WeirError('INTERNAL', `No unpacker is registered for ${blockFormat} blocks.`);
  return (await registration.unpacker()).unpack;
}
