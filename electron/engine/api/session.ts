import { hostname, userInfo } from 'node:os';
import type { SessionLookup } from '../../../shared/contract/resources.ts';
import { FULL_ACCESS } from '../../../shared/model/access.ts';
import type { AccessPolicy, Principal, Resource } from '../../../shared/model/access.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { MessageSet } from '../dead-letters/message-set.ts';
import type { OpenTables } from '../keys/open-heads.ts';
import type { OpenSearch } from '../messages/search/open-search.ts';
import type { Gate } from '../writes/gate.ts';
import { planGone } from '../writes/gate.ts';
import { SessionFiles } from './session-files.ts';

/** Whom a session is for, and what they may do. Neither changes: to take a right away, close the session. */
export interface Caller {
  principal: Principal;
  policy: AccessPolicy;
}

function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return String(process.getuid?.() ?? 'unknown');
  }
}

/** The person at this computer, who may do everything. */
export function localCaller(): Caller {
  return { principal: { name: `${localUser()}@${hostname()}` }, policy: FULL_ACCESS };
}

/** One caller's state. An id means something only to the session that was given it. */
export class Session implements Caller, SessionLookup {
  /** Tells sessions apart in the log, which does not name people. */
  readonly number: number;
  readonly principal: Principal;
  readonly policy: AccessPolicy;
  readonly files = new SessionFiles();
  readonly searches = new Map<string, OpenSearch>();
  readonly messageSets = new Map<string, MessageSet>();
  /** Each ends with the stream that fills it. */
  readonly headTables: OpenTables = new Map();
  /** What each plan would change. */
  readonly plans = new Map<string, Resource[]>();
  readonly #gate: Gate;
  readonly #closing = new AbortController();

  constructor(number: number, { principal, policy }: Caller, gate: Gate) {
    this.number = number;
    this.principal = principal;
    this.policy = policy;
    this.#gate = gate;
  }

  /** Aborts when the session is closed. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  openSearch(searchId: string): OpenSearch {
    const search = this.searches.get(searchId);
    if (!search) throw new WeirError('NOT_FOUND', 'That search has been closed.');
    return search;
  }

  openMessageSet(setId: string): MessageSet {
    const messageSet = this.messageSets.get(setId);
    if (!messageSet) throw new WeirError('NOT_FOUND', 'Those messages have been closed.');
    return messageSet;
  }

  messageSet(setId: string): { connection: string; topics: string[] } {
    const { scanContext, topics } = this.openMessageSet(setId);
    return { connection: scanContext.connection.profile.name, topics: topics.map(({ summary }) => summary.name) };
  }

  plan(planId: string): Resource[] {
    const resources = this.plans.get(planId);
    if (!resources) throw planGone();
    return resources;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const open = [...this.searches.values(), ...this.messageSets.values()];
    const planIds = [...this.plans.keys()];
    this.searches.clear();
    this.messageSets.clear();
    this.plans.clear();
    await Promise.all([...open.map((held) => held.close()), ...planIds.map((id) => this.#gate.discard(id))]);
  }
}
