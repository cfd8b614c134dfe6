import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeOwnedFolder, removeFolder, sweepOwnedFolders } from '../../electron/sandbox/cache.ts';
import { tetheredSource } from '../../electron/sandbox/launcher.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { compileAgainst } from '../../electron/sandbox/pulsar-install.ts';
import { awaitReadiness } from '../../electron/sandbox/readiness.ts';
import { type BrokerSettings, toProperties } from '../../electron/sandbox/standalone.ts';
import type { PulsarServer } from '../servers/pulsar.ts';
import { PULSAR_PROXY } from './older-pulsars.ts';

const LAUNCHER = tetheredSource('TetheredProxy', 'org.apache.pulsar.proxy.server.ProxyServiceStarter.main(args);');

export interface PulsarProxy extends PulsarServer, AsyncDisposable {}

/** Pulsar's own proxy. It looks topics up at the first of the brokers, and ends with this process at the latest. */
export async function startProxy(
  brokers: [PulsarServer, ...PulsarServer[]],
  settings: BrokerSettings = {},
): Promise<PulsarProxy> {
  const setup = { onProgress: (text: string) => console.error(text) };
  const java = await compileAgainst(PULSAR_PROXY, { 'TetheredProxy.java': LAUNCHER }, setup);
  const prefix = join(tmpdir(), 'weir-proxy-');
  await sweepOwnedFolders(prefix);
  const folder = await makeOwnedFolder(prefix);
  const [servicePort, webServicePort] = [await freePort(), await freePort()];
  const own = {
    clusterName: 'standalone',
    bindAddress: LOOPBACK,
    advertisedAddress: LOOPBACK,
    servicePort,
    webServicePort,
    brokerServiceURL: brokers[0].serviceUrl,
    brokerWebServiceURL: brokers[0].adminUrl,
    brokerProxyAllowedIPAddresses: LOOPBACK,
    brokerProxyAllowedTargetPorts: brokers.map(({ serviceUrl }) => new URL(serviceUrl).port).join(),
  };
  await writeFile(join(folder, 'proxy.conf'), toProperties({ ...own, ...settings }));
  const options = ['-Xmx256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
  options.push(`-Dweir.folder=${folder}`, `-Djava.io.tmpdir=${folder}`);
  const args = [...java.args, ...options, 'TetheredProxy', '-c', 'proxy.conf'];
  const child = spawn(java.program, args, { cwd: folder, detached: true });
  let log = '';
  for (const output of [child.stdout, child.stderr]) output.setEncoding('utf8').on('data', (text) => (log += text));
  const ended = once(child, 'close');
  const stop = async (): Promise<void> => {
    child.kill('SIGKILL');
    await ended;
    await removeFolder(folder);
  };
  const adminUrl = `http://${LOOPBACK}:${webServicePort}`;
  const starting = {
    // The web server starts last, and any answer shows that it has.
    isReady: () => fetch(`${adminUrl}/status.html`).then(Boolean, () => false),
    hasEnded: () => child.exitCode !== null || child.signalCode !== null,
    logSize: () => Promise.resolve(log.length),
  };
  const reason = await awaitReadiness(starting, new AbortController().signal);
  if (reason !== undefined) {
    await stop();
    throw new Error(`The proxy ${reason}:\n${log.slice(-4000)}`);
  }
  return { serviceUrl: `pulsar://${LOOPBACK}:${servicePort}`, adminUrl, [Symbol.asyncDispose]: stop };
}
