import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { hasCode, WeirError } from '../../shared/model/errors.ts';
import { cachePath, installOnce } from './cache.ts';
import { jdkProgram, OLDEST_JAVA, provideJdk, provideMaven } from './java.ts';
import { findProgram, runProgram, type Setup } from './programs.ts';

export const PULSAR_VERSION = '5.0.1';

// Only Pulsar Functions use distributedlog, and it depends on a test jar that some mirrors lack.
export function brokerDependency(version: string): string {
  return `<dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-broker</artifactId>
      <version>${version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.distributedlog</groupId>
          <artifactId>distributedlog-core</artifactId>
        </exclusion>
      </exclusions>
    </dependency>`;
}

const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId>
  <artifactId>sandbox</artifactId>
  <version>0</version>
  <dependencies>
    ${brokerDependency(PULSAR_VERSION)}
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-client-v5</artifactId>
      <version>${PULSAR_VERSION}</version>
    </dependency>
  </dependencies>
</project>
`;

const LOG_SETTINGS = `rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{ISO8601} %-5level %logger{1}: %message %X%n
`;

/** The JDK internals that Netty, BookKeeper and the broker reach by reflection. */
const OPENED_PACKAGES = [
  ...['java.io', 'java.nio', 'java.util.zip', 'jdk.internal.platform', 'sun.net', 'sun.nio.ch'].map(
    (name) => `java.base/${name}`,
  ),
  'java.management/sun.management',
  'jdk.management/com.sun.management.internal',
];

const PROGRESS_INTERVAL_MS = 2000;

/** A broker and its clients, as Maven resolves them. */
export interface Distribution {
  name: string;
  version: string;
  pom: string;
  megabytes: number;
}

export const PULSAR: Distribution = { name: 'Pulsar', version: PULSAR_VERSION, pom: POM, megabytes: 240 };

export interface PulsarInstallation {
  jdk: string;
  /** The jars of the broker and of the official clients. */
  libraries: string;
}

/** A JVM with Pulsar on its class path. Further JVM options, the main class and its arguments follow `args`. */
export interface JavaCommand {
  program: string;
  args: string[];
}

async function download(distribution: Distribution, staging: string, jdk: string, setup: Setup): Promise<string> {
  const { name, version, megabytes } = distribution;
  const maven = await provideMaven(setup);
  const libraries = join(staging, 'libraries');
  const pom = join(staging, 'pom.xml');
  await writeFile(pom, distribution.pom);
  const title = `Downloading ${name} ${version} (about ${megabytes} MB, once)`;
  setup.onProgress?.(title);
  let files = 0;
  let reportedAt = Date.now();
  await runProgram(maven, ['-B', '-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${libraries}`], {
    signal: setup.signal,
    // The user's own Java comes first, since its trust store may hold the certificate of their mirror.
    env: findProgram('java') && process.platform !== 'darwin' ? process.env : { JAVA_HOME: jdk, ...process.env },
    onLine: (line) => {
      if (line.includes('Downloaded from')) files++;
      if (files === 0 || Date.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
      reportedAt = Date.now();
      setup.onProgress?.(`${title}: ${files} files so far`);
    },
  }).catch((error: unknown) => {
    if (!hasCode(error, 'SETUP_FAILED')) throw error;
    throw new WeirError('SETUP_FAILED', `${name} could not be downloaded. ${error.message}`, {
      hint: "Check the network and the mirror in Maven's settings.xml, then try again. Finished downloads are kept.",
    });
  });
  await writeFile(join(libraries, 'log4j2.properties'), LOG_SETTINGS);
  return libraries;
}

export async function install(distribution: Distribution, setup: Setup): Promise<PulsarInstallation> {
  const jdk = await provideJdk(setup);
  const target = cachePath(`${distribution.name.toLowerCase()}-${distribution.version}`);
  return { jdk, libraries: await installOnce(target, setup, (staging) => download(distribution, staging, jdk, setup)) };
}

export function installPulsar(setup: Setup = {}): Promise<PulsarInstallation> {
  return install(PULSAR, setup);
}

export function compileAgainstPulsar(sources: Record<string, string>, setup: Setup = {}): Promise<JavaCommand> {
  return compileAgainst(PULSAR, sources, setup);
}

/** Compiles Java sources, given by file name, against a broker's jars. The classes are cached by their content. */
export async function compileAgainst(
  distribution: Distribution,
  sources: Record<string, string>,
  setup: Setup = {},
): Promise<JavaCommand> {
  const { jdk, libraries } = await install(distribution, setup);
  const jars = join(libraries, '*');
  const digest = createHash('sha256').update(JSON.stringify([distribution.version, sources]));
  const classes = await installOnce(cachePath('classes', digest.digest('hex').slice(0, 16)), setup, async (staging) => {
    await Promise.all(Object.entries(sources).map(([name, text]) => writeFile(join(staging, name), text)));
    // Without the trailing separator, Windows expands the star before javac sees it.
    const options = ['--release', String(OLDEST_JAVA), '-proc:none', '-cp', jars + delimiter, '-d', 'classes'];
    await runProgram(jdkProgram(jdk, 'javac'), [...options, ...Object.keys(sources)], {
      cwd: staging,
      signal: setup.signal,
    });
    return join(staging, 'classes');
  });
  return {
    program: jdkProgram(jdk, 'java'),
    args: [
      '-cp',
      [classes, jars].join(delimiter),
      '-Djava.net.preferIPv4Stack=true',
      `-Dlog4j.configurationFile=${join(libraries, 'log4j2.properties')}`,
      '--enable-native-access=ALL-UNNAMED',
      ...OPENED_PACKAGES.map((name) => `--add-opens=${name}=ALL-UNNAMED`),
    ],
  };
}
