import type { Message } from '../../../shared/model/message.ts';
import type { Column } from '../../ui/data-grid.tsx';

/** Where a broker ranks a key's messages, these two decide which is the head. Elsewhere there are none. */
export function rankColumns(messages: Message[]): Column<Message>[] {
  if (messages.every(({ rank }) => rank === undefined)) return [];
  const digits = messages.reduce((most, { rank = '' }) => Math.max(most, rank.length), 4);
  return [
    { title: 'Schema', width: '56px', className: 'figure end', cell: ({ schemaVersion }) => schemaVersion },
    { title: 'Rank', width: `${digits * 8 + 8}px`, className: 'figure end', cell: ({ rank }) => rank ?? 'none' },
  ];
}
