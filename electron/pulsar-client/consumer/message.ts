import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { DataKey } from '../encryption/ciphers.ts';
import type { MessageId } from '../message-id.ts';
import type { EntryItem, EntryMetadata } from '../wire/entry.ts';

export interface Message<T = Buffer> {
  readonly id: MessageId;
  readonly topic: string;
  /** Decoded on first use. Throws `error` if there is one. */
  readonly value: T | null;
  /** Why the value cannot be had: it does not fit the schema, or its entry is damaged or cannot be decrypted. */
  readonly error: WeirError | undefined;
  /** The value's bytes, or those of an entry that could not be opened. */
  readonly data: Buffer | null;
  /** The length of `data`. */
  readonly size: number;
  /** For a binary key, its base64. */
  readonly key: string | undefined;
  readonly binaryKey: Buffer | undefined;
  readonly orderingKey: Buffer | undefined;
  /** Of a repeated name, the last. */
  readonly properties: Readonly<Record<string, string>>;
  readonly publishTime: Date;
  readonly eventTime: Date | undefined;
  readonly producerName: string;
  /** A bigint only where a number would not be exact. */
  readonly sequenceId: number | bigint;
  readonly redeliveryCount: number;
  readonly replicatedFrom: string | undefined;
}

/** What the messages of one entry share. */
export interface Envelope<T> {
  topic: string;
  metadata: Pick<EntryMetadata, 'publishTime' | 'producerName' | 'replicatedFrom'>;
  redeliveryCount: number;
  decode: (bytes: Buffer) => T;
  /** Set when the entry could not be opened, and so stands as one message. */
  damage: WeirError | undefined;
  /** What it was decrypted with. */
  dataKey?: DataKey | undefined;
}

/** Converts each field when it is asked for, since most readers look at few. */
export class ReceivedMessage<T> implements Message<T> {
  readonly id: MessageId;
  readonly item: EntryItem;
  readonly #envelope: Envelope<T>;
  #value: T | null | undefined;
  #error: WeirError | undefined;

  constructor(id: MessageId, item: EntryItem, envelope: Envelope<T>) {
    this.id = id;
    this.item = item;
    this.#envelope = envelope;
    this.#error = envelope.damage;
  }

  get topic(): string {
    return this.#envelope.topic;
  }

  get value(): T | null {
    const { error } = this;
    if (error) throw error;
    return this.#value as T | null;
  }

  get error(): WeirError | undefined {
    if (this.#error || this.#value !== undefined) return this.#error;
    try {
      this.#value = this.item.value && this.#envelope.decode(this.item.value);
    } catch (cause) {
      const text = `The message ${this.id.toString()} of ${this.topic} cannot be decoded: ${messageOf(cause)}`;
      this.#error = new WeirError('CORRUPT_DATA', text, { hint: 'Its bytes are in `data`.', cause });
    }
    return this.#error;
  }

  get damage(): WeirError | undefined {
    return this.#envelope.damage;
  }

  /** Static, so that printing or copying a message never shows the key. */
  static dataKeyOf(message: ReceivedMessage<unknown>): DataKey | undefined {
    return message.#envelope.dataKey;
  }

  get data(): Buffer | null {
    return this.item.value;
  }

  get size(): number {
    return this.item.value?.length ?? 0;
  }

  get key(): string | undefined {
    return this.item.key?.toString(this.item.keyIsBinary ? 'base64' : 'utf8');
  }

  get binaryKey(): Buffer | undefined {
    return this.item.keyIsBinary ? this.item.key! : undefined;
  }

  get orderingKey(): Buffer | undefined {
    return this.item.orderingKey;
  }

  get properties(): Record<string, string> {
    return Object.fromEntries(this.item.properties.map(({ key, value }) => [key.toString(), value.toString()]));
  }

  get publishTime(): Date {
    return new Date(this.#envelope.metadata.publishTime);
  }

  get eventTime(): Date | undefined {
    return this.item.eventTime ? new Date(Number(this.item.eventTime)) : undefined;
  }

  get producerName(): string {
    return this.#envelope.metadata.producerName;
  }

  get sequenceId(): number | bigint {
    return this.item.sequenceId;
  }

  get redeliveryCount(): number {
    return this.#envelope.redeliveryCount;
  }

  get replicatedFrom(): string | undefined {
    return this.#envelope.metadata.replicatedFrom;
  }
}
