import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { makeOwnedFolder, removeFolder, sweepOwnedFolders } from '../../electron/sandbox/cache.ts';
import { tetheredSource } from '../../electron/sandbox/launcher.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { compileAgainst, type Distribution, type JavaCommand } from '../../electron/sandbox/pulsar-install.ts';
import { toProperties, type BrokerSettings } from '../../electron/sandbox/standalone.ts';

const VERSION = '4.4.0';
const READY = 'Kafka is ready';

const dependency = (group: string, artifact: string, version: string, more = ''): string =>
  `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>${more}</dependency>`;

const pomOf = (...dependencies: string[]): string => `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId><artifactId>kafka</artifactId><version>0</version>
  <dependencies>${dependencies.join('')}</dependencies>
</project>
`;
const LOGGER = dependency('org.apache.logging.log4j', 'log4j-slf4j-impl', '2.25.5');

export const KAFKA: Distribution = {
  name: 'Kafka',
  version: VERSION,
  megabytes: 55,
  pom: pomOf(
    dependency('org.apache.kafka', 'kafka_2.13', VERSION),
    dependency('org.apache.kafka', 'kafka-tools', VERSION),
    LOGGER,
  ),
};

/** Kafka ships no remote storage but that of its own tests, which keeps segments in a folder. */
export const KAFKA_3: Distribution = {
  name: 'Kafka',
  version: '3.7.1',
  megabytes: 50,
  pom: pomOf(
    dependency('org.apache.kafka', 'kafka_2.13', '3.7.1'),
    dependency('org.apache.kafka', 'kafka-storage', '3.7.1', '<classifier>test</classifier>'),
    dependency('org.apache.kafka', 'kafka-clients', '3.7.1', '<classifier>test</classifier>'),
    LOGGER,
  ),
};

const WITHOUT_LOGBACK =
  '<exclusions><exclusion><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-logging</artifactId></exclusion></exclusions>';

/** For the witness: Kafka's clients, and the frameworks that write dead letters. */
export const KAFKA_CLIENTS: Distribution = {
  name: 'Kafka-clients',
  version: VERSION,
  megabytes: 170,
  pom: pomOf(
    dependency('org.apache.kafka', 'kafka-clients', VERSION),
    dependency('org.apache.kafka', 'connect-runtime', VERSION),
    dependency('org.apache.kafka', 'kafka-streams', VERSION),
    dependency('org.springframework.kafka', 'spring-kafka', '4.2.0'),
    dependency('org.springframework.cloud', 'spring-cloud-stream-binder-kafka', '5.0.0', WITHOUT_LOGBACK),
    LOGGER,
  ),
};

/**
 * Arguments: the settings file and the cluster's id. Formatting in the same JVM saves starting another. Kafka 3.7 first
 * looks for segments to delete after 30 s, whatever its settings, so with tiered storage this asks it to.
 */
const launcherOf = (release: Distribution): string =>
  tetheredSource(
    'TetheredKafka',
    `kafka.tools.StorageTool.execute(new String[] {"format", "-g", "-c", args[0], "--cluster-id=" + args[1]}${release === KAFKA_3 ? '' : ', System.err'});
    var settings = kafka.server.KafkaConfig.fromProps(org.apache.kafka.common.utils.Utils.loadProps(args[0]), false);
    var server = new kafka.server.KafkaRaftServer(settings, org.apache.kafka.common.utils.Time.SYSTEM);
    Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
    server.startup();
    System.out.println("${READY}");
    if (settings.originals().containsKey("remote.log.storage.system.enable")) {
      var broker = server.getClass().getDeclaredField("broker");
      broker.setAccessible(true);
      var logs = ((kafka.server.BrokerServer) ((scala.Option<?>) broker.get(server)).get()).logManager();
      var cleanUp = logs.getClass().getDeclaredMethod("cleanupLogs");
      cleanUp.setAccessible(true);
      for (; ; Thread.sleep(50)) cleanUp.invoke(logs);
    }
    server.awaitShutdown();`,
  );

export interface KafkaNode {
  id: number;
  /** `host:port`. */
  address: string;
  /** Has a folder for each partition. */
  dataFolder: string;
  /** Ends the process and keeps its data. With SIGTERM it hands over its partitions first. */
  kill(signal?: 'SIGKILL' | 'SIGTERM'): Promise<void>;
  /** Starts it again after `kill`, on the same port. */
  start(): Promise<void>;
}

export interface KafkaCluster {
  url: string;
  nodes: KafkaNode[];
  /** Ends every node and removes its data. */
  stop(): Promise<void>;
}

/** A JVM with Kafka's jars and these sources, given by file name, on its class path. */
export function kafkaJava(sources: Record<string, string>, release = KAFKA): Promise<JavaCommand> {
  return compileAgainst(release, sources, { onProgress: (text) => console.error(text) });
}

