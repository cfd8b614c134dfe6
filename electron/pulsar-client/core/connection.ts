import type { Socket } from 'node:net';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { abortable } from '../../net/abort.ts';
import { type Address, type Dialer, formatAddress, refusedCertificate } from '../../net/dialer.ts';
import type { Connected, FeatureFlags, Notices, Push, Requests } from '../wire/commands.ts';
import { type Delivery, FrameDecoder, readDelivery } from '../wire/frames.ts';
import { type Command, decodeCommand, encodeCommand } from '../wire/protocol.ts';
import { type AuthenticationContext, credentialsFor, type SignIn } from './authentication.ts';
import { asWeirError, BrokerError } from './broker-errors.ts';
import { explainHangUp, foreignProtocol } from './handshake-errors.ts';

const log = new Log('pulsar');

export interface ConnectionSettings extends SignIn {
  dialer: Dialer;
  /** Follows the client's version, which the broker shows in stats. */
  description?: string | undefined;
  tcpNoDelay?: boolean | undefined;
  /** How long a request may take. */
  operationTimeoutMs?: number | undefined;
  /** How often an idle connection is tested. */
  keepAliveMs?: number | undefined;
}

/** A producer, consumer or watch on a connection. */
export interface CommandListener {
  onPush(push: Push): void;
  onDelivery?(delivery: Delivery): void;
  onLost(error: WeirError): void;
}

interface PendingCommand {
  subject: string | undefined;
  timer: NodeJS.Timeout;
  resolve(answer: object): void;
  reject(error: WeirError): void;
}

export const DEFAULT_OPERATION_TIMEOUT_MS = 30_000;
const DEFAULT_SILENCE_MS = 30_000;
const MISSED_PINGS = 2;
const HANDSHAKE_TIMEOUT_MS = 8000;
const DEFAULT_MAX_MESSAGE_SIZE = 5 * 1024 * 1024;
/** Topic lists and layouts are not bound by the broker's message size. */
const MIN_FRAME_LIMIT = 64 * 1024 * 1024;
const ANY_SCHEMA_PROTOCOL = 21;
const IDENTITY = { clientVersion: 'Weir', protocolVersion: 21 };
const FEATURES: FeatureFlags = {
  supportsAuthRefresh: true,
  supportsBrokerEntryMetadata: true,
  supportsGetPartitionedMetadataWithoutAutoCreation: true,
  supportsScalableTopics: true,
  supportsTcMetadataDiscovery: true,
};
/** These carry a request id that answers nothing. */
const CLOSINGS = new Set(['closeConsumer', 'closeProducer']);

let lastId = 0;

/** Requests, producers, consumers and watches share one series, so that a single table can route to all of them. */
export function nextId(): number {
  return ++lastId;
}

/** One socket to one broker. It never reconnects: its users do, through the session. */
export class PulsarConnection {
  readonly address: Address;
  readonly #settings: ConnectionSettings;
  readonly #authentication: AuthenticationContext;
  readonly #closed = Promise.withResolvers<WeirError>();
  readonly #greeting = Promise.withResolvers<Connected>();
  readonly #waiters = new Map<number, PendingCommand>();
  readonly #listeners = new Map<number, CommandListener>();
  readonly #decoder = new FrameDecoder(MIN_FRAME_LIMIT, this.#onFrame.bind(this));
  #socket: Socket | undefined;
  #server: Connected | undefined;
  #failure: WeirError | undefined;
  #keepAlive: NodeJS.Timeout | undefined;
  #silentIntervals = 0;
  #usedAt = performance.now();

  private constructor(address: Address, settings: ConnectionSettings) {
    this.address = address;
    this.#settings = settings;
    this.#authentication = { brokerHost: address.host };
    // The handshake awaits the greeting, but the connection can fail before it does.
    this.#greeting.promise.catch(() => undefined);
  }

  /** `proxyTo` asks a proxy for that `host:port`, or when empty for any broker. */
  static async open(
    address: Address,
    proxyTo: string | undefined,
    settings: ConnectionSettings,
    signal: AbortSignal,
  ): Promise<PulsarConnection> {
    const connection = new PulsarConnection(address, settings);
    try {
      await connection.#handshake(proxyTo, signal);
      return connection;
    } catch (error) {
      connection.close(asWeirError(error));
      throw hasCode(error, 'CONNECTION_LOST') ? await explainHangUp(address, settings.dialer, signal) : error;
    }
  }

