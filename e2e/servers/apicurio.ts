import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { cachePath, installOnce, makeOwnedFolder } from '../../electron/sandbox/cache.ts';
import { jdkProgram, provideJdk, provideMaven } from '../../electron/sandbox/java.ts';
import { tetheredSource } from '../../electron/sandbox/launcher.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import type { Distribution } from '../../electron/sandbox/pulsar-install.ts';

const VERSION = '2.3.1.Final';
const RUNNER = `apicurio-registry-app-${VERSION}-runner.jar`;
const LAUNCHER = 'TetheredApicurio';

export const APICURIO_SERDES: Distribution = {
  name: 'Apicurio-serdes',
  version: VERSION,
  megabytes: 45,
  pom: `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId><artifactId>serdes</artifactId><version>0</version>
  <dependencies>${['avro', 'protobuf'].map((format) => `<dependency><groupId>io.apicurio</groupId><artifactId>apicurio-registry-serdes-${format}-serde</artifactId><version>${VERSION}</version></dependency>`).join('')}</dependencies>
</project>
`,
};

export interface NewSchema {
  schema: string;
  /** Avro where it is left out. */
  schemaType?: 'PROTOBUF' | 'JSON';
  references?: { name: string; subject: string; version: number }[];
}

export interface Apicurio extends AsyncDisposable {
  /** Of the API that it has in common with Confluent's registry. */
  url: string;
  /** Of its own API. */
  nativeUrl: string;
  /** Gives the schema's id. */
  register(subject: string, schema: NewSchema): Promise<number>;
}

/** The five bytes with which Confluent's serialisers begin data of a schema. */
export function confluentFrame(id: number): Buffer {
  const frame = Buffer.alloc(5);
  frame.writeInt32BE(id, 1);
  return frame;
}

/** Gives the folder with the server's jars and a launcher that ends with its parent. */
export async function installApicurio(): Promise<string> {
  const setup = { onProgress: (text: string) => console.error(text) };
  return installOnce(cachePath(`apicurio-${VERSION}`), setup, async (staging) => {
    const [maven, jdk, folder] = [await provideMaven(setup), await provideJdk(setup), join(staging, 'server')];
    setup.onProgress(`Downloading Apicurio Registry ${VERSION} (about 100 MB, once)`);
    const artifact = `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
    await runProgram(maven, ['-B', 'dependency:unpack', `-Dartifact=${artifact}`, `-DoutputDirectory=${folder}`], {
      cwd: staging,
    });
    const source = tetheredSource(LAUNCHER, 'io.apicurio.registry.RegistryQuarkusMain.main(args);');
    await writeFile(join(folder, `${LAUNCHER}.java`), source);
    await runProgram(jdkProgram(jdk, 'javac'), ['-proc:none', '-cp', RUNNER, `${LAUNCHER}.java`], { cwd: folder });
    return folder;
  });
}

/** A real schema registry, in memory, on a free loopback port. */
export async function startApicurio(): Promise<Apicurio> {
  const [installed, port] = [await installApicurio(), await freePort()];
  const settings = {
    'weir.folder': await makeOwnedFolder(join(tmpdir(), 'weir-apicurio-')),
    'quarkus.http.host': LOOPBACK,
    'quarkus.http.port': port,
  };
  const properties = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
  const classPath = [installed, join(installed, RUNNER)].join(delimiter);
  const options = ['-Xmx384m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-cp', classPath, ...properties];
  const child = spawn(jdkProgram(await provideJdk({}), 'java'), [...options, LAUNCHER]);
  const closed = once(child, 'close');
  let log = '';
  await new Promise<void>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        log = `${log}${line}\n`.slice(-4000);
        if (line.includes('Listening on')) resolve();
      });
    }
    closed.then(() => reject(new Error(`Apicurio stopped. Its log ends:\n${log}`)), reject);
  });
  const url = `http://${LOOPBACK}:${port}/apis/ccompat/v6`;
  return {
    url,
    nativeUrl: `http://${LOOPBACK}:${port}/apis/registry/v2`,
    async register(subject, schema) {
      const response = await fetch(`${url}/subjects/${encodeURIComponent(subject)}/versions`, {
        method: 'POST',
        headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
        body: JSON.stringify(schema),
      });
      if (!response.ok) throw new Error(`Apicurio refused ${subject}: ${await response.text()}`);
      return ((await response.json()) as { id: number }).id;
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      await closed;
    },
  };
}
