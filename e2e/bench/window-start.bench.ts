import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { electronExecutable, electronFlags } from '../../build/electron-runtime.ts';
import { DIST } from '../../build/project.ts';
import { median, repeat, timeProcess } from './harness.ts';
import type { Measurement } from './harness.ts';

const RUNS = 9;

/** Both apps run under the same probe, which prints once the page has painted a frame with `main` ready. */
const PROBE = `
import { app } from 'electron';
const painted = \`new Promise((resolve) => {
  const look = () => document.querySelector('main[aria-busy=false]') ? setTimeout(resolve) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})\`;
app.once('browser-window-created', (_event, { webContents }) =>
  webContents.once('dom-ready', () => webContents.mainFrame.executeJavaScript(painted).then(() => {
    console.log('painted');
    app.quit();
  })));
`;

const EMPTY_APP = `
import { app, BrowserWindow } from 'electron';
app.setPath('userData', process.env.WEIR_HOME + '/empty');
app.once('ready', () => new BrowserWindow({ width: 1440, height: 900 }).loadFile(import.meta.dirname + '/empty.html'));
`;

/** From starting the process to the first screen, drawn with the saved connections that the engine has read. */
export default async function measureStart(): Promise<Measurement[]> {
  const folder = await mkdtemp(join(tmpdir(), 'weir-start-'));
  const files = {
    'probe.mjs': PROBE,
    'empty.html': '<main aria-busy="false"></main>',
    'empty.mjs': `import './probe.mjs';${EMPTY_APP}`,
    'weir.mjs': `import './probe.mjs'; import ${JSON.stringify(pathToFileURL(join(DIST, 'main.js')).href)};`,
  };
  const executable = await electronExecutable();
  const time = async (entry: string): Promise<number> => {
    const run = await timeProcess(executable, [...electronFlags(), join(folder, entry)], {
      WEIR_HOME: folder,
      WEIR_CONNECTION: '',
    });
    return run.firstOutputMilliseconds ?? NaN;
  };
  try {
    for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
    // In turns, so that both meet the same load. The first pair creates the store and warms the disk cache.
    const [, ...pairs] = await repeat(RUNS + 1, async () => ({
      weir: await time('weir.mjs'),
      empty: await time('empty.mjs'),
    }));
    return [
      {
        measure: 'Window: start to the first screen',
        unit: 'ms',
        ours: median(pairs.map(({ weir }) => weir)),
        peer: { name: 'empty Electron window', value: median(pairs.map(({ empty }) => empty)) },
        aim: { ratioAtMost: 2 },
      },
    ];
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