  /** Resolves with the reason once the socket is gone. */
  get closed(): Promise<WeirError> {
    return this.#closed.promise;
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  /** How long it has had no listener and no request. */
  get idleMs(): number {
    return this.#listeners.size + this.#waiters.size > 0 ? 0 : performance.now() - this.#usedAt;
  }

  get serverVersion(): string {
    return this.#server?.serverVersion ?? '';
  }

  /** A proxy that answers lookups itself names no limit on messages, as every broker since Pulsar 2.4 does. */
  get isProxy(): boolean {
    return this.#server !== undefined && this.#server.maxMessageSize === undefined;
  }

  /** Whether a consumer may declare that it takes any schema. */
  get knowsAnySchema(): boolean {
    return (this.#server?.protocolVersion ?? 0) >= ANY_SCHEMA_PROTOCOL;
  }

  get features(): FeatureFlags {
    return this.#server?.featureFlags ?? {};
  }

  get maxMessageSize(): number {
    return this.#server?.maxMessageSize ?? DEFAULT_MAX_MESSAGE_SIZE;
  }

  get operationTimeoutMs(): number {
    return this.#settings.operationTimeoutMs ?? DEFAULT_OPERATION_TIMEOUT_MS;
  }

  listen(id: number, listener: CommandListener): void {
    if (this.#failure) throw this.#failure;
    this.#listeners.set(id, listener);
  }

  unlisten(id: number): void {
    this.#listeners.delete(id);
    this.#usedAt = performance.now();
  }

  request<Name extends keyof Requests>(
    name: Name,
    question: Requests[Name][0],
    signal?: AbortSignal,
  ): Promise<Requests[Name][1]> {
    const answer = new Promise<object>((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const requestId = nextId();
      this.write(encodeCommand(name, { ...question, requestId }));
      const timer = setTimeout(() => {
        this.#waiters.delete(requestId);
        reject(this.#timeout(name, this.operationTimeoutMs));
      }, this.operationTimeoutMs);
      this.#waiters.set(requestId, {
        subject: 'topic' in question ? question.topic : 'namespace' in question ? question.namespace : undefined,
        timer,
        resolve,
        reject,
      });
    });
    const topic = 'topic' in question ? question.topic : undefined;
    return abortable(log.request({ address: formatAddress(this.address), request: name, topic }, answer), signal);
  }

  /** Does nothing on a lost connection, which every listener has been told of. */
  send<Name extends keyof Notices>(name: Name, notice: Notices[Name]): void {
    this.write(encodeCommand(name, notice));
  }

  /** Writes made in one turn leave in one system call. */
  write(bytes: Buffer): void {
    const socket = this.#socket;
    if (this.#failure || !socket) return;
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(bytes);
  }

  /** Sends what has been written without waiting for the turn to end. */
  hurry(): void {
    this.#socket?.uncork();
  }

  close(reason: WeirError): void {
    if (this.#failure) return;
    this.#failure = reason;
    if (!hasCode(reason, 'CLOSED', 'CANCELLED')) {
      log.info('The connection ended', { address: formatAddress(this.address), error: reason });
    }
    clearInterval(this.#keepAlive);
    this.hurry();
    this.#socket?.destroy();
    this.#greeting.reject(reason);
    this.#closed.resolve(reason);
    for (const waiter of this.#waiters.values()) {
      clearTimeout(waiter.timer);
      waiter.reject(reason);
    }
    this.#waiters.clear();
    for (const listener of this.#listeners.values()) listener.onLost(reason);
    this.#listeners.clear();
  }

  async #handshake(proxyToBrokerUrl: string | undefined, signal: AbortSignal): Promise<void> {
    const credentials = await abortable(credentialsFor(this.#settings, this.#authentication), signal);
    const socket = await this.#settings.dialer.dial(this.address, signal, {
      buffer: () => this.#decoder.space(),
      callback: (count) => this.#onRead(count),
    });
    this.#socket = socket;
    if (this.#settings.tcpNoDelay === false) socket.setNoDelay(false);
    if (this.#failure) socket.destroy();
    socket.on('error', (error: NodeJS.ErrnoException) => this.#onSocketError(error));
    socket.on('close', () => this.#lose('the broker closed it'));
    const address = formatAddress(this.address);
    log.debug('Signing in', { address, method: credentials.authMethodName });
    const { description } = this.#settings;
    const clientVersion = IDENTITY.clientVersion + (description ? `-${description}` : '');
    this.send('connect', { ...IDENTITY, clientVersion, ...credentials, proxyToBrokerUrl, featureFlags: FEATURES });
    const timer = setTimeout(
      () => this.close(this.#timeout('the handshake', HANDSHAKE_TIMEOUT_MS)),
      HANDSHAKE_TIMEOUT_MS,
    );
    await abortable(this.#greeting.promise, signal).finally(() => clearTimeout(timer));
    if (this.#failure) throw this.#failure;
    this.#usedAt = performance.now();
    log.info('Signed in', { address, method: credentials.authMethodName, version: this.serverVersion });
    this.#decoder.maxFrameSize = Math.max(MIN_FRAME_LIMIT, this.maxMessageSize * 2);
    const { silenceMs = DEFAULT_SILENCE_MS } = this.#settings.dialer;
    const { keepAliveMs = silenceMs / (MISSED_PINGS + 1) } = this.#settings;
    this.#keepAlive = setInterval(() => this.#probe(), keepAliveMs).unref();
  }

  #timeout(what: string, afterMs: number): WeirError {
    return new WeirError('TIMEOUT', `${formatAddress(this.address)} did not answer ${what} within ${afterMs} ms`, {
      hint: "Check that this is a Pulsar broker's port, and that the broker is healthy.",
    });
  }

  #onSocketError(error: NodeJS.ErrnoException): void {
    // TLS 1.3 reports a refused client certificate only after the handshake has seemed to succeed.
    if (this.#server || !error.code?.startsWith('ERR_SSL_')) return this.#lose(error.message);
    const name = formatAddress(this.address);
    this.close(
      refusedCertificate(name, error) ??
        new WeirError('TLS_FAILED', `TLS with ${name} failed: ${error.message.trim()}`),
    );
  }

  #lose(why: string): void {
    this.close(new WeirError('CONNECTION_LOST', `The connection to ${formatAddress(this.address)} was lost: ${why}`));
  }

  #probe(): void {
    if (this.#silentIntervals > MISSED_PINGS) this.#lose('the broker stopped answering pings');
    else if (this.#silentIntervals++ > 0) this.send('ping', {});
  }

  #onRead(count: number): boolean {
    this.#silentIntervals = 0;
    const opening = !this.#server && this.#decoder.pending.length === 0;
    const foreign = opening && foreignProtocol(this.address, this.#decoder.space().subarray(0, count));
    try {
      if (foreign) throw foreign;
      this.#decoder.commit(count);
    } catch (error) {
      const { code, message, hint } = asWeirError(error);
      const named = `${message} (from ${formatAddress(this.address)})`;
      this.close(foreign || new WeirError(code, named, { hint, cause: error }));
    }
    return true;
  }

  #onFrame(buffer: Buffer, start: number, commandEnd: number, end: number): void {
    const delivery = end > commandEnd && readDelivery(buffer, start, commandEnd, end);
    if (delivery) return this.#listeners.get(delivery.consumerId)?.onDelivery?.(delivery);
    const command = decodeCommand(buffer, start, commandEnd);
    if (command) this.#onCommand(command);
  }

  #onCommand({ name, body }: Command): void {
    if (name === 'ping') {
      this.send('pong', {});
    } else if (name === 'connected') {
      this.#greeting.resolve((this.#server = body as Connected));
    } else if (name === 'authChallenge') {
      credentialsFor(this.#settings, this.#authentication, body.challenge?.authData).then(
        (response) => this.send('authResponse', { ...IDENTITY, response }),
        (error: unknown) => this.close(asWeirError(error)),
      );
    } else if (name === 'error' && (!this.#server || body.requestId === -1)) {
      this.close(new BrokerError(body, formatAddress(this.address)));
    } else if (body.requestId !== undefined && !CLOSINGS.has(name)) {
      this.#answer(body.requestId, body);
    } else {
      const id = body.producerId ?? body.consumerId ?? body.sessionId ?? body.watchId;
      if (id !== undefined) this.#listeners.get(id)?.onPush({ [name]: body });
    }
  }

  #answer(requestId: number, body: Command['body']): void {
    const waiter = this.#waiters.get(requestId);
    if (!waiter) return;
    clearTimeout(waiter.timer);
    // A producer that waits for exclusive access is answered a second time, however much later.
    if (body.producerReady === false) return;
    this.#waiters.delete(requestId);
    this.#usedAt = performance.now();
    const error = body.error ?? body.errorCode;
    if (error === undefined) waiter.resolve(body);
    else waiter.reject(new BrokerError({ error, message: body.message ?? body.errorMessage }, waiter.subject));
  }
}
