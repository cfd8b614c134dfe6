import type { Setup } from './programs.ts';
import { compileAgainst, type JavaCommand, PULSAR } from './pulsar-install.ts';

export const LAUNCHER_CLASS = 'TetheredPulsar';

/**
 * Runs `start`, which is Java, until standard input ends, then removes the working folder. The system closes that pipe however
 * the parent dies, which no signal handler can promise. The source is text here so that it is part of every bundle.
 */
export const tetheredSource = (className: string, start: string): string => `
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;

public class ${className} {
  public static void main(String[] args) throws Exception {
    Thread.ofPlatform().daemon().start(${className}::endWithParent);
    ${start}
  }

  static void endWithParent() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException brokenPipe) {
      // It means the same as the end of input.
    }
    File folder = new File(System.getProperty("weir.folder"));
    // The broker is still writing, so one pass may leave a new file behind.
    for (int pass = 0; pass < 10 && folder.exists(); pass++) remove(folder);
    Runtime.getRuntime().halt(0);
  }

  static void remove(File file) {
    File[] children = Files.isSymbolicLink(file.toPath()) ? null : file.listFiles();
    if (children != null) for (File child : children) remove(child);
    file.delete();
  }
}
`;

export function compileLauncher(setup: Setup, release = PULSAR): Promise<JavaCommand> {
  const source = tetheredSource(LAUNCHER_CLASS, 'org.apache.pulsar.PulsarStandaloneStarter.main(args);');
  return compileAgainst(release, { [`${LAUNCHER_CLASS}.java`]: source }, setup);
}
