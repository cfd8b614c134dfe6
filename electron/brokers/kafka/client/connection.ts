import type { Socket } from 'node:net';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address, Dialer } from '../../../net/dialer.ts';
import { BLOCK_BYTES, takeBlockBuffer } from '../../block.ts';
import { Input, Output } from '../wire/bytes.ts';
import { check } from '../wire/errors.ts';
import { ApiVersions } from '../wire/log-apis.ts';
import { skipTaggedFields, string } from '../wire/types.ts';
import type { Api, Draft } from '../wire/types.ts';

const CLIENT_ID = 'weir';
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
/** A broker that owes an answer and sends nothing for this long is given up. */
const SILENCE_MS = 8000;
/** Every socket reads into this, and each read is copied out before the next. */
const READ_BUFFER = Buffer.allocUnsafeSlow(512 * 1024);

interface Pending {
  id: number;
  resolve(frame: Buffer): void;
  reject(error: WeirError): void;
}

/** One socket to one broker. Requests may overlap, but the broker answers them one at a time, in order. */
export class Connection {
  readonly name: string;
  readonly #closing = Promise.withResolvers<WeirError>();
  readonly closed = this.#closing.promise;
  readonly #offered = new Map<number, { oldest: number; newest: number }>();
  readonly #pending: Pending[] = [];
  readonly #sizeBytes = Buffer.alloc(4);
  /** What is being filled: a response, or the size of the next. */
  #filling: Buffer = this.#sizeBytes;
  #filled = 0;
  #nextId = 1;
  #socket: Socket | undefined;
  #silence: NodeJS.Timeout | undefined;
  #failure: WeirError | undefined;

  private constructor(address: Address) {
    this.name = formatAddress(address);
  }

  static async open(dialer: Dialer, address: Address, signal: AbortSignal): Promise<Connection> {
    const connection = new Connection(address);
    const callback = (size: number): boolean => connection.#receive(READ_BUFFER.subarray(0, size));
    const socket = await dialer.dial(address, signal, { buffer: READ_BUFFER, callback });
    connection.#socket = socket;
    socket.on('error', (error) => connection.#lose(error.message)).on('close', () => connection.#lose('it was closed'));
    const giveUp = (): void => connection.close();
    signal.addEventListener('abort', giveUp);
    try {
      const answer = await connection.#exchange(ApiVersions, 0, {});
      check(answer, `agree on versions with ${connection.name}`);
      for (const offer of answer.apis) connection.#offered.set(offer.key, offer);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  get isOpen(): boolean {
    return !this.#failure;
  }

  get load(): number {
    return this.#pending.length;
  }

  /** The newest version that both sides speak. */
  versionOf({ key, versions: [oldest, newest] }: Pick<Api, 'key' | 'versions'>): number | undefined {
    const offer = this.#offered.get(key);
    return offer && offer.oldest <= newest && offer.newest >= oldest ? Math.min(offer.newest, newest) : undefined;
  }

  /** Bytes in the response are views of a buffer that nothing else uses. */
  async request<Request, Response>(api: Api<Request, Response>, request: Draft<Request>): Promise<Response> {
    const version = this.versionOf(api);
    if (version !== undefined) return this.#exchange(api, version, request);
    throw new WeirError('UNSUPPORTED', `${this.name} offers no version of ${api.name} that Weir speaks.`);
  }

  close(reason = new WeirError('CLOSED', 'The connection was closed')): void {
    if (this.#failure) return;
    this.#failure = reason;
    clearTimeout(this.#silence);
    this.#socket?.destroy();
    for (const pending of this.#pending.splice(0)) pending.reject(reason);
    this.#closing.resolve(reason);
  }

  async #exchange<Request, Response>(
    api: Api<Request, Response>,
    version: number,
    request: Draft<Request>,
  ): Promise<Response> {
    if (this.#failure) throw this.#failure;
    const dialect = { version, flexible: version >= api.flexibleFrom };
    const id = this.#nextId++;
    const output = new Output().int(0, 4).int(api.key, 2).int(version, 2).int(id, 4);
    string.write(output, CLIENT_ID, { version, flexible: false });
    if (dialect.flexible) output.unsigned(0);
    api.request.write(output, request as Request, dialect);
    const bytes = output.finish();
    bytes.writeInt32BE(bytes.length - 4);
    const frame = await new Promise<Buffer>((resolve, reject) => {
      if (this.#pending.push({ id, resolve, reject }) === 1) this.#awaitAnswer();
      this.#socket?.write(bytes);
    });
    try {
      const input = new Input(frame, 4);
      if (dialect.flexible) skipTaggedFields(input);
      return api.response.read(input, dialect);
    } catch (error) {
      throw new WeirError('CORRUPT_DATA', `${this.name} sent a damaged answer to ${api.name}. ${messageOf(error)}.`);
    }
  }

  #awaitAnswer(): void {
    const expire = (): void =>
      this.close(new WeirError('TIMEOUT', `${this.name} did not answer within ${SILENCE_MS} ms`));
    this.#silence = setTimeout(expire, SILENCE_MS);
  }

  #receive(chunk: Buffer): boolean {
    this.#silence?.refresh();
    for (let at = 0; at < chunk.length && this.isOpen;) {
      const copied = chunk.copy(this.#filling, this.#filled, at);
      at += copied;
      this.#filled += copied;
      if (this.#filled < this.#filling.length) break;
      this.#filled = 0;
      if (this.#filling === this.#sizeBytes) this.#beginFrame(this.#sizeBytes.readInt32BE());
      else this.#endFrame(this.#filling);
    }
    return true;
  }

  #beginFrame(size: number): void {
    const limit = this.#offered.size > 0 ? MAX_RESPONSE_BYTES : BLOCK_BYTES;
    if (size < 4 || size > limit) return this.#distrust(`a frame of ${size} bytes, where the limit is ${limit}`);
    const fillsBlock = size > BLOCK_BYTES / 4 && size < BLOCK_BYTES;
    this.#filling = takeBlockBuffer(fillsBlock ? BLOCK_BYTES : size).subarray(0, size);
  }

  #endFrame(frame: Buffer): void {
    this.#filling = this.#sizeBytes;
    if (this.#pending[0]?.id !== frame.readInt32BE()) return this.#distrust('an answer that was not asked for');
    this.#pending.shift()?.resolve(frame);
    if (this.#pending.length > 0) return;
    clearTimeout(this.#silence);
    this.#silence = undefined;
  }

  #distrust(what: string): void {
    if (this.#offered.size > 0) return this.close(new WeirError('CORRUPT_DATA', `${this.name} sent ${what}.`));
    const hint = "Check that this is the broker's client port. If it uses TLS, write kafka+ssl://.";
    this.close(new WeirError('WRONG_PROTOCOL', `${this.name} does not speak the Kafka protocol`, { hint }));
  }

  #lose(cause: string): void {
    if (this.#offered.size > 0) {
      return this.close(new WeirError('CONNECTION_LOST', `The connection to ${this.name} was lost: ${cause}`));
    }
    const hint = "Check that this is a Kafka broker's client port, and whether it needs kafka+ssl://.";
    this.close(new WeirError('CONNECT_FAILED', `${this.name} closed the connection without an answer`, { hint }));
  }
}
