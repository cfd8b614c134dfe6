import type { OnReadOpts, Socket } from 'node:net';
import { Duplex } from 'node:stream';

/** A stream through a tunnel, with as much of a socket as HTTP, TLS and the brokers' clients use. */
class TunnelSocket extends Duplex {
  readonly connecting = false;
  timeout = 0;
  readonly #inner: Duplex;
  #idle: NodeJS.Timeout | undefined;

  constructor(inner: Duplex) {
    super({ allowHalfOpen: false });
    this.#inner = inner;
    // So that an error before the caller has added its own listener cannot end the process.
    this.on('error', () => undefined);
    inner.on('data', (chunk: Buffer) => {
      this.#idle?.refresh();
      if (!this.push(chunk)) inner.pause();
    });
    inner.on('error', (error) => this.destroy(error));
    inner.on('end', () => this.push(null));
    inner.on('close', () => {
      // What has arrived is still to be read, as on a socket.
      if (this.readableLength === 0) this.destroy();
      else this.once('end', () => this.destroy()).push(null);
    });
  }

  override _read(): void {
    this.#inner.resume();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: (error?: Error | null) => void): void {
    this.#idle?.refresh();
    // Done at once where there is room, so that what is written just before `destroy` still leaves.
    if (this.#inner.write(chunk)) done();
    else this.#inner.once('drain', done);
  }

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), 'binary', done);
  }

  override _final(done: () => void): void {
    this.#inner.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#idle);
    // An SSH channel is released only once all that it received has been read.
    this.#inner.removeAllListeners('data').resume().destroy();
    done(error);
  }

  setTimeout(milliseconds: number, onIdle?: () => void): this {
    clearTimeout(this.#idle);
    this.timeout = milliseconds;
    this.#idle = milliseconds > 0 ? setTimeout(() => this.emit('timeout'), milliseconds).unref() : undefined;
    if (!onIdle) return this;
    // This is how Node's HTTP client takes a finished request's listener off a socket that is kept alive.
    return milliseconds > 0 ? this.once('timeout', onIdle) : this.off('timeout', onIdle);
  }

  // These belong to the tunnel's own socket.
  readonly setNoDelay = (): this => this;
  readonly setKeepAlive = (): this => this;
  readonly ref = (): this => this;
  readonly unref = (): this => this;
}

export function asSocket(stream: Duplex): Socket {
  return new TunnelSocket(stream) as Duplex as Socket;
}

/** Does what `onread` does on a socket of Node's own, which offers it to no other stream. */
export function readInto(socket: Socket, onread: OnReadOpts): void {
  const { buffer } = onread;
  socket.on('data', (chunk: Buffer) => {
    for (let at = 0; at < chunk.length && !socket.destroyed;) {
      const target = typeof buffer === 'function' ? buffer() : buffer;
      const size = chunk.copy(target, 0, at);
      at += size;
      if ((onread.callback(size, target) as boolean | undefined) ?? true) continue;
      socket.pause();
      if (at < chunk.length) socket.unshift(chunk.subarray(at));
      return;
    }
  });
}
