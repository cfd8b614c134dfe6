// Walks the table of operations. A new operation is tested here without being named.

import * as childProcess from 'node:child_process';
import * as fs from 'node:fs';
import * as fsPromises from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { call } from '../../../shared/contract/operation.ts';
import type { Operation } from '../../../shared/contract/operation.ts';
import { operations } from '../../../shared/contract/operations.ts';
import { itsConnection, itsTopic, noResource } from '../../../shared/contract/resources.ts';
import type { NamedResource, SessionLookup } from '../../../shared/contract/resources.ts';
import { EVERY, FULL_ACCESS, HOST_ACCESS_LEVELS, PERMISSIONS } from '../../../shared/model/access.ts';
import type { AccessPolicy, HostAccess, Permission } from '../../../shared/model/access.ts';
import { profileSchema } from '../../../shared/model/connection.ts';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import { fileSchema } from '../../../shared/model/granted-file.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { Broker } from '../../brokers/adapter.ts';
import { HeldSecrets } from '../connections/held-secrets.ts';
import { SandboxHost } from '../connections/sandbox-host.ts';
import { StoreThread } from '../store/store-thread.ts';
import { Gate } from '../writes/gate.ts';
import { createEngine } from './engine.ts';
import type { EngineServices, Handlers } from './handlers/types.ts';
import { invokeCall, invokeStream } from './invoke.ts';
import { SAMPLE, sampleInputs, sampleTexts } from './sample-inputs.ts';
import { Session } from './session.ts';

vi.mock('node:child_process', { spy: true });
vi.mock('node:fs', { spy: true });
vi.mock('node:fs/promises', { spy: true });

type AnyOperation = Operation<'call' | 'stream', z.ZodType, unknown>;

const TABLE = Object.entries(operations) as [string, AnyOperation][];
const CONNECTION = `${SAMPLE}.connection`;
const HELD = { connection: 'held connection', topic: 'held topic' };
const lookup: SessionLookup = {
  messageSet: () => ({ connection: HELD.connection, topics: [HELD.topic] }),
  plan: () => [HELD],
};

function declaredFor({ access, input }: AnyOperation, sample: unknown): { host: HostAccess; named: NamedResource[] } {
  const parsed = input.parse(sample);
  return {
    host: typeof access.host === 'function' ? access.host(parsed) : access.host,
    named: access.on(parsed, lookup),
  };
}

function everywhere(permissions: readonly Permission[], host: HostAccess = 'full'): AccessPolicy {
  return { grants: [{ permissions, connections: ['*'], topics: ['*'] }], host };
}

describe('a session that lacks any one right', () => {
  /** What a call reached, where every handler and every service only records that it was used. */
  async function attempt(name: string, kind: string, input: unknown, policy: AccessPolicy) {
    const reached: string[] = [];
    const tripwire = (label: string): never =>
      new Proxy(
        {},
        {
          get(_, member) {
            reached.push(`${label}.${String(member)}`);
            throw new WeirError('CLOSED', 'Reached.');
          },
        },
      ) as never;
    const names = ['store', 'connections', 'gate', 'pool', 'sandbox', 'monitors', 'rateHistories'] as const;
    const services = Object.fromEntries(names.map((service) => [service, tripwire(service)]));
    const session = Object.assign(new Session(1, { principal: { name: 'ada' }, policy }, tripwire('gate')), lookup);
    const environment = {
      handlers: tripwire('handlers') as Handlers,
      services: services as unknown as EngineServices,
      session,
    };
    const running =
      kind === 'call'
        ? invokeCall(environment, name, input, undefined)
        : invokeStream(environment, name, input, undefined).next();
    return { code: toFailure(await running.catch((error: unknown) => error)).code, reached };
  }

  /** Policies that each allow everything but one thing that this input needs. */
  function policiesLackingOne(operation: AnyOperation, sample: unknown): AccessPolicy[] {
    const { needs } = operation.access;
    const { host, named } = declaredFor(operation, sample);
    const allBut = (lacked: Permission): AccessPolicy => everywhere(PERMISSIONS.filter((one) => one !== lacked));
    const names = (field: 'connection' | 'topic', omitted: unknown): string[] => [
      'another',
      ...named.flatMap(({ [field]: name }) => (typeof name === 'string' && name !== omitted ? [name] : [])),
    ];
    const narrowed = named.flatMap(({ connection, topic, needs: permission = needs }) => {
      const grants = [{ permissions: [permission], connections: names('connection', connection), topics: ['*'] }];
      if (topic !== undefined)
        grants.push({ permissions: [permission], connections: ['*'], topics: names('topic', topic) });
      return grants.map((grant): AccessPolicy => ({ grants: [...allBut(permission).grants, grant], host: 'full' }));
    });
    const lowerLevels = HOST_ACCESS_LEVELS.slice(0, HOST_ACCESS_LEVELS.indexOf(host));
    return [everywhere([]), allBut(needs), ...narrowed, ...lowerLevels.map((level) => everywhere(PERMISSIONS, level))];
  }

  test.each(TABLE)('is refused %s before any handler or service is reached', async (name, operation) => {
    for (const sample of sampleInputs(operation.input)) {
      expect((await attempt(name, operation.kind, sample, FULL_ACCESS)).reached).not.toEqual([]);
      for (const policy of policiesLackingOne(operation, sample)) {
        expect(await attempt(name, operation.kind, sample, policy)).toEqual({ code: 'NOT_ALLOWED', reached: [] });
      }
    }
  });
});

