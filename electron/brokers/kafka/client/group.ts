import type { WeirError } from '../../../../shared/model/errors.ts';

export interface GroupListing {
  name: string;
  /** `classic`, `consumer` (KIP-848), `share`, `streams`, or whatever a later broker adds. */
  type: string;
  /** Empty where the broker does not tell. */
  state: string;
}

export interface KafkaMember {
  id: string;
  instance: string | null;
  client: string;
  host: string;
  subscribed: string[];
  /** Partitions by topic. */
  assigned: Map<string, number[]>;
}

export interface GroupOffset {
  /** The next offset to read. A share group has read everything before it, and perhaps some after. */
  offset: number;
  /** Told only for a share group. */
  lag: number | null;
}

/** By topic and partition. An error tells why the position in that partition could not be read. */
export type GroupOffsets = Map<string, Map<number, GroupOffset | WeirError>>;

/** Either half can be refused alone, and is then the error that says why. */
export interface KafkaGroup extends GroupListing {
  /** Of every topic. */
  members: KafkaMember[] | WeirError;
  positions: GroupOffsets | WeirError;
}
