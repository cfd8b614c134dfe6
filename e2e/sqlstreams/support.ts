import { afterAll, onTestFinished } from 'vitest';
import { Database } from '../../electron/brokers/sqlstreams/client/database.ts';
import { targetOf } from '../../electron/brokers/sqlstreams/client/url.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import type { Head, KeyHistory } from '../../shared/model/keys.ts';
import type { Subscription } from '../../shared/model/consumers.ts';
import type { DeadLetter } from '../../shared/model/dead-letter.ts';
import type { TransactionsReport } from '../../shared/model/transactions.ts';
import { startPostgres } from '../servers/postgres.ts';
import type { Postgres, PostgresOptions } from '../servers/postgres.ts';
import { connection } from '../support/engine.ts';
import { openSql } from '../witnesses/sqlstreams.ts';
import type { SqlClient } from '../witnesses/sqlstreams.ts';

/** A server and a superuser's session, for the tests of one file. */
export async function ownServer(options?: PostgresOptions): Promise<{ server: Postgres; sql: SqlClient }> {
  const server = await startPostgres(options);
  const sql = await openSql(server.url);
  afterAll(async () => {
    await sql[Symbol.asyncDispose]();
    await server[Symbol.asyncDispose]();
  });
  return { server, sql };
}

export function idOf({ position }: { position: string }): string {
  return position.slice(position.indexOf('/') + 1);
}

export async function headsOf(api: EngineClient, topic: string): Promise<Head[]> {
  const updates = await Array.fromAsync(api.stream('heads.read', { connection, topic, query: {} }));
  return updates.flatMap(({ heads }) => heads);
}

export async function historyOf(
  api: EngineClient,
  topic: string,
  key: string,
): Promise<Pick<KeyHistory, 'messages' | 'head'>> {
  const updates = await Array.fromAsync(api.stream('key.messages', { connection, topic, key }));
  return { messages: updates.flatMap(({ messages }) => messages), head: updates.at(-1)!.head ?? null };
}

export async function groupsOf(api: EngineClient, topic: string): Promise<Subscription[]> {
  const updates = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
  return updates.flatMap(({ subscriptions }) => subscriptions);
}

export async function messageSetOf(api: EngineClient, queue: string): Promise<string> {
  return (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!.setId!;
}

export async function lettersOf(api: EngineClient, queue: string): Promise<DeadLetter[]> {
  const updates = await Array.fromAsync(api.stream('letters.read', { setId: await messageSetOf(api, queue) }));
  return updates.flatMap(({ letters }) => letters);
}

export async function transactionsOf(api: EngineClient, topic: string): Promise<TransactionsReport> {
  for await (const event of api.stream('transactions.watch', { connection, topic }))
    if ('current' in event) return event.current;
  throw new Error('The watch ended.');
}

/** Weir's sessions themselves, for statements that no command sends. They last as long as the test. */
export function directSessions(url: string, writable = false): Database {
  const { username, password } = new URL(url);
  const login = { kind: 'password', username, password: () => Promise.resolve(password) } as const;
  const target = targetOf(profileSchema.parse({ name: 'direct', url: url.replace(/:\w+@/, '@') }));
  const db = new Database(
    { target, tls: undefined, network: { dialer: createDialer(), token: undefined, login } },
    writable,
  );
  onTestFinished(() => db.close());
  return db;
}