describe('the declaration', () => {
  /** Goes by the names of the input's fields. */
  function mistakesOf(operation: AnyOperation): string[] {
    const mistakes = sampleInputs(operation.input).flatMap((sample) => {
      const { host, named } = declaredFor(operation, sample);
      const texts = sampleTexts(sample);
      const covers = (field: 'connection' | 'topic', text: string): boolean =>
        named.some(({ [field]: name }) => name === text || name === EVERY);
      return texts.flatMap((text) => {
        if (/connection$/i.test(text)) return covers('connection', text) ? [] : [`${text} is not authorised`];
        if (/(topics?|queues?|source|focus)$/i.test(text))
          return covers('topic', text) ? [] : [`${text} is not authorised`];
        if (text.endsWith('.handle')) return host === 'none' ? [`${text} needs the host's files`] : [];
        if (/^sample\.(profiles?|basedOn)\./.test(text))
          return host === 'full' ? [] : ['a profile needs the whole host'];
        return /(file|folder|command|url|host)s?$|^sample\.path$/i.test(text) ? [`${text} must be a handle`] : [];
      });
    });
    return [...new Set(mistakes)];
  }

  test.each(TABLE)('of %s covers all that its input names', (_, operation) => {
    expect(mistakesOf(operation)).toEqual([]);
  });

  test('is found wrong where it leaves out a nested topic, a file or a profile', () => {
    const [text, declare] = [z.string(), call<null>()];
    const nested = z.object({ connection: text, topic: text, to: z.object({ otherConnection: text, topic: text }) });
    expect(mistakesOf(declare({ needs: 'read', on: itsTopic, host: 'none' }, nested) as AnyOperation)).toEqual([
      'sample.to.otherConnection is not authorised',
      'sample.to.topic is not authorised',
    ]);
    const files = z.object({ file: text, report: fileSchema, profile: profileSchema });
    expect(mistakesOf(declare({ needs: 'read', on: noResource, host: 'none' }, files) as AnyOperation)).toEqual([
      'sample.file must be a handle',
      "sample.report.handle needs the host's files",
      'a profile needs the whole host',
    ]);
    // @ts-expect-error An operation that gives messages needs `read`.
    call<{ rows: Message[] }>()({ needs: 'inspect', on: itsConnection, host: 'none' }, nested);
  });
});

