import type { Socket } from 'node:net';
import { fromFailure, hasCode, messageOf, toFailure, WeirError } from '../../../../shared/model/errors.ts';
import { Log } from '../../../log/log.ts';
import { formatAddress, refusedCertificate } from '../../../net/dialer.ts';
import type { Address, Dialer } from '../../../net/dialer.ts';
import { BLOCK_BYTES, takeBlockBuffer } from '../../block.ts';
import { WireReader, WireWriter } from '../wire/bytes.ts';
import { check } from '../wire/errors.ts';
import { ApiVersions } from '../wire/log-apis.ts';
import { skipTaggedFields, string } from '../wire/types.ts';
import type { KafkaApi, RequestDraft } from '../wire/types.ts';
import { requiredMechanisms, signIn } from './sasl.ts';
import type { Sasl } from './sasl.ts';

const log = new Log('kafka');

const CLIENT_ID = 'weir';
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
/** A broker that owes an answer and sends nothing for this long is given up. */
const SILENCE_MS = 8000;
/** Every socket reads into this, and each read is copied out before the next. */
const READ_BUFFER = Buffer.allocUnsafeSlow(512 * 1024);
const RENEW_AFTER_SHARE = 0.8;
/** A broker refuses a renewal within a second of the last. */
const MIN_SESSION_MS = 1100;
const PROBE_MS = 2000;

export interface Access {
  dialer: Dialer;
  sasl: Sasl | undefined;
}

interface PendingRequest {
  id: number;
  resolve(frame: Buffer): void;
  reject(error: WeirError): void;
}

/** One socket to one broker. Requests may overlap, but the broker answers them one at a time, in order. */
export class KafkaConnection {
  readonly name: string;
  readonly #address: Address;
  readonly #access: Access;
  readonly #closing = Promise.withResolvers<WeirError>();
  readonly closed = this.#closing.promise;
  readonly #offered = new Map<number, { oldest: number; newest: number }>();
  readonly #pending: PendingRequest[] = [];
  readonly #sizeBytes = Buffer.alloc(4);
  /** What is being filled: a response, or the size of the next. */
  #filling: Buffer = this.#sizeBytes;
  #filled = 0;
  #nextId = 1;
  #socket: Socket | undefined;
  #silence: NodeJS.Timeout | undefined;
  #failure: WeirError | undefined;
  /** When the SASL session is to be renewed, and the renewal that is under way. */
  #renewAt = Infinity;
  #renewing: Promise<void> | undefined;
  /** Whether the broker has answered anything that a listener with SASL keeps from strangers. */
  #admitted = false;

  private constructor(address: Address, access: Access) {
    this.name = formatAddress(address);
    this.#address = address;
    this.#access = access;
  }

