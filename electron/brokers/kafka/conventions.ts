// How each writer of dead letters records where one failed, and why.

import { headerText } from '../dead-letters.ts';
import type { Convention, LetterFacts, Origin, QueueName } from '../dead-letters.ts';

type KafkaLetter = Parameters<Convention['read']>[0];

function wholeNumber(text: string | null): string | null {
  return text !== null && /^\d{1,19}$/.test(text) ? String(BigInt(text)) : null;
}

function count(text: string | null): number | null {
  return wholeNumber(text) === null ? null : Number(text);
}

function textOrigin(letter: KafkaLetter, prefix: string): Origin | null {
  const topic = headerText(letter, `${prefix}topic`);
  const part = wholeNumber(headerText(letter, `${prefix}partition`));
  return topic ? { topic, part, offset: part && wholeNumber(headerText(letter, `${prefix}offset`)) } : null;
}

function joined(separator: string, ...parts: (string | null)[]): string | null {
  return parts.filter(Boolean).join(separator) || null;
}

function named(topic: string, role: QueueName['role'], pattern: RegExp): QueueName | undefined {
  const source = pattern.exec(topic)?.[1];
  return source ? { role, sources: [source] } : undefined;
}

/** A writer whose headers are text, and all begin alike. */
function prefixed(
  name: string,
  prefix: string,
  facts: (field: (name: string) => string | null, letter: KafkaLetter) => Partial<LetterFacts>,
): Convention {
  const owns = (header: string): boolean => header.startsWith(prefix);
  return {
    name,
    owns,
    read(letter) {
      if (!letter.headers.some(([header]) => owns(header))) return undefined;
      const common = {
        body: 'copy',
        origin: textOrigin(letter, prefix),
        consumer: null,
        reason: null,
        attempts: null,
      } as const;
      return { ...common, ...facts((field) => headerText(letter, prefix + field), letter) };
    },
  };
}

const shareGroups: Convention = {
  // Even a letter with the record's key and value lacks its headers, so only the original is the whole message.
  ...prefixed('Kafka share group', '__dlq.errors.', (field) => ({
    body: 'pointer',
    consumer: field('group'),
    reason: field('message'),
    attempts: count(field('delivery.count')),
  })),
  recognise: (topic) => named(topic, 'dead', /^dlq[._-](.+)$/i),
};

const connect: Convention = {
  ...prefixed('Kafka Connect', '__connect.errors.', (field) => ({
    consumer: field('connector.name'),
    reason: joined(': ', field('exception.class.name'), field('exception.message')) ?? field('stage'),
  })),
  // Connect and Streams leave the name to the operator. These are the usual choices.
  recognise: (topic) => named(topic, 'dead', /^(.+)[._-](?:dlq|dead-?letters?)$/i),
};

const streams = prefixed('Kafka Streams', '__streams.errors.', (field) => ({
  reason: joined(': ', field('exception'), field('message')),
}));

const SPRING_HEADER = /^(kafka_(dlt-|original-|(key-)?exception-)|retry_topic-)/;

/** Spring adds its origin headers again on each failure, so the first is where the message began. */
function firstBytes({ headers }: KafkaLetter, name: string): Buffer | null {
  return headers.find(([own]) => own === name)?.[1] ?? null;
}

function binaryNumber(bytes: Buffer | null | undefined): string | null {
  if (!bytes?.length || bytes.length > 8 || bytes[0]! > 0x7f) return null;
  return String(BigInt(`0x${bytes.toString('hex')}`));
}

function binaryOrigin(letter: KafkaLetter, prefix: string): Origin | null {
  const topic = firstBytes(letter, `${prefix}topic`)?.toString();
  const part = binaryNumber(firstBytes(letter, `${prefix}partition`));
  return topic ? { topic, part, offset: part && binaryNumber(firstBytes(letter, `${prefix}offset`)) } : null;
}

/** The header numbers the attempt that comes next, even in a letter that will have none. */
function springAttempts({ headers }: KafkaLetter): number | null {
  const next = count(binaryNumber(headers.findLast(([header]) => header === 'retry_topic-attempts')?.[1]));
  return next === null || next < 2 ? null : next - 1;
}

const spring: Convention = {
  name: 'Spring Kafka',
  recognise: (topic) => named(topic, 'dead', /^(.+)[.-]dlt$/i) ?? named(topic, 'retry', /^(.+)-retry(?:-\d+)?$/),
  owns: (header) => SPRING_HEADER.test(header),
  read(letter) {
    if (!letter.headers.some(([header]) => SPRING_HEADER.test(header))) return undefined;
    // With retry topics, the names lose their `dlt-`.
    const prefix = firstBytes(letter, 'kafka_original-topic') ? 'kafka_' : 'kafka_dlt-';
    const failure = (side: string): string | null => {
      const field = (name: string): string | null => headerText(letter, `${prefix}${side}exception-${name}`);
      return joined(': ', field('cause-fqcn') ?? field('fqcn'), field('message'));
    };
    return {
      body: 'copy',
      origin: binaryOrigin(letter, `${prefix}original-`),
      consumer: firstBytes(letter, 'kafka_dlt-original-consumer-group')?.toString() ?? null,
      reason: failure('') ?? failure('key-'),
      attempts: springAttempts(letter),
    };
  },
};

const CLOUD_STREAM_HEADER =
  /^x-(original-(topic|partition|offset|timestamp(-type)?)|exception-(fqcn|message|stacktrace))$/;

const cloudStream: Convention = {
  name: 'Spring Cloud Stream',
  recognise(topic) {
    // It is `error.TOPIC.GROUP`, and both names may have dots.
    const words = /^error\.(.+)\.[^.]+$/.exec(topic)?.[1]?.split('.');
    return words && { role: 'dead', sources: words.map((_, cut) => words.slice(0, words.length - cut).join('.')) };
  },
  hasCommonNames: true,
  owns: (header) => CLOUD_STREAM_HEADER.test(header),
  read(letter) {
    // Home-made letters use some of these names too, mostly with their numbers as text.
    const isOwn =
      firstBytes(letter, 'x-original-timestamp-type') && firstBytes(letter, 'x-original-partition')?.[0] === 0;
    if (!isOwn) return undefined;
    const field = (name: string): string | null => headerText(letter, `x-exception-${name}`);
    // The exception itself is Spring's wrapper, whose message has the address of an object.
    const rootCause = [...(field('stacktrace') ?? '').matchAll(/^Caused by: (.+)/gm)].at(-1)?.[1];
    return {
      body: 'copy',
      origin: binaryOrigin(letter, 'x-original-'),
      consumer: null,
      reason: rootCause ?? joined(': ', field('fqcn'), field('message')),
      attempts: null,
    };
  },
};

/** It records neither origin nor error. */
const ruststream = prefixed('ruststream', 'x-ruststream-retry-count', (field) => ({
  origin: null,
  attempts: count(field('')),
}));

export const CONVENTIONS: readonly Convention[] = [shareGroups, connect, streams, spring, cloudStream, ruststream];
