import type { RawRecord } from './block.ts';
import type { WritePermit } from './write-permit.ts';

export interface Exchanged {
  headers: RawRecord['headers'];
  value: Buffer;
}

export interface Question extends Exchanged {
  subject: string;
}

/** Asking a service, which may do anything in return. So a request is a write. */
export interface RequestReply {
  /**
   * Checks it and sends nothing. Throws INVALID_INPUT. `commandsServer` means that the broker itself would obey it,
   * as it would a request to delete a topic.
   */
  prepare(question: Question, signal: AbortSignal): Promise<{ warnings: string[]; commandsServer: boolean }>;
  /** Gives the first reply. Throws NO_RESPONDERS when nothing listens, and TIMEOUT when something does and is silent. */
  send(question: Question, timeoutMs: number, signal: AbortSignal, permit: WritePermit): Promise<Exchanged>;
}
