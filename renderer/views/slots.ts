import { createContext, use } from 'react';
import type { ComponentType } from 'react';
import type { InputOf } from '../../shared/contract/api.ts';
import type { ConnectionSummary } from '../../shared/model/connection.ts';
import type { MessageProps, PartProps } from './props.ts';

/** A search, as the source of a replay. */
export type Searched = Extract<InputOf<'letters.open'>['from'], { search: unknown }>['search'];

/** What one feature offers inside another, or inside a shared view. `app/slots.ts` fills these in. */
export interface Slots {
  /** The buttons under a selected segment or partition. */
  partActions: ComponentType<PartProps>[];
  /** The buttons under a selected message. */
  messageActions: ComponentType<MessageProps>[];
  SearchReplayDialog: ComponentType<{ connection: string; search: Searched }>;
  editConnection: (connection: ConnectionSummary) => void;
}

export const SlotsContext = createContext<Slots | null>(null);

export function useSlots(): Slots {
  const slots = use(SlotsContext);
  if (!slots) throw new Error('useSlots was called outside the app');
  return slots;
}
