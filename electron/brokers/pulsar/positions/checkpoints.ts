import { WeirError } from '../../../../shared/model/errors.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { Checkpoint } from '../../../pulsar-client/consumer/checkpoint.ts';
import { MessageId } from '../../../pulsar-client/message-id.ts';
import type { MessagePosition } from '../../../pulsar-client/position.ts';
import type { Checkpoints } from '../../positions.ts';
import { nextEntry, toOffset, toPoint } from '../offsets.ts';

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    // The failure is the answer: the input is not of this form.
    return undefined;
  }
}

function namesMessage({ ledger, entry }: MessagePosition): boolean {
  return ledger >= 0 && entry >= 0;
}

function cutAfter(position: MessagePosition): Offset {
  const { batchIndex, batchSize = Infinity } = position;
  const endsEntry = batchIndex === undefined || batchIndex + 1 >= batchSize;
  return endsEntry ? toOffset(nextEntry(position)) : toOffset(position, batchIndex + 1);
}

export const pulsarCheckpoints: Checkpoints = {
  unit: 'entries',

  parse(bytes) {
    const checkpoint = attempt(() => Checkpoint.fromBytes(bytes));
    if (checkpoint) {
      const named = [...checkpoint.positions].filter(([, position]) => namesMessage(position));
      const byPart = (offsetOf: (position: MessagePosition) => Offset): Record<string, Offset> =>
        Object.fromEntries(named.map(([segment, position]) => [String(segment), offsetOf(position)]));
      return {
        kind: 'Checkpoint',
        last: byPart((position) => toOffset(position, position.batchIndex)),
        cuts: checkpoint === Checkpoint.latest ? 'latest' : byPart(cutAfter),
      };
    }
    const id = attempt(() => MessageId.fromBytes(bytes));
    if (id && namesMessage(id)) {
      return {
        kind: 'MessageId',
        message: { part: String(id.segment), offset: toOffset(id, id.batchIndex), cut: cutAfter(id) },
      };
    }
    throw new WeirError('INVALID_INPUT', 'These bytes are neither a Checkpoint nor the MessageId of a message.', {
      hint: 'Paste what toByteArray() gives, as hex or base64.',
    });
  },

  format(last) {
    // Without a batch index, Java's reader would be given the whole of a batch again.
    const positions = Object.entries(last).map(([part, offset]): [number, MessagePosition] => {
      const { ledger, entry, index } = toPoint(offset);
      return [Number(part), { ledger, entry, batchIndex: index }];
    });
    return (positions.length === 0 ? Checkpoint.earliest : new Checkpoint(new Map(positions))).toBytes();
  },
};
