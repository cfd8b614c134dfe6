import { setMaxListeners } from 'node:events';
import { WeirError } from '../../../../shared/model/errors.ts';
import { Notifier } from '../../../async/flow.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import { explain, STATE } from './errors.ts';
import type { Privileges } from './errors.ts';
import { overrideReadOnlyDefault, runGuarded } from './guards.ts';
import { openSession } from './session.ts';
import type { DatabaseRoute, DatabaseSession } from './session.ts';
import { freeSlots, isPooled, SLOTS_LEFT_FOR_OTHERS } from './slots.ts';
import type { Sql } from './sql.ts';

const log = new Log('sqlstreams');

const MAX_READERS = 4;
/** The server ends a statement long before this, so the network has gone quiet. */
const ANSWER_MS = 8000;
const SPARE_SESSION_MS = 10_000;
const TRIES = 3;
const CONFLICT_HINT =
  'The standby cancels reads that hold up its replay. Turn hot_standby_feedback on, raise max_standby_streaming_delay, or connect to the primary.';
const NO_TURN_HINT =
  'It let Weir sign in. If it is a pooler, all its connections may be taken, or PostgreSQL may be down.';

export function timedOut(error: unknown): boolean {
  return error instanceof WeirError && error.brokerCode === STATE.timedOut;
}

/** A few sessions, each running one statement at a time. No transaction outlasts its statement, and no cursor is opened. */
export class Database {
  readonly route: DatabaseRoute;
  readonly #writable: boolean;
  readonly #closing = new AbortController();
  readonly #sessions = new Set<DatabaseSession>();
  readonly #idle: DatabaseSession[] = [];
  readonly #freed = new Notifier();
  readonly #trimming: NodeJS.Timeout;
  #inUse = 0;
  /** Each new session learns whether the server has room for one more. */
  #allowed = 1;
  #loss = Promise.withResolvers<WeirError>();

