import { on } from 'node:events';
import type { Transport } from '@nats-io/transport-node';
import type { GreetedSocket } from './greeting.ts';

export class UnreadableFrameError extends Error {
  constructor() {
    super('the server sent a frame that is not valid NATS');
  }
}

/** Carries the library's connection over a socket from Weir's dialer. The library's own transport cannot use a tunnel. */
export class DialedTransport implements Transport {
  readonly lang = 'node';
  readonly version = '';
  isClosed = false;
  /** Absent after an orderly end, and then the library reports the server's last error. */
  closeError?: Error;
  /** Counts up while the server sends anything at all. */
  chunksRead = 0;
  readonly #greeted: GreetedSocket;
  readonly #closed = Promise.withResolvers<void>();

  constructor(greeted: GreetedSocket) {
    this.#greeted = greeted;
  }

  connect(): Promise<void> {
    return Promise.resolve();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<Uint8Array> {
    const chunks = this.#read();
    return {
      next: () => chunks.next(),
      // The library stops reading only when its parser throws. Once this settled, it would print the error, with
      // the bytes of the messages that follow, on standard output, and leave the connection open.
      return: () => {
        this.#end(new UnreadableFrameError());
        return new Promise(() => undefined);
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  isEncrypted(): boolean {
    return this.#greeted.secure;
  }

  send(frame: Uint8Array): void {
    if (this.#greeted.socket.writable) this.#greeted.socket.write(frame);
  }

  close(): Promise<void> {
    this.#end();
    return this.closed();
  }

  disconnect(): void {
    this.#end();
  }

  discard(): void {
    this.#end();
  }

  closed(): Promise<void> {
    return this.#closed.promise;
  }

  /** The end is reported after the last chunk has been parsed, since that may hold the server's reason. */
  async *#read(): AsyncGenerator<Uint8Array> {
    const { socket, received } = this.#greeted;
    const events = socket.destroyed ? [] : (on(socket, 'data', { close: ['close'] }) as AsyncIterable<[Buffer]>);
    socket.resume();
    try {
      yield received;
      for await (const [chunk] of events) {
        this.chunksRead++;
        yield chunk;
      }
      this.#end(socket.errored ?? undefined);
    } catch (error) {
      this.#end(error as Error);
    }
  }

  #end(error?: Error): void {
    if (this.isClosed) return;
    this.isClosed = true;
    if (error) this.closeError = error;
    this.#greeted.socket.destroy();
    this.#closed.resolve();
  }
}
