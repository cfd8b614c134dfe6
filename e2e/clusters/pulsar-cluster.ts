// Two real brokers. The first shares its JVM with ZooKeeper and the bookie, so only the second may be killed.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeOwnedFolder, removeFolder, sweepOwnedFolders } from '../../electron/sandbox/cache.ts';
import { tetheredSource } from '../../electron/sandbox/launcher.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { compileAgainstPulsar, type JavaCommand } from '../../electron/sandbox/pulsar-install.ts';
import { type BrokerSettings, defaultSettings, toProperties } from '../../electron/sandbox/standalone.ts';
import { type PulsarServer, rest } from '../servers/pulsar.ts';

export const LISTENER = 'outside';
const READY_TIMEOUT_MS = 200_000;

/**
 * A session normally outlives its broker by 30 s. A shorter one could expire on a busy machine while its broker lives,
 * so sessions keep their length, and one is ended when it has had no socket for two seconds.
 */
const STORAGE = `
import java.io.File;
import java.net.InetSocketAddress;
import java.util.HashMap;
import org.apache.bookkeeper.client.BookKeeperAdmin;
import org.apache.bookkeeper.conf.ServerConfiguration;
import org.apache.bookkeeper.server.Main;
import org.apache.bookkeeper.server.conf.BookieConfiguration;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

class Storage {
  static void start(String settingsFile, int zooKeeperPort) throws Exception {
    var zooKeeper = new ZooKeeperServer(new File("zk"), new File("zk"), 2000);
    var sockets = ServerCnxnFactory.createFactory(new InetSocketAddress("${LOOPBACK}", zooKeeperPort), 100);
    sockets.startup(zooKeeper);
    var settings = new ServerConfiguration();
    settings.loadConf(new File(settingsFile).toURI().toURL());
    BookKeeperAdmin.initNewCluster(settings);
    Main.buildBookieServer(new BookieConfiguration(settings)).start();
    Thread.ofPlatform().daemon().start(() -> endAbandonedSessions(zooKeeper, sockets));
  }

  static void endAbandonedSessions(ZooKeeperServer zooKeeper, ServerCnxnFactory sockets) {
    var roundsAway = new HashMap<Long, Integer>();
    while (true) {
      java.util.concurrent.locks.LockSupport.parkNanos(200_000_000L);
      for (var socket : sockets.getConnections()) roundsAway.remove(socket.getSessionId());
      for (long session : zooKeeper.getZKDatabase().getSessions()) {
        if (roundsAway.merge(session, 1, Integer::sum) == 10) zooKeeper.expire(session);
      }
    }
  }
}
`;

/** Arguments: the settings file, the port of ZooKeeper, and the port of the bookie if another JVM runs those two. */
const LAUNCHER = tetheredSource(
  'TetheredBroker',
  `if (args.length == 2) Storage.start(args[0], Integer.parseInt(args[1]));
    else for (boolean up = false; !up; Thread.sleep(100)) {
      try (var probe = new java.net.Socket("${LOOPBACK}", Integer.parseInt(args[2]))) {
        up = true;
      } catch (IOException notYet) {
        // A broker that finds no ledger metadata gives up.
      }
    }
    org.apache.pulsar.PulsarBrokerStarter.main(new String[] {"-c", args[0]});`,
);

export interface ClusterBroker extends PulsarServer {
  /** The addresses of its listener `LISTENER`. */
  outside: PulsarServer;
  kill(): Promise<void>;
}

export interface PulsarCluster {
  survivor: ClusterBroker;
  victim: ClusterBroker;
  stop(): Promise<void>;
}

async function freeAddresses(): Promise<PulsarServer> {
  return { serviceUrl: `pulsar://${LOOPBACK}:${await freePort()}`, adminUrl: `http://${LOOPBACK}:${await freePort()}` };
}

async function isReady({ adminUrl }: PulsarServer): Promise<boolean> {
  const answer = await fetch(`${adminUrl}/admin/v2/brokers/ready`).catch(() => undefined);
  return (await answer?.text()) === 'ok';
}

