import type { MessageRow } from '../../../shared/model/message.ts';

/** Stands for messages that a tail passed over. It is a page by itself, whose cuts enclose them. */
export interface ListGap {
  skipped: number;
}
export type ListEntry = MessageRow | ListGap;
