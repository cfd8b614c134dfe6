import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { cachePath } from './cache.ts';
import { findProgram, type Setup } from './programs.ts';
import { provideTool, type Tool } from './tools.ts';

export const OLDEST_JAVA = 21;

const HOMEBREW_PREFIXES = ['/opt/homebrew', '/usr/local'];

export function jdkProgram(home: string, name: 'java' | 'javac'): string {
  return join(home, 'bin', process.platform === 'win32' ? `${name}.exe` : name);
}

function childrenOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    // Most of the places where a JDK can be do not exist.
    return [];
  }
}

/** Whether the folder holds a JDK, with its compiler, that is new enough for the broker. */
export function isSuitableJdk(home: string): boolean {
  const release = join(home, 'release');
  if (!existsSync(release) || !existsSync(jdkProgram(home, 'javac'))) return false;
  return Number(/^JAVA_VERSION="(\d+)/m.exec(readFileSync(release, 'utf8'))?.[1]) >= OLDEST_JAVA;
}

function findJdk(): string | undefined {
  const { JAVA_HOME, ProgramFiles } = process.env;
  const onPath = findProgram('javac');
  const collections = [
    '/usr/lib/jvm',
    '/Library/Java/JavaVirtualMachines',
    join(homedir(), 'Library', 'Java', 'JavaVirtualMachines'),
    join(homedir(), '.sdkman', 'candidates', 'java'),
    join(homedir(), '.jdks'),
    ...(ProgramFiles ? ['Eclipse Adoptium', 'Java', 'Microsoft'].map((vendor) => join(ProgramFiles, vendor)) : []),
  ];
  return [
    ...(JAVA_HOME ? [JAVA_HOME] : []),
    ...(onPath ? [dirname(dirname(realpathSync(onPath)))] : []),
    ...collections.flatMap(childrenOf),
    ...HOMEBREW_PREFIXES.flatMap((prefix) => childrenOf(join(prefix, 'opt')))
      .filter((formula) => formula.includes('openjdk'))
      .map((formula) => join(formula, 'libexec', 'openjdk.jdk')),
    cachePath('tools', 'openjdk', 'lib', 'jvm'),
    cachePath('tools', 'openjdk', 'Library', 'lib', 'jvm'),
  ]
    .flatMap((home) => [home, join(home, 'Contents', 'Home')])
    .find(isSuitableJdk);
}

const JDK: Tool = {
  name: `a JDK of Java ${OLDEST_JAVA} or later`,
  neededBy: 'The local Pulsar',
  find: findJdk,
  conda: `openjdk>=${OLDEST_JAVA}`,
  apt: `openjdk-${OLDEST_JAVA}-jdk-headless`,
  brew: `openjdk@${OLDEST_JAVA}`,
  windowsCommand: `winget install EclipseAdoptium.Temurin.${OLDEST_JAVA}.JDK`,
};

const MAVEN: Tool = {
  name: 'Maven',
  neededBy: 'The local Pulsar',
  // An app started from the macOS Dock does not inherit the shell's PATH.
  find: () =>
    findProgram(
      'mvn',
      [...HOMEBREW_PREFIXES, cachePath('tools', 'maven')].map((prefix) => join(prefix, 'bin')),
    ),
  conda: 'maven',
  apt: 'maven',
  brew: 'maven',
  windowsCommand: 'choco install maven',
};

/** The home folder of a JDK that can run the broker. */
export function provideJdk(setup: Setup): Promise<string> {
  return provideTool(JDK, setup);
}

/** The path of `mvn`. */
export function provideMaven(setup: Setup): Promise<string> {
  return provideTool(MAVEN, setup);
}