async function startBroker(
  java: JavaCommand,
  shared: BrokerSettings,
  ports: number[],
  cleanUps: (() => Promise<void>)[],
): Promise<ClusterBroker> {
  const folder = await makeOwnedFolder(join(tmpdir(), 'weir-cluster-'));
  const [inside, outside] = [await freeAddresses(), await freeAddresses()];
  const listener = (name: string, { serviceUrl, adminUrl }: PulsarServer): string =>
    `${name}:${serviceUrl},${name}:${adminUrl}`;
  const own = {
    brokerServicePort: new URL(inside.serviceUrl).port,
    webServicePort: new URL(inside.adminUrl).port,
    internalListenerName: 'inside',
    advertisedListeners: `${listener('inside', inside)},${listener(LISTENER, outside)}`,
    bindAddresses: listener(LISTENER, outside),
  };
  const file = join(folder, 'broker.conf');
  await writeFile(file, toProperties({ ...shared, ...own }));
  const options = ['-Xmx768m', '-XX:MaxDirectMemorySize=1g', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
  options.push('-XX:-UsePerfData', '-Dzookeeper.forceSync=no', `-Dweir.folder=${folder}`, `-Djava.io.tmpdir=${folder}`);
  const args = [...java.args, ...options, 'TetheredBroker', file, ...ports.map(String)];
  const child = spawn(java.program, args, { cwd: folder, detached: true });
  let log = '';
  for (const output of [child.stdout, child.stderr]) {
    output.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-4000)));
  }
  const ended = once(child, 'close').catch(() => undefined);
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await ended;
  };
  cleanUps.push(() => kill().then(() => removeFolder(folder)));
  const deadline = Date.now() + READY_TIMEOUT_MS;
  while (!(await isReady(inside))) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error(`A broker did not start:\n${log}`);
    await sleep(150);
  }
  return { ...inside, outside, kill };
}

/** It ends with this process at the latest. */
export async function startPulsarCluster(): Promise<PulsarCluster> {
  const sources = { 'TetheredBroker.java': LAUNCHER, 'Storage.java': STORAGE };
  const java = await compileAgainstPulsar(sources, { onProgress: (text) => console.error(text) });
  await sweepOwnedFolders(join(tmpdir(), 'weir-cluster-'));
  const [zooKeeperPort, bookiePort] = [await freePort(), await freePort()];
  const ledgers = `zk+hierarchical://${LOOPBACK}:${zooKeeperPort}/ledgers`;
  const shared: BrokerSettings = {
    ...defaultSettings(),
    metadataStoreUrl: `zk:${LOOPBACK}:${zooKeeperPort}`,
    metadataServiceUri: ledgers,
    bookkeeperMetadataServiceUri: ledgers,
    bookiePort,
    journalDirectories: 'journal',
    ledgerDirectories: 'ledgers',
    // Bundles go to the brokers in turn, and stay there.
    loadBalancerLoadPlacementStrategy: 'org.apache.pulsar.broker.loadbalance.impl.RoundRobinBrokerSelector',
    loadBalancerSheddingEnabled: false,
    loadBalancerAutoBundleSplitEnabled: false,
    loadBalancerDistributeBundlesEvenlyEnabled: true,
  };
  const cleanUps: (() => Promise<void>)[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  };
  try {
    const [survivor, victim] = await Promise.all([
      startBroker(java, shared, [zooKeeperPort], cleanUps),
      startBroker(java, shared, [zooKeeperPort, bookiePort], cleanUps),
    ]);
    await rest('PUT', '/admin/v2/clusters/standalone', { serviceUrl: survivor.adminUrl }, survivor);
    for (const namespace of ['public/default', 'pulsar/system']) {
      await rest('PUT', `/admin/v2/tenants/${namespace.split('/')[0]}`, { allowedClusters: ['standalone'] }, survivor);
      await rest('PUT', `/admin/v2/namespaces/${namespace}`, undefined, survivor);
    }
    return { survivor, victim, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
