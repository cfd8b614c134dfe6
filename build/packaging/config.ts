import { join } from 'node:path';
import type { Configuration } from 'electron-builder';
import { DIST } from '../project.ts';

/** `weir` is the command line. */
export const LINUX_EXECUTABLE = 'weir-desktop';

/** Linux packages must name a maintainer. A publisher sets its own. */
export const MAINTAINER = process.env.WEIR_MAINTAINER || 'The Weir authors <weir@localhost>';

/** Weir holds credentials, so its executable must not be usable to run other code under its name. */
const FUSES: Configuration['electronFuses'] = {
  runAsNode: false,
  enableNodeOptionsEnvironmentVariable: false,
  enableNodeCliInspectArguments: false,
  onlyLoadAppFromAsar: true,
  enableEmbeddedAsarIntegrityValidation: true,
  // The page's modules load from file: URLs inside the archive.
  grantFileProtocolExtraPrivileges: true,
  // Changing a fuse breaks the signature without which Apple silicon runs nothing.
  resetAdHocDarwinSignature: true,
};

/** ssh2's optional addons are compiled for the Node that installed them. It works without. */
const NODE_ONLY_ADDONS = '!**/node_modules/{cpu-features,nan,buildcheck,ssh2/lib/protocol/crypto/build}{,/**}';

export interface Ingredients {
  output: string;
  /** Where the icons were drawn. */
  resources: string;
  /** The app's files and folders in DIST. */
  bundles: string[];
  electron: { folder: string; version: string };
}

/** electron-builder adds every package under `dependencies` by itself. */
export function builderConfig({ output, resources, bundles, electron }: Ingredients): Configuration {
  return {
    appId: 'app.weir.desktop',
    artifactName: '${name}-${version}-${os}-${arch}.${ext}',
    directories: { output, buildResources: resources },
    electronDist: electron.folder,
    electronVersion: electron.version,
    electronLanguages: ['en-US', 'en'],
    electronFuses: FUSES,
    extraMetadata: { desktopName: `${LINUX_EXECUTABLE}.desktop` },
    files: [
      'package.json',
      'LICENSE',
      NODE_ONLY_ADDONS,
      '!**/*.{map,d.ts,d.cts,d.mts}',
      { from: DIST, to: 'dist', filter: bundles.flatMap((name) => [name, `${name}/**`]) },
    ],
    extraResources: [{ from: join(resources, 'icons', '256x256.png'), to: 'icon.png' }],
    allowMissingDependencies: false,
    // The keychain's addon uses Node-API, which Electron loads as it is.
    npmRebuild: false,
    publish: null,
    linux: {
      executableName: LINUX_EXECUTABLE,
      icon: join(resources, 'icons'),
      category: 'Development',
      maintainer: MAINTAINER,
    },
    mac: {
      icon: join(resources, 'icon.icns'),
      category: 'public.app-category.developer-tools',
      darkModeSupport: true,
      // Without a certificate the app is signed ad hoc, and the hardened runtime would refuse its own frameworks.
      ...(!process.env.CSC_LINK && !process.env.CSC_NAME && { identity: '-', hardenedRuntime: false }),
    },
    win: { icon: join(resources, 'icon.ico') },
    nsis: { oneClick: false, perMachine: false, allowToChangeInstallationDirectory: true },
  };
}
