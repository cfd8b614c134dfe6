import { WeirError } from '../../../shared/model/errors.ts';
import { type Address, formatAddress } from '../../net/dialer.ts';
import { type ConnectionSettings, PulsarConnection } from './connection.ts';

export interface PoolSettings extends ConnectionSettings {
  /** One by default. */
  connectionsPerBroker?: number | undefined;
  /** Closes a connection that has had no producer, consumer, watch or request for so long. Never by default. */
  maxIdleMs?: number | undefined;
}

const MAX_REMEMBERED_TOPICS = 20_000;

/** A session's connections, each opened on first use and forgotten when it ends. */
export class ConnectionPool {
  readonly #settings: PoolSettings;
  readonly #signal: AbortSignal;
  readonly #connections = new Map<string, Promise<PulsarConnection>>();
  readonly #slots = new Map<string, number>();

  constructor(settings: PoolSettings, signal: AbortSignal) {
    this.#settings = settings;
    this.#signal = signal;
  }

  /** Which of a broker's connections carries a topic. It stays the same, so that a closing precedes the next opening. */
  slotOf(topic: string): number {
    const { connectionsPerBroker = 1 } = this.#settings;
    if (connectionsPerBroker === 1) return 0;
    if (!this.#slots.has(topic)) {
      if (this.#slots.size >= MAX_REMEMBERED_TOPICS) this.#slots.clear();
      this.#slots.set(topic, this.#slots.size % connectionsPerBroker);
    }
    return this.#slots.get(topic)!;
  }

  get(address: Address, proxyTo: string | undefined, slot: number): Promise<PulsarConnection> {
    if (this.#signal.aborted) return Promise.reject(this.#signal.reason as WeirError);
    const key = `${formatAddress(address)} ${proxyTo} ${slot}`;
    let opening = this.#connections.get(key);
    if (!opening) {
      opening = PulsarConnection.open(address, proxyTo, this.#settings, AbortSignal.any([this.#signal]));
      this.#connections.set(key, opening);
      const evict = (): void => void this.#connections.delete(key);
      // The callers get the failure. This only lets the next one connect again.
      opening.then((connection) => this.#keep(connection)).then(evict, evict);
    }
    return opening;
  }

  async close(reason: WeirError): Promise<void> {
    // A connection that failed to open has told its caller, and needs no closing.
    await Promise.allSettled([...this.#connections.values()].map(async (opening) => (await opening).close(reason)));
  }

  /** Resolves when the connection has ended. */
  async #keep(connection: PulsarConnection): Promise<void> {
    const { maxIdleMs } = this.#settings;
    const closeIfIdle = (): void => {
      if (connection.idleMs < maxIdleMs!) return;
      // A passing failure, so that whoever still holds the connection asks for another.
      connection.close(new WeirError('CONNECTION_LOST', `The connection was closed after ${maxIdleMs} idle ms`));
    };
    const timer = maxIdleMs ? setInterval(closeIfIdle, Math.min(maxIdleMs / 4, 60_000)).unref() : undefined;
    await connection.closed;
    clearInterval(timer);
  }
}