  /** The server itself refuses every write from one that is not `writable`. */
  constructor(route: DatabaseRoute, writable: boolean) {
    this.route = route;
    this.#writable = writable;
    setMaxListeners(0, this.#closing.signal);
    this.#trimming = setInterval(() => this.#trim(), SPARE_SESSION_MS).unref();
  }

  /** Resolves when a session next drops. */
  get lost(): Promise<WeirError> {
    return this.#loss.promise;
  }

  /** Tries again after a timeout, which is mostly a wait behind the creation of a partition. */
  async query<Row>(statement: Sql, signal: AbortSignal): Promise<Row[]> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.once<Row>(statement, signal);
      } catch (error) {
        if (!timedOut(error) || tries === TRIES) throw error;
        log.dropped('Trying again', error, { attempt: tries });
      }
    }
  }

  /** For a statement that always gives one row. */
  async row<Row>(statement: Sql, signal: AbortSignal): Promise<Row> {
    return (await this.query<Row>(statement, signal))[0]!;
  }

  /** Only a read that a standby cancelled for its replay is repeated. `privileges` are for the error that names them. */
  async once<Row>(statement: Sql, signal: AbortSignal, privileges?: Privileges): Promise<Row[]> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.withSession((session) => this.#run<Row>(session, statement, privileges), signal);
      } catch (error) {
        if (!(error instanceof WeirError) || !this.#isConflict(error)) throw error;
        if (tries === TRIES)
          throw new WeirError(error.code, error.message, { hint: CONFLICT_HINT, brokerCode: error.brokerCode });
        log.dropped('Trying again', error, { attempt: tries });
      }
    }
  }

  /** A caller that leaves does not cut its statement short: that ends by itself, and frees the session. */
  withSession<T>(work: (session: DatabaseSession) => Promise<T> | T, signal: AbortSignal): Promise<T> {
    const use = async (): Promise<T> => {
      while (this.#inUse >= this.#allowed) await this.#freed.wait();
      this.#closing.signal.throwIfAborted();
      signal.throwIfAborted();
      this.#inUse++;
      let session: DatabaseSession | undefined;
      try {
        session = this.#idle.pop() ?? (await this.#open());
        return await work(session);
      } finally {
        if (session && this.#sessions.has(session)) this.#idle.push(session);
        this.#inUse--;
        this.#freed.notify();
      }
    };
    return abortable(use(), signal);
  }

  close(): void {
    this.#closing.abort(new WeirError('CLOSED', 'The connection has been closed.'));
    clearInterval(this.#trimming);
    for (const session of this.#sessions) this.#end(session);
  }

  #isConflict({ brokerCode = '' }: WeirError): boolean {
    return !this.#writable && STATE.conflicts.includes(brokerCode);
  }

  async #run<Row>(session: DatabaseSession, statement: Sql, privileges: Privileges | undefined): Promise<Row[]> {
    const query = statement.compile();
    const fields = { address: formatAddress(this.route.target), request: /[A-Z]+/.exec(query.text)?.[0] };
    try {
      const running = this.#listening(session, () => runGuarded<Row>(session.client, query, this.#writable));
      return await log.request(fields, running);
    } catch (error) {
      const explained = explain(error, this.route.target, { text: query.text, privileges });
      this.#giveUp(session, explained);
      throw explained;
    }
  }

  /** A conflict may end its own session, and says nothing of the server or of the other sessions. */
  #giveUp(session: DatabaseSession, cause: WeirError): void {
    if (this.#isConflict(cause)) this.#end(session);
    else if (['CONNECTION_LOST', 'BROKER_UNAVAILABLE'].includes(cause.code)) this.#drop(session, cause);
  }

  /** Cuts the session off if the server falls silent during `work`. */
  async #listening<T>({ socket }: DatabaseSession, work: () => Promise<T>, hint?: string): Promise<T> {
    const { silenceMs = ANSWER_MS } = this.route.network.dialer;
    const silence = `${formatAddress(this.route.target)} has not answered for ${silenceMs / 1000} s.`;
    const timer = setTimeout(() => socket.destroy(new WeirError('CONNECTION_LOST', silence, { hint })), silenceMs);
    const hear = (): void => void timer.refresh();
    socket.on('data', hear);
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      socket.off('data', hear);
    }
  }

  async #open(): Promise<DatabaseSession> {
    const session = await openSession(this.route, this.#closing.signal);
    this.#sessions.add(session);
    session.client.on('error', (error) => this.#drop(session, explain(error, this.route.target)));
    try {
      // A default that the operator wrote into the URL stands.
      if (this.#writable && !this.route.target.options?.includes('default_transaction_read_only')) {
        await this.#listening(session, () => overrideReadOnlyDefault(session.client), NO_TURN_HINT);
      }
      // The size of a pool cannot be seen from here, so Weir takes one place in it.
      if (await this.#listening(session, () => isPooled(session), NO_TURN_HINT)) return session;
    } catch (error) {
      this.#end(session);
      throw explain(error, this.route.target);
    }
    const free = await this.#listening(session, () => freeSlots(session));
    if (free && free.count <= 0) {
      this.route.network.onCost?.(
        `Weir has the last connection that ${free.limit} allows. PostgreSQL refuses other clients under that limit until Weir has finished.`,
        new Promise((resolve) => session.client.once('end', resolve)),
      );
    }
    const hasRoom = !this.#writable && (free?.count ?? Infinity) > SLOTS_LEFT_FOR_OTHERS;
    this.#allowed = Math.min(MAX_READERS, Math.max(1, this.#sessions.size + (hasRoom ? 1 : 0)));
    this.#freed.notify();
    return session;
  }

  #drop(session: DatabaseSession, cause: WeirError): void {
    if (!this.#sessions.has(session)) return;
    log.info('The connection ended', { address: formatAddress(this.route.target), error: cause });
    // Whatever cut this one off has probably cut the idle ones too, and they might take as long to show it.
    for (const each of [session, ...this.#idle]) this.#end(each);
    this.#loss.resolve(cause);
    this.#loss = Promise.withResolvers();
  }

  #trim(): void {
    for (const session of this.#idle.slice(0, this.#writable ? undefined : -1)) this.#end(session);
  }

  #end(session: DatabaseSession): void {
    this.#sessions.delete(session);
    if (this.#idle.includes(session)) this.#idle.splice(this.#idle.indexOf(session), 1);
    // Says goodbye, which keeps the server's log quiet, without waiting for a server that may be gone.
    session.client.end().catch(() => undefined);
    setImmediate(() => session.socket.destroy());
  }
}
