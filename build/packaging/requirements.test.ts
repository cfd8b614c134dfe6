import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { inProject } from '../project.ts';
import { ALLOW_FALLBACK, checkElectronToShip } from './electron-choice.ts';

test('another Electron than the declared one is packaged only on request', () => {
  expect(() => checkElectronToShip('41.1.0', ['deb'], {})).toThrow('but only 41.1.0 is installed');
  expect(() => checkElectronToShip('41.1.0', ['deb', ALLOW_FALLBACK], {})).not.toThrow();
  expect(() => checkElectronToShip('41.1.0', [], { WEIR_ELECTRON: '/opt/electron' })).not.toThrow();
  expect(() => checkElectronToShip(manifest.devDependencies.electron, [], {})).not.toThrow();
});

test('package.json allows no Node that `weir` refuses', () => {
  const pretend = "data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '20.19.0' })";
  const { stderr } = spawnSync(process.execPath, ['--import', pretend, inProject('bin', 'weir.js')]);
  expect(manifest.engines.node).toBe(`>=${/Node (\d+) or later is needed/.exec(String(stderr))?.[1]}`);
});