describe('the handler', async () => {
  const opened = new Set<string>();
  /** Any member of it is a method that fails, or an object of the same kind. */
  const failing = (known: object = {}): never =>
    new Proxy(() => undefined, {
      has: (_, member) => member in known,
      get: (_, member) => {
        if (member in known || member === 'then' || typeof member === 'symbol') return Reflect.get(known, member);
        return failing();
      },
      apply() {
        throw new WeirError('BROKER_REFUSED', 'This broker refuses everything.');
      },
    }) as never;
  const adapter = failing({
    isFullName: () => true,
    capabilities: () => Promise.resolve(failing()),
    connect: () => Promise.resolve({ server: {}, lost: new Promise(() => undefined) }),
    close: () => Promise.resolve(),
    openTopic(name: unknown) {
      // Anything else came from this broker, and not from the input.
      if (typeof name === 'string') opened.add(name);
      return Promise.resolve(failing({ summary: { name, shortName: name, namespace: '', kind: 'plain' } }));
    },
  });
  const broker: Broker = { addressOf: () => 'cluster', endpointsOf: () => [], open: () => adapter };
  const home = await fsPromises.mkdtemp(join(tmpdir(), 'weir-operations-'));
  const engine = createEngine({ home, findBroker: () => Promise.resolve(broker) });
  afterAll(() => engine.close().then(() => fsPromises.rm(home, { recursive: true })));
  await engine.client().call('connections.attach', { profile: { name: CONNECTION, url: 'kafka://127.0.0.1:1' } });

  const write = vi.spyOn(StoreThread.prototype, 'write');
  const apply = vi.spyOn(Gate.prototype, 'start');
  const hostSpies = [
    ...(['hasKeychain', 'hold', 'find', 'forget'] as const).map((name) => vi.spyOn(HeldSecrets.prototype, name)),
    ...(['start', 'stop'] as const).map((name) => vi.spyOn(SandboxHost.prototype, name)),
    ...Object.values(childProcess).filter((member) => vi.isMockFunction(member)),
  ];
  const fileSpies = [...Object.values(fs), ...Object.values(fsPromises)].filter((member) => vi.isMockFunction(member));

  /** Runs an operation up to its first answer, with only what it declares, and tells what else it used. */
  async function excessOf(name: string, operation: AnyOperation, sample: unknown): Promise<string[]> {
    const { needs } = operation.access;
    const { host, named } = declaredFor(operation, sample);
    const permissions = [needs, ...named.flatMap((resource) => resource.needs ?? [])];
    const client = engine.clientFor({ principal: { name: 'ada' }, policy: everywhere(permissions, host) });
    vi.clearAllMocks();
    opened.clear();
    const answering =
      operation.kind === 'call'
        ? client.call(name as never, sample as never)
        : client
            .stream(name as never, sample as never)
            [Symbol.asyncIterator]()
            .next();
    // Most fail, on a broker that refuses everything. What they reached by then is what counts.
    await Promise.allSettled([answering]);
    await client.close();
    const paths = fileSpies.flatMap((spy) => spy.mock.calls.map(([path]) => String(path)));
    const isNamed = (topic: string): boolean => named.some((one) => one.topic === topic || one.topic === EVERY);
    const mayChangeStore = ['annotate', 'configure', 'apply'].includes(needs);
    return [
      ...(hostSpies.some((spy) => spy.mock.calls.length > 0) ? ['the keychain or a process'] : []),
      ...paths.filter((path) => path.includes(`${SAMPLE}.`)).map((path) => `the file ${path}`),
      ...[...opened].filter((topic) => !isNamed(topic)).map((topic) => `the topic ${topic}`),
      ...(write.mock.calls.length > 0 && !mayChangeStore ? ['a write to the store'] : []),
      ...(apply.mock.calls.length > 0 && needs !== 'apply' ? ['a plan'] : []),
    ];
  }

  test.each(TABLE.filter(([, { access }]) => access.host !== 'full'))(
    'of %s uses no more than is declared',
    async (name, operation) => {
      for (const sample of sampleInputs(operation.input)) {
        if (declaredFor(operation, sample).host !== 'full') expect(await excessOf(name, operation, sample)).toEqual([]);
      }
    },
  );

  test('is found out where it writes to the store, or asks the keychain, under a weaker declaration', async () => {
    const weakened = (name: 'settings.set' | 'secrets.keychain', input: object): Promise<string[]> => {
      const operation = operations[name] as AnyOperation;
      const { access } = operation;
      operation.access = { needs: 'inspect', on: noResource, host: 'none' };
      return excessOf(name, operation, input).finally(() => (operation.access = access));
    };
    vi.mocked(HeldSecrets.prototype).hasKeychain.mockResolvedValue(false);
    expect(await weakened('settings.set', { theme: 'dark' })).toEqual(['a write to the store']);
    expect(await weakened('secrets.keychain', {})).toEqual(['the keychain or a process']);
  });
});
