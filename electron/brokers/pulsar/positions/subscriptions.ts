import type { Member, Subscription } from '../../../../shared/model/consumers.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { reported, valueOf } from '../../../../shared/model/figure.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import type { ClientStats } from '../../../pulsar-client/core/admin-types.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { toPoint } from '../offsets.ts';
import { unlessMissing } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { countFrom } from '../physical-topic.ts';

export const PARTS_AT_ONCE = 8;

export interface ConsumerStats extends ClientStats {
  unackedMessages?: number;
  segmentIds?: number[];
}

/** Only consumers that acknowledge one message at a time have them counted; for the rest the broker says zero. */
export function countsUnacknowledged(type: string | null): boolean {
  return type === 'QUEUE' || type === 'Shared' || type === 'Key_Shared';
}

export function toMember(consumer: ConsumerStats, parts: string[], type: string | null): Member {
  return {
    name: consumer.consumerName ?? '',
    address: consumer.address?.replace(/^[^/]*\//, '') ?? null,
    client: consumer.clientVersion ?? null,
    parts,
    unacknowledged: countsUnacknowledged(type) ? valueOf(reported(consumer.unackedMessages)) : null,
  };
}

export function noSuchSubscription(topic: string, name: string): WeirError {
  return new WeirError('NOT_FOUND', `${topic} has no subscription named "${name}".`);
}

/** Reads `ledger:entry`, as the admin API writes positions. */
export function parseEntry(text: string): EntryPosition {
  const [ledger = -1, entry = -1] = text.split(':').map(Number);
  return { ledger, entry };
}

/** Counted by the broker, as a subscription's own backlog is, so markers and held entries are included. */
export function entriesFrom({ topic }: PulsarLog, cut: Offset, signal: AbortSignal): Promise<number> {
  return unlessMissing(countFrom(topic, toPoint(cut), signal), 0);
}

export function disconnects({ members }: Subscription): string[] {
  return members.length === 0
    ? []
    : ['Its consumers are disconnected, and go on from the new position when they return.'];
}
