// A block is batches as they were fetched. What only the reader knows of one is written over its leader epoch.

import type { MessageState } from '../../../shared/model/message.ts';
import type { RegistryKind } from './registry/schema-ids.ts';
import { LEADER_EPOCH_AT } from './wire/batch.ts';
import type { BatchHeader } from './wire/batch.ts';

/** Null hides a batch. */
const STATES = [null, 'plain', 'committed', 'aborted', 'open', 'held'] as const;
const REGISTRIES = [undefined, 'confluent', 'apicurio'] as const;

export interface Label {
  state: MessageState | null;
  /** Its records may name schemas in a registry of this kind. */
  framed: RegistryKind | undefined;
}

export function writeLabel({ bytes }: BatchHeader, { state, framed }: Label): void {
  bytes[LEADER_EPOCH_AT] = STATES.indexOf(state);
  bytes[LEADER_EPOCH_AT + 1] = REGISTRIES.indexOf(framed);
}

export function readLabel({ bytes }: BatchHeader): Label {
  return { state: STATES[bytes[LEADER_EPOCH_AT]!] ?? null, framed: REGISTRIES[bytes[LEADER_EPOCH_AT + 1]!] };
}
