import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';

describe.each([
  ['by replacing the process', ''],
  ['on a Node that cannot replace it', 'delete process.execve;'],
])('handing over %s', (_, preparation) => {
  function handOverTo(script: string) {
    const host = `${preparation}
      const { handOver } = await import(${JSON.stringify(new URL('./hand-over.js', import.meta.url))});
      await handOver(process.execPath, ['-e', ${JSON.stringify(script)}]);`;
    return spawn(process.execPath, ['--input-type=module', '-e', host]);
  }

  test('passes the streams and the exit status through, and adds nothing', async () => {
    const child = handOverTo('process.stdin.pipe(process.stdout); process.exitCode = 4');
    child.stdin.end('a line\n');
    const outcome = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    expect(outcome).toEqual(['a line\n', '', [4, null]]);
  });

  test.each([
    ['that the program handles', 'process.on("SIGTERM", () => process.exit(7));', [7, null]],
    ['that ends the program', '', [null, 'SIGTERM']],
  ])('passes on a signal %s', async (_, handler, ending) => {
    const child = handOverTo(`${handler} process.stdin.resume(); console.log("ready")`);
    await once(child.stdout, 'data');
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual(ending);
  });
});