  static async open(access: Access, address: Address, signal: AbortSignal): Promise<KafkaConnection> {
    const connection = new KafkaConnection(address, access);
    const callback = (size: number): boolean => connection.#receive(READ_BUFFER.subarray(0, size));
    const socket = await access.dialer.dial(address, signal, { buffer: READ_BUFFER, callback });
    connection.#socket = socket;
    socket
      .on('error', (error) => connection.#lose(error))
      .on('close', () => connection.#lose(new Error('it was closed')));
    const giveUp = (): void => connection.close();
    signal.addEventListener('abort', giveUp);
    try {
      const answer = await connection.#loggedExchange(ApiVersions, 0, {});
      check(answer, `agree on versions with ${connection.name}`);
      for (const offer of answer.apis) connection.#offered.set(offer.key, offer);
      if (access.sasl) await connection.#signIn(access.sasl);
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

  get isAdmitted(): boolean {
    return this.#admitted;
  }

  get load(): number {
    return this.#pending.length;
  }

  /** The newest version that both sides speak. */
  versionOf({ key, versions: [oldest, newest] }: Pick<KafkaApi, 'key' | 'versions'>): number | undefined {
    const offer = this.#offered.get(key);
    return offer && offer.oldest <= newest && offer.newest >= oldest ? Math.min(offer.newest, newest) : undefined;
  }

  /** Bytes in the response are views of a buffer that nothing else uses. */
  async request<Request, Response>(
    api: KafkaApi<Request, Response>,
    request: RequestDraft<Request>,
  ): Promise<Response> {
    if (performance.now() >= this.#renewAt) this.#renewing ??= this.#renew();
    if (this.#renewing) await this.#renewing;
    if (this.#admitted || api.key === ApiVersions.key) return this.#send(api, request);
    try {
      const response = await this.#send(api, request);
      this.#admitted = true;
      return response;
    } catch (error) {
      throw (hasCode(error, 'CONNECTION_LOST') && (await this.#missingSasl())) || error;
    }
  }

  close(reason = new WeirError('CLOSED', 'The connection was closed')): void {
    if (this.#failure) return;
    this.#failure = reason;
    if (!hasCode(reason, 'CLOSED')) log.info('The connection ended', { address: this.name, error: reason });
    clearTimeout(this.#silence);
    this.#socket?.destroy();
    for (const pending of this.#pending.splice(0)) pending.reject(reason);
    this.#closing.resolve(reason);
  }

  async #send<Request, Response>(api: KafkaApi<Request, Response>, request: RequestDraft<Request>): Promise<Response> {
    const version = this.versionOf(api);
    if (version !== undefined) return this.#loggedExchange(api, version, request);
    throw new WeirError('UNSUPPORTED', `${this.name} offers no version of ${api.name} that Weir speaks.`);
  }

  async #signIn(sasl: Sasl): Promise<void> {
    const began = performance.now();
    const fields = { address: this.name, method: sasl.mechanism };
    log.debug('Signing in', fields);
    const lifetimeMs = await signIn(sasl, this.#send.bind(this), this.name).catch((error: unknown) => {
      log.info('Could not sign in', { ...fields, error });
      throw error;
    });
    log.info('Signed in', { ...fields, ms: performance.now() - began });
    const soonest = performance.now() + MIN_SESSION_MS;
    this.#renewAt = lifetimeMs > 0 ? Math.max(soonest, began + lifetimeMs * RENEW_AFTER_SHARE) : Infinity;
    this.#admitted = true;
  }

  /** A broker hangs up on a request that comes after its session has ended, or in the middle of a renewal. */
  async #renew(): Promise<void> {
    try {
      await this.#signIn(this.#access.sasl!);
    } catch (error) {
      this.close(fromFailure(toFailure(error)));
    } finally {
      this.#renewing = undefined;
    }
  }

  /** A listener that requires SASL hangs up without a word, as a stopping broker does. Only asking tells them apart. */
  async #missingSasl(): Promise<WeirError | undefined> {
    const probe = await KafkaConnection.open(this.#access, this.#address, AbortSignal.timeout(PROBE_MS)).catch(
      log.drop('Could not connect again to ask whether SASL is required'),
    );
    if (!probe) return undefined;
    const mechanisms = await requiredMechanisms(probe.#send.bind(probe)).catch(
      log.fallBack('Could not ask whether SASL is required', []),
    );
    probe.close();
    if (mechanisms.length === 0) return undefined;
    return new WeirError(
      'AUTHENTICATION_FAILED',
      `${this.name} requires signing in, with ${mechanisms.join(' or ')}.`,
      {
        hint: 'Give the connection a user and password, OAuth2, a token or AWS IAM.',
      },
    );
  }

  #loggedExchange<Request, Response>(
    api: KafkaApi<Request, Response>,
    version: number,
    request: RequestDraft<Request>,
  ): Promise<Response> {
    return log.request({ address: this.name, request: api.name, version }, this.#exchange(api, version, request));
  }

  async #exchange<Request, Response>(
    api: KafkaApi<Request, Response>,
    version: number,
    request: RequestDraft<Request>,
  ): Promise<Response> {
    if (this.#failure) throw this.#failure;
    const dialect = { version, flexible: version >= api.flexibleFrom };
    const id = this.#nextId++;
    const output = new WireWriter().int(0, 4).int(api.key, 2).int(version, 2).int(id, 4);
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
      const input = new WireReader(frame, 4);
      if (dialect.flexible) skipTaggedFields(input);
      return api.response.read(input, dialect);
    } catch (error) {
      throw new WeirError('CORRUPT_DATA', `${this.name} sent a damaged answer to ${api.name}. ${messageOf(error)}.`);
    }
  }

  #awaitAnswer(): void {
    const { silenceMs = SILENCE_MS } = this.#access.dialer;
    const expire = (): void =>
      this.close(new WeirError('TIMEOUT', `${this.name} did not answer within ${silenceMs} ms`));
    this.#silence = setTimeout(expire, silenceMs);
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

  #lose(error: Error): void {
    if (this.#offered.size > 0) {
      return this.close(new WeirError('CONNECTION_LOST', `The connection to ${this.name} was lost: ${error.message}`));
    }
    const needs = this.#address.tls ? 'a client certificate' : 'kafka+ssl://';
    const hint = `Check that this is a Kafka broker's client port, and whether it needs ${needs}.`;
    this.close(
      refusedCertificate(this.name, error) ??
        new WeirError('CONNECT_FAILED', `${this.name} closed the connection without an answer`, { hint }),
    );
  }
}
