import manifest from '../../package.json' with { type: 'json' };
import { WeirError } from '../../shared/model/errors.ts';

export const ALLOW_FALLBACK = '--allow-fallback-electron';

/** The fallback is good for a demo and for tests, but it lacks later security fixes, so it ships only on request. */
export function checkElectronToShip(version: string, args: string[], env: NodeJS.ProcessEnv): void {
  const declared = manifest.devDependencies.electron;
  if (version === declared || args.includes(ALLOW_FALLBACK) || env.WEIR_ELECTRON) return;
  throw new WeirError('SETUP_FAILED', `Weir ships with Electron ${declared}, but only ${version} is installed here.`, {
    hint: `Download it with: npx install-electron --no. To ship ${version} anyway: npm run package -- ${ALLOW_FALLBACK}`,
  });
}