/** Topics are still created on demand, as by default, so that a test notices if Weir ever asks for that. */
function commonSettings(replicas: number): BrokerSettings {
  const internal = ['offsets.topic', 'transaction.state.log', 'share.coordinator.state.topic'].flatMap((topic) => [
    [`${topic}.replication.factor`, replicas],
    [`${topic}.num.partitions`, replicas],
  ]);
  return {
    ...(Object.fromEntries(internal) as BrokerSettings),
    'transaction.state.log.min.isr': 1,
    'share.coordinator.state.topic.min.isr': 1,
    'default.replication.factor': replicas,
    'controller.listener.names': 'CONTROLLER',
    'group.initial.rebalance.delay.ms': 0,
    'log.cleaner.backoff.ms': 200,
    'log.cleaner.dedupe.buffer.size': 8 * 1024 * 1024,
    // Tests write records with old timestamps.
    'log.retention.ms': -1,
    // So that a test can leave an orphaned transaction, as older brokers allowed.
    'transaction.partition.verification.enable': false,
  };
}

function untilReady(child: ChildProcess): Promise<void> {
  let log = '';
  child.stderr?.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-4000)));
  return new Promise((resolve, reject) => {
    createInterface({ input: child.stdout! }).on('line', (line) => line === READY && resolve());
    child.on('error', reject).on('close', () => reject(new Error(`Kafka stopped. Its log ends:\n${log}`)));
  });
}

/**
 * Real brokers on free loopback ports, installed first if need be. They end with this process at the latest.
 * The first is also the only controller, so stop the others.
 */
export async function startKafka(
  brokers = 1,
  settings: BrokerSettings = {},
  release = KAFKA,
  plugins: Record<string, string> = {},
): Promise<KafkaCluster> {
  const java = await kafkaJava({ 'TetheredKafka.java': launcherOf(release), ...plugins }, release);
  const prefix = join(tmpdir(), 'weir-kafka-');
  await sweepOwnedFolders(prefix);
  const clusterId = Buffer.concat([Buffer.from('weir'), randomBytes(12)]).toString('base64url');
  const controller = `${LOOPBACK}:${await freePort()}`;
  const cleanUps: (() => Promise<void>)[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  };

  async function startNode(id: number): Promise<KafkaNode> {
    const [folder, address] = [await makeOwnedFolder(prefix), `${LOOPBACK}:${await freePort()}`];
    const file = join(folder, 'server.properties');
    const own = {
      'node.id': id,
      'process.roles': id === 1 ? 'broker,controller' : 'broker',
      listeners: `PLAINTEXT://${address}${id === 1 ? `,CONTROLLER://${controller}` : ''}`,
      'advertised.listeners': `PLAINTEXT://${address}`,
      'controller.quorum.voters': `1@${controller}`,
      'log.dirs': join(folder, 'data'),
    };
    await writeFile(file, toProperties({ ...commonSettings(brokers), ...own, ...settings }));
    const options = ['-Xmx384m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
    options.push(`-Dweir.folder=${folder}`, `-Djava.io.tmpdir=${folder}`);
    let child: ChildProcess | undefined;
    let ended: Promise<unknown> | undefined;
    const start = (): Promise<void> => {
      child = spawn(java.program, [...java.args, ...options, 'TetheredKafka', file, clusterId], { detached: true });
      ended = once(child, 'close').catch(() => undefined);
      return untilReady(child);
    };
    const kill = async (signal: NodeJS.Signals = 'SIGKILL'): Promise<void> => {
      child?.kill(signal);
      await ended;
    };
    cleanUps.push(() => kill().then(() => removeFolder(folder)));
    await start();
    return { id, address, dataFolder: own['log.dirs'], kill, start };
  }

  try {
    const nodes = await Promise.all(Array.from({ length: brokers }, (_, index) => startNode(index + 1)));
    return { url: `kafka://${nodes.map(({ address }) => address).join(',')}`, nodes, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export function sharedKafka(): { url: string } {
  const url = process.env.WEIR_TEST_KAFKA?.trim();
  if (!url) throw new Error('WEIR_TEST_KAFKA must hold a kafka:// URL. The test runners set it.');
  return { url };
}

/** Starts the server of `sharedKafka` unless WEIR_TEST_KAFKA names one, and gives the function that undoes it. */
export async function provideSharedKafka(): Promise<() => Promise<void>> {
  if (process.env.WEIR_TEST_KAFKA) return () => Promise.resolve();
  const cluster = await startKafka();
  process.env.WEIR_TEST_KAFKA = cluster.url;
  return () => {
    delete process.env.WEIR_TEST_KAFKA;
    return cluster.stop();
  };
}
