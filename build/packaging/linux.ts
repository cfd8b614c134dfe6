// electron-builder would download 7-Zip and a Ruby for these two. The system's own tools need no network.
import { chmod, cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { findProgram, runProgram } from '../../electron/sandbox/programs.ts';
import manifest from '../../package.json' with { type: 'json' };
import { WeirError } from '../../shared/model/errors.ts';
import { inProject } from '../project.ts';
import { LINUX_EXECUTABLE, MAINTAINER } from './config.ts';
import { LINUX_ICON_SIZES } from './icons.ts';

const INSTALLED_AT = `/opt/${manifest.productName}`;
const STEM = `${manifest.name}-${manifest.version}-linux-${process.arch}`;

/** Ubuntu 24.04 and Debian 13 renamed two of them. */
const DEPENDS = 'libgtk-3-0t64 | libgtk-3-0, libasound2t64 | libasound2, libnss3, libgbm1, libxss1';

const DESKTOP_ENTRY = `[Desktop Entry]
Type=Application
Name=${manifest.productName}
Comment=${manifest.description}
Exec=${INSTALLED_AT}/${LINUX_EXECUTABLE}
Icon=${LINUX_EXECUTABLE}
StartupWMClass=${LINUX_EXECUTABLE}
Categories=Development;
Keywords=Pulsar;Kafka;NATS;broker;
`;

function controlFile(kilobytes: number): string {
  return `Package: ${LINUX_EXECUTABLE}
Version: ${manifest.version.replace('-', '~')}
Architecture: ${process.arch === 'x64' ? 'amd64' : process.arch}
Maintainer: ${MAINTAINER}
Installed-Size: ${kilobytes}
Depends: ${DEPENDS}
Section: devel
Priority: optional
Description: ${manifest.description}
 Browse, search and repair the topics of message brokers.
`;
}

export async function writeTarball(app: string): Promise<string> {
  const file = join(dirname(app), `${STEM}.tar.gz`);
  const renaming = `--transform=s,^${basename(app)},${STEM},`;
  await runProgram('tar', ['-czf', file, '--owner=0', '--group=0', renaming, '-C', dirname(app), basename(app)]);
  return file;
}

export async function writeDeb(app: string, resources: string): Promise<string> {
  if (!findProgram('dpkg-deb')) {
    throw new WeirError('SETUP_FAILED', 'A .deb needs dpkg-deb, which is not installed.', {
      hint: 'Install the package dpkg, or choose another format: npm run package -- tar.gz',
    });
  }
  const file = join(dirname(app), `${STEM}.deb`);
  const root = await mkdtemp(`${file}-`);
  const place = async (path: string): Promise<string> => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  try {
    await cp(app, await place(INSTALLED_AT), { recursive: true });
    await symlink(`${INSTALLED_AT}/${LINUX_EXECUTABLE}`, await place(`usr/bin/${LINUX_EXECUTABLE}`));
    await writeFile(await place(`usr/share/applications/${LINUX_EXECUTABLE}.desktop`), DESKTOP_ENTRY);
    await cp(inProject('LICENSE'), await place(`usr/share/doc/${LINUX_EXECUTABLE}/copyright`));
    for (const size of LINUX_ICON_SIZES.map((side) => `${side}x${side}`)) {
      const icon = await place(`usr/share/icons/hicolor/${size}/apps/${LINUX_EXECUTABLE}.png`);
      await cp(join(resources, 'icons', `${size}.png`), icon);
    }
    await writeFile(await place('DEBIAN/control'), controlFile(parseInt(await runProgram('du', ['-sk', root]), 10)));
    await runProgram('chmod', ['-R', 'u=rwX,go=rX', root]);
    // Where user namespaces are restricted, as on Ubuntu 24.04, Chromium's sandbox needs its helper to be setuid.
    await chmod(join(root, INSTALLED_AT, 'chrome-sandbox'), 0o4755);
    await runProgram('dpkg-deb', ['--root-owner-group', '-Zxz', '-z3', '--build', root, file]);
    return file;
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}
