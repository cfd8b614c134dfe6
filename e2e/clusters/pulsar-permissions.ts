// What must work, on each version of Pulsar, for roles with narrow grants and under subscriptionAuthMode=Prefix.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { outcomesOf, probed } from '../checks/support.ts';
import type { PulsarRoles } from '../conformance/pulsar-roles.ts';
import { FaultyNetwork } from '../faults/faulty-network.ts';
import { killWithSendsHeld, orders, planQueue } from '../letters/exact-replay.ts';
import { makeClientCertificate } from '../servers/client-certificate.ts';
import { rest, type SecurePulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { backlogOf, deadLetter } from '../support/dead-letters.ts';
import { connection, expectedByKey, gather, numbered, read, valuesByKey } from '../support/engine.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { createTopic, type Kind, routeOf } from '../support/pulsar-topics.ts';
import type { Witness } from '../witnesses/pulsar.ts';

export const PERMISSION_SETTINGS = {
  authenticationProviders: ['Token', 'Tls']
    .map((name) => `org.apache.pulsar.broker.authentication.AuthenticationProvider${name}`)
    .join(),
};

export async function prefixedNamespace(server: SecurePulsar, roles: PulsarRoles): Promise<string> {
  const namespace = await roles.newNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/subscriptionAuthMode`, 'Prefix', server);
  return namespace;
}

export function testPermissions(kind: Kind, server: SecurePulsar, witness: Witness, roles: PulsarRoles): void {
  const { serviceUrl: url, adminUrl } = server.plain;
  const messages = numbered(0, 6);
  const grant = (topic: string, role: string, actions: string[]) =>
    rest('POST', `${routeOf(topic)}/permissions/${role}`, actions, server);
  const grantOnAll = (namespace: string, role: string, actions: string[]) =>
    rest('POST', `/admin/v2/namespaces/${namespace}/permissions/${role}`, actions, server);

  function tokenFileOf(role: string): string {
    const path = join(testHome(), 'token');
    writeFileSync(path, server.tokenFor(role));
    return path;
  }
  const signedInAs = (role: string, home = testHome()): Promise<EngineClient> =>
    newProcess(home, { url, adminUrl, token: { kind: 'file', path: tokenFileOf(role) } });
  const flagsOf = (role: string): string[] => ['-c', url, '--admin', adminUrl, '--token-file', tokenFileOf(role)];

  async function filled(namespace: string): Promise<string> {
    const topic = await createTopic(namespace, kind, { server });
    await witness.produce({ topic, messages });
    return topic;
  }

  describe(`a ${kind} topic under subscriptionAuthMode=Prefix`, () => {
    test("is read and tailed with a token, and the tail is not counted among the topic's subscriptions", async () => {
      const topic = await filled(await prefixedNamespace(server, roles));
      const api = await signedInAs('viewer');
      expect(valuesByKey(await read(api, topic))).toEqual(expectedByKey(messages));
      await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
      await expect.poll(() => tail.error ?? tail.items.length).toBeGreaterThan(0);
      await witness.produce({ topic, messages: numbered(6, 1) });
      await expect.poll(() => tail.error ?? tail.items.flatMap(({ rows }) => rows).length).toBe(1);
      await using stats = gather((signal) => api.stream('stats.watch', { connection, topic }, signal));
      await expect
        .poll(() => stats.error ?? stats.items[0])
        .toMatchObject({ current: { stats: { subscriptions: [] } } });
    });

    test('is read with a client certificate', async () => {
      const topic = await filled(await prefixedNamespace(server, roles));
      const { certFile, keyFile } = await makeClientCertificate(server.caFile, 'viewer', 'unused');
      const tls = { caFile: server.caFile, certFile, keyFile };
      const api = await newProcess(testHome(), { url: server.serviceUrl, adminUrl: server.adminUrl, tls });
      expect(valuesByKey(await read(api, topic))).toEqual(expectedByKey(messages));
    });

    test("has its letters kept and acknowledged on a subscription of the role's own, and on no other", async () => {
      const namespace = await prefixedNamespace(server, roles);
      const [source, topic] = [await createTopic(namespace, kind, { server }), await filled(namespace)];
      const api = await signedInAs('writer');
      await api.call('queues.mark', { connection, topic, mark: { isQueue: true, source } });
      const refusal = { code: 'NOT_ALLOWED', message: expect.stringContaining('begins with "writer"') };
      await expect(api.call('queues.protect', { connection, topic, subscription: 'mine' })).rejects.toMatchObject(
        refusal,
      );
      expect(await applied(api, api.call('queues.protect', { connection, topic }))).toMatchObject({ state: 'done' });
      expect(await backlogOf(topic, 'writer-weir-keep', server)).toBeGreaterThan(0);

      await witness.take({ topic, subscription: 'theirs', shared: true, count: 1, acknowledge: false });
      await expect(planQueue(api, topic, { acknowledge: 'theirs' })).rejects.toMatchObject(refusal);
      const reset = api.call('consumers.reset', { connection, topic, subscription: 'theirs', to: 'latest' });
      const told = await applied(api, reset).catch((error: unknown) => toFailure(error));
      expect(JSON.stringify(told)).toContain('subscriptionAuthMode=Prefix');

      const job = await applied(api, planQueue(api, topic, { acknowledge: 'writer-weir-keep' }));
      expect(job).toMatchObject({ state: 'done', result: { acknowledged: 6 } });
      expect(await witness.read({ topic: source, count: 6 })).toHaveLength(6);
    });

    test('is probed by an admin of the tenant', async () => {
      const prefix = `${await prefixedNamespace(server, roles)}/probe`;
      const outcomes = outcomesOf(await probed(await signedInAs('owner'), { prefix }));
      expect(outcomes).toMatchObject({ create: 'passed', 'read back': 'passed' });
      expect(Object.values(outcomes)).not.toContain('failed');
    });
  });

  describe(`a role with narrow grants on a ${kind} topic`, () => {
    test('opens the one topic that it may consume, as tenant/namespace/topic, and is told what another takes', async () => {
      const namespace = await roles.newNamespace();
      const [own, other] = [await filled(namespace), await filled(namespace)];
      await grant(own, 'single', ['consume']);
      const weir = await builtCli(testHome());
      const run = (...args: string[]) => weir([...flagsOf('single'), ...args]).ended;
      const [whole, refused] = await Promise.all([
        run('--json', 'read', own.replace(/^\w+:\/\//, '')),
        run('read', other.replace(/^\w+:\/\//, '')),
      ]);
      expect(whole.lines(), whole.stderr).toHaveLength(6);
      const token = { kind: 'file', path: tokenFileOf('single') } as const;
      const api = await newProcess(testHome(), { url, adminUrl, token, namespaces: [namespace] });
      expect(await read(api, own.split('/').at(-1)!)).toHaveLength(6);
      expect(refused.stderr).toMatch(/may not be opened[^]*consume or produce permission[^]*administrator/);
    });

    test('is told which namespace it may not list, and to name its own', async () => {
      const api = await signedInAs('stranger');
      await expect(api.call('topics.list', { connection })).rejects.toMatchObject({
        code: 'NOT_ALLOWED',
        message: expect.stringMatching(/default one\. public\/default: .*consume or produce permission/),
        hint: expect.stringContaining('Add a namespace'),
      });
      const namespace = await roles.newNamespace();
      await expect(api.call('topics.list', { connection, namespaces: [namespace] })).rejects.toThrow(namespace);
    });

    test("sees a namespace's policies as an admin of the tenant", async () => {
      const namespace = await roles.newNamespace();
      await rest(
        'POST',
        `/admin/v2/namespaces/${namespace}/retention`,
        { retentionTimeInMinutes: 90, retentionSizeInMB: -1 },
        server,
      );
      const topic = await createTopic(namespace, kind, { server });
      const { policies } = await (await signedInAs('owner')).call('topic.overview', { connection, topic });
      expect(policies).toContainEqual(expect.objectContaining({ name: 'Retention', value: expect.any(String) }));
    });

    test('replays to a source that it may only produce to, with the schema of the source', async () => {
      const [closed, open] = [await roles.newNamespace(), await roles.newNamespace()];
      const topic = await createTopic(closed, kind, { server });
      const queue = await createTopic(open, kind, { server });
      await witness.produce({ topic, schema: { type: 'STRING' }, messages: [{ data: 'a' }, { data: 'b' }] });
      await deadLetter(witness, { topic, queue }, server);
      await grantOnAll(closed, 'viewer', ['produce']);
      const api = await signedInAs('viewer');
      const plan = await planQueue(api, queue);
      expect(plan.warnings).toContainEqual(expect.stringContaining(`You may not read ${topic}`));
      expect(await applied(api, plan)).toMatchObject({ state: 'done', counts: { sent: 2 } });
      const stored = await witness.read({ topic, count: 4 });
      expect(stored.map(({ text }) => String(text)).sort()).toEqual(['a', 'a', 'b', 'b']);
      expect(new Set(stored.map(({ schemaVersion }) => String(schemaVersion))).size).toBe(1);
    });

    test('sends nothing twice unasked after a kill, where it may not look for its copies', async () => {
      const [closed, open] = [await roles.newNamespace(), await roles.newNamespace()];
      const [topic, queue] = [await createTopic(closed, kind, { server }), await createTopic(open, kind, { server })];
      await witness.produce({ topic: queue, messages: orders(0, 300) });
      await grantOnAll(closed, 'viewer', ['produce']);
      const home = testHome();
      await using network = new FaultyNetwork();
      await killWithSendsHeld(network, home, [...flagsOf('viewer'), 'dlq', 'replay', queue, '--to', topic]);
      network.hangUpOnHeldClients();
      await network.deliverHeld();

      const api = await signedInAs('viewer', home);
      const { results } = await applied(api, planQueue(api, queue, { topic }));
      expect(results.find(({ outcome }) => outcome === 'unknown')?.error).toMatchObject({
        message: expect.stringContaining('not allowed to read the target'),
        remedy: { kind: 'decideUnknown' },
      });
      const stored = (await witness.read({ topic })).map(({ text }) => text);
      expect(new Set(stored).size).toBe(stored.length);
      await applied(api, planQueue(api, queue, { topic, unknown: 'send' }));
      expect(new Set((await witness.read({ topic })).map(({ text }) => text)).size).toBe(300);
    });
  });
}
